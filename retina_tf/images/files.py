"""Read and write image files. A codec's library is imported only when its format is met."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.images import formats, png
from retina_tf.images.picture import Admit, Damaged, Frame, NotAnImage, Note, Picture, Unusable
from retina_tf.images.ranges import to_unit_range

A_VIDEO = "a video; `retina-tf fuse` merges one into a picture"
LARGEST_PIXELS = 200_000_000  # in all of a file's frames


def read_picture(path: Path, admit: Admit = lambda count: None) -> Picture:
    """Raises Unusable or OSError. `admit` hears the pixel count before decoding starts."""
    return _decode(path, _within_limit(admit))


def read_output(path: Path) -> Picture:
    """As `read_picture`, without the limit on size, which an upscaled picture may pass."""
    return _decode(path, lambda count: None)


def read_series(path: Path, admit: Admit) -> Iterator[Picture | Damaged]:
    """An image's or a video's frames, each as a picture, or as the damage that lost it.

    Raises as `read_picture` does; for a video, perhaps after some frames.
    """
    if not formats.is_video(path):
        picture = read_picture(path, admit)
        yield from (replace(picture, frames=[frame]) for frame in picture.frames)
        return
    for frame in _module("video").read_frames(path, _within_limit(admit)):
        yield frame if isinstance(frame, Damaged) else Picture("video", [frame])


def is_series(path: Path) -> bool:
    """Whether it is a video, or a TIFF or DICOM file of several frames. No pixel is decoded."""
    if formats.is_litter(path.name):
        return False
    try:
        if (format := formats.by_content(path)) is None:
            return formats.is_video(path)
        codec = formats.CODECS[format]
        return codec.has_series and _module(codec.reader).is_series(path)
    except Exception:  # which is reported when the file is read
        return False


def needs_tiff(path: Path) -> bool:
    """Whether it is a TIFF file of samples that PNG cannot hold."""
    try:
        return formats.by_content(path) == "tiff" and not _module("tiff").fits_png(path)
    except Exception:  # which is reported when the file is read
        return False


def _within_limit(admit: Admit) -> Admit:
    def check_size(count: int) -> None:
        if count > LARGEST_PIXELS:
            limit = LARGEST_PIXELS // 10**6
            raise Unusable(f"too large: {count / 1e6:,.0f} megapixels, and the limit is {limit}")
        admit(count)

    return check_size


def read_pixels(path: Path) -> np.ndarray:
    """The first of the largest frames, upright and as displayed: uint8, uint16 or 0-1 float32."""
    try:
        frame = max(read_picture(path).frames, key=lambda frame: frame.pixels.size)
        return to_unit_range(with_zero_as_black(frame).pixels)[0]
    except Unusable as error:
        raise InputError(f"{path}: {error}") from error


def is_damaged(path: Path) -> bool:
    """Whether an image of any size is known to be cut short or corrupt."""
    try:
        read_output(path)
    except Unusable as error:
        return isinstance(error, Damaged)
    return False


def write_picture(
    file: BinaryIO, picture: Picture, format: str, note: str, derivation: str = ""
) -> None:
    """`note` goes where the format keeps a description. `derivation` is as in `Note`."""
    if format != picture.format:
        picture = replace(picture, frames=[*map(with_zero_as_black, picture.frames)], header=None)
    try:
        _module(formats.CODECS[format].writer).write(file, picture, Note(note, derivation))
    except (Unusable, MemoryError, ImportError, OSError):
        raise
    except Exception as error:  # its words may quote a header
        raise Unusable(f"cannot be written as {format} ({type(error).__name__})") from error


def mend_note(file: BinaryIO, format: str) -> None:
    """After a written note's bytes were changed in place. At most the next four bytes change."""
    if format == "png":  # the only one to keep a checksum of it
        png.mend_note(file)


def _decode(path: Path, admit: Admit) -> Picture:
    if formats.is_special(path):
        raise Unusable("a pipe, socket or device, not a regular file")
    format = formats.by_content(path)
    if format is None:
        if path.stat().st_size == 0:
            raise NotAnImage("the file is empty")
        if formats.is_video(path):
            raise NotAnImage(A_VIDEO)
        raise NotAnImage("not an image in a supported format")
    reader = _module(formats.CODECS[format].reader)
    try:
        return reader.read(path, format, admit)
    except (Unusable, MemoryError, ImportError):
        raise
    except Exception as error:  # each library has its own
        if isinstance(error, OSError) and error.errno:
            raise
        cause = str(error) or type(error).__name__
        raise Unusable(f"the {format.upper()} file cannot be decoded: {cause}") from error


def _module(name: str | None) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}")


def with_zero_as_black(frame: Frame) -> Frame:
    if not frame.is_inverted:
        return frame
    pixels = frame.pixels.copy()
    grey = np.atleast_3d(pixels)[..., 0]
    np.subtract(1 if pixels.dtype.kind == "f" else sum(frame.limits), grey, out=grey)
    return replace(frame, pixels=pixels, is_inverted=False)
