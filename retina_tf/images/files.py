"""Read and write image files. A format's library is imported only when it is met."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.images import formats, raster
from retina_tf.images.picture import Admit, NotAnImage, Picture, Unusable
from retina_tf.images.ranges import to_unit_range

LARGEST_PIXELS = 200_000_000  # in all of a file's frames


def read_picture(path: Path, admit: Admit = lambda count: None) -> Picture:
    """Raises Unusable or OSError. `admit` hears the pixel count before decoding starts."""

    def check_size(count: int) -> None:
        if count > LARGEST_PIXELS:
            limit = LARGEST_PIXELS // 10**6
            raise Unusable(f"too large: {count / 1e6:,.0f} megapixels, and the limit is {limit}")
        admit(count)

    format = formats.by_content(path)
    if format is None:
        is_empty = path.stat().st_size == 0
        raise NotAnImage("the file is empty" if is_empty else "not an image in a supported format")
    reader = format if format in ("tiff", "dicom") else "raster"
    try:
        return importlib.import_module(f"{__package__}.{reader}").read(path, format, check_size)
    except (Unusable, MemoryError, ImportError):
        raise
    except Exception as error:  # each codec has its own, and their words may quote the header
        raise Unusable(
            f"the {format.upper()} file is truncated, damaged, or of a rare kind"
        ) from error


def read_pixels(path: Path) -> np.ndarray:
    """The first frame, upright and as displayed: uint8, uint16, or float32 in 0-1."""
    try:
        return to_unit_range(for_plain_format(read_picture(path)).frames[0].pixels)[0]
    except Unusable as error:
        raise InputError(f"{path}: {error}") from error


def write_picture(
    file: BinaryIO, picture: Picture, format: str, note: str, derivation: str = ""
) -> None:
    """`note` goes where the format keeps a description."""
    if format == "dicom":
        from retina_tf.images import derived_dicom

        derived_dicom.write(file, picture, note, derivation=derivation)
    elif format == "tiff":
        from retina_tf.images import tiff

        tiff.write(file, for_plain_format(picture), note)
    else:
        writer = raster.write_png if format == "png" else raster.write_jpeg
        writer(file, for_plain_format(picture), note)


def for_plain_format(picture: Picture) -> Picture:
    """Without a DICOM header, and so with zero as black."""
    if picture.header is None:
        return picture
    from retina_tf.images.dicom import as_displayed

    frames = [replace(f, pixels=as_displayed(f.pixels, picture.header)) for f in picture.frames]
    return Picture(picture.format, frames)
