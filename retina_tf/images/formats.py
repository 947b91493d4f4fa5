"""The table of codecs, and a file's format by its content or name. Imports no codec."""

import re
import stat
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Codec:
    signature: bytes  # a pattern for the start of a file
    suffixes: tuple[str, ...]  # the first is the one that we write
    reader: str  # the module here with read(path, format, admit)
    writer: str | None = None  # the module here with write(file, picture, note)
    output: str = "png"  # the format that it becomes by default: one that loses nothing
    has_series: bool = False  # whether its reader has is_series(path)
    is_lossy: bool = False  # whether its writer changes pixels


CODECS = {
    # First, since its preamble may be a TIFF header. Without one, it starts in group 0, 2 or 8.
    "dicom": Codec(
        rb"(.{128})?DICM|\0{4}\x04\0\0\0.{4}\0\0"
        rb"|([\x02\x08]\0.[\0\x01]|\0\x08[\0\x01].)(UL|OB|CS|UI|DA|TM|DT|SH|LO|UN|.\0\0\0)",
        (".dcm", ".dicom"),
        "dicom",
        "derived_dicom",
        output="dicom",
        has_series=True,
    ),
    "png": Codec(rb"\x89PNG\r\n\x1a\n", (".png", ".apng"), "png", "png"),
    "tiff": Codec(
        rb"II[*+]\0|MM\0[*+]", (".tif", ".tiff"), "tiff", "tiff", output="tiff", has_series=True
    ),
    "jpeg": Codec(
        rb"\xff\xd8\xff", (".jpg", ".jpeg", ".jpe", ".jfif"), "jpeg", "jpeg", is_lossy=True
    ),
    "bmp": Codec(rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", (".bmp",), "raster"),
    "gif": Codec(rb"GIF8[79]a", (".gif",), "raster"),
    "ppm": Codec(rb"P[1-6]\s+(#|\d+\s+[\d#])", (".ppm", ".pgm", ".pbm", ".pnm"), "raster"),
    "webp": Codec(rb"RIFF.{4}WEBP", (".webp",), "raster"),
    "jpeg2000": Codec(
        rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", (".jp2", ".j2k", ".j2c", ".jpf", ".jpx"), "jpeg2000"
    ),
}
WRITABLE = tuple(name for name, codec in CODECS.items() if codec.writer)
# Camera raw files look like TIFF, but only their thumbnail would be read.
_UNSUPPORTED = (".heic", ".heif", ".avif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")
_BY_SUFFIX = dict.fromkeys(_UNSUPPORTED, "unsupported") | {
    suffix: name for name, codec in CODECS.items() for suffix in codec.suffixes
}
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm")
_VIDEO = rb".{4}(ftyp(?!hei|mif|avi|crx|M4A)|moov|mdat|wide)|RIFF.{4}AVI |\x1a\x45\xdf\xa3"
_LITTER = re.compile(
    r"\._.*|\.retina-tf-partial-.*|thumbs\.db|dicomdir|__macosx|@eadir|\$recycle\.bin"
    r"|system volume information|\.(trash.*|thumbnails|git|appledouble|ipynb_checkpoints)",
    re.IGNORECASE | re.DOTALL,
)


def by_suffix(path: Path) -> str | None:
    return _BY_SUFFIX.get(path.suffix.lower())


def by_content(path: Path) -> str | None:
    head = _head(path)
    name = next((n for n, c in CODECS.items() if re.match(c.signature, head, re.DOTALL)), None)
    return None if name == "tiff" and by_suffix(path) == "unsupported" else name


def is_video(path: Path) -> bool:
    """By its content, or by its name if it is no image."""
    if is_special(path) or by_content(path):
        return False
    return path.suffix.lower() in VIDEO_SUFFIXES or bool(re.match(_VIDEO, _head(path), re.DOTALL))


def _head(path: Path) -> bytes:
    if is_special(path):
        return b""
    with path.open("rb") as file:
        return file.read(132)


def default_output(format: str | None) -> str:
    return CODECS[format].output if format in CODECS else "png"


def is_special(path: Path) -> bool:
    """Whether it is a pipe, socket or device, on which a read could wait for ever."""
    return stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)


def is_litter(name: str) -> bool:
    """Whether a file or folder is a system's own, whatever it holds."""
    return bool(_LITTER.fullmatch(name))
