"""What stored samples mean as colour: every format's answer is decided here."""

import io
from typing import Literal

import numpy as np
from PIL import Image

from retina_tf.core.pixels import LUMA
from retina_tf.images.jpeg_stream import JpegStream
from retina_tf.images.picture import Frame

Space = Literal["rgb", "ycbcr", "limited ycbcr"]

_RED, _GREEN, _BLUE = LUMA.tolist()
_YCBCR_TO_RGB = np.array(
    [
        [1, 1, 1],
        [0, -2 * (1 - _BLUE) * _BLUE / _GREEN, 2 * (1 - _BLUE)],
        [2 * (1 - _RED), -2 * (1 - _RED) * _RED / _GREEN, 0],
    ],
    np.float32,
)


def space_of_jpeg(stream: JpegStream, stated: Space | None = None) -> Space:
    """Of a stream of three components, in a container whose header says `stated`.

    A header is often copied from before the compression, so what a lossy stream says of itself
    wins (DICOM PS3.5, 8.2.1). Lossless encoders convert nothing, and write markers out of habit.
    """
    if stream.is_lossless:
        return stated or "rgb"
    ycbcr: Space = "limited ycbcr" if stated == "limited ycbcr" else "ycbcr"
    is_named_rgb = stream.components.upper() == b"RGB"
    if stream.application(0, b"JFIF\0") and not (is_named_rgb and stated == "rgb"):
        return ycbcr
    if adobe := stream.application(14, b"Adobe"):
        return ycbcr if any(adobe[6:7]) else "rgb"
    return "rgb" if is_named_rgb or (stated == "rgb" and not stream.is_subsampled) else ycbcr


def to_rgb(pixels: np.ndarray, space: Space, bits: int) -> np.ndarray:
    """From HxWx3 unsigned samples, by BT.601."""
    if space == "rgb":
        return pixels
    top, level = 2**bits - 1, 2.0 ** (bits - 8)
    zero, matrix = np.array([0, 128, 128], np.float32) * level, _YCBCR_TO_RGB
    if space == "limited ycbcr":
        zero[0], matrix = 16 * level, matrix * top / level / np.array([[219], [224], [224]], "f")
    rgb = np.empty(pixels.shape, pixels.dtype)
    for first in range(0, len(pixels), 64):  # a strip at a time, for the memory
        rows = np.s_[first : first + 64]
        rgb[rows] = np.floor((pixels[rows] - zero) @ matrix + 0.5).clip(0, top)
    return rgb


def look_up(indices: np.ndarray, palette: np.ndarray, first: int = 0) -> np.ndarray:
    """8-bit RGB from an Nx3 palette, whose 16-bit entries some programs fill only to 255."""
    colours = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
    return colours[np.clip(indices.astype(np.int32) - first, 0, len(colours) - 1)]


def from_pillow(image: Image.Image) -> Frame:
    """Grey or RGB, with alpha if anything is transparent."""
    icc = image.info.get("icc_profile")
    if image.mode == "CMYK":
        if icc:
            from PIL import ImageCms

            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(icc), srgb, outputMode="RGB") or image
            )
        icc = None  # it described the inks
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return Frame(np.asarray(image if image.mode == mode else image.convert(mode)), icc)
