"""Know a file's format by its content."""

import re
from pathlib import Path

SUFFIXES = {  # the first is the one that we write
    "png": (".png", ".apng"),
    "tiff": (".tif", ".tiff"),
    "dicom": (".dcm", ".dicom"),
    "jpeg": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "bmp": (".bmp",),
    "gif": (".gif",),
    "ppm": (".ppm", ".pgm", ".pbm", ".pnm"),
    "webp": (".webp",),
    "jpeg2000": (".jp2", ".j2k", ".j2c", ".jpf", ".jpx"),
    # Camera raw files look like TIFF, but only their thumbnail would be read.
    "unsupported": (".heic", ".heif", ".avif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw"),
}
WRITABLE = ("png", "tiff", "dicom", "jpeg")
_BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
_SIGNATURES = {
    # Without its preamble, DICOM starts with an early element of group 2 or 8.
    "dicom": rb".{128}DICM|[\x02\x08]\0[\0\x01\x05\x08\x16]\0(UL|OB|CS|UI|.\0\0\0)",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "jpeg": rb"\xff\xd8\xff",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "gif": rb"GIF8[79]a",
    "ppm": rb"P[1-6]\s+(#|\d+\s+[\d#])",
    "webp": rb"RIFF.{4}WEBP",
    "jpeg2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
}
_LITTER = re.compile(
    r"\._.*|\.retina-tf-partial-.*|thumbs\.db|dicomdir|__macosx|@eadir|\$recycle\.bin"
    r"|system volume information|\.(trash.*|thumbnails|git|appledouble|ipynb_checkpoints)",
    re.IGNORECASE | re.DOTALL,
)


def by_suffix(path: Path) -> str | None:
    return _BY_SUFFIX.get(path.suffix.lower())


def by_content(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(132)
    name = next((n for n, sign in _SIGNATURES.items() if re.match(sign, head, re.DOTALL)), None)
    return None if name == "tiff" and by_suffix(path) == "unsupported" else name


def is_litter(name: str) -> bool:
    """Whether a file or folder is a system's own, whatever it holds."""
    return bool(_LITTER.fullmatch(name))
