"""Luma, gain and bicubic resizing, shared by every method."""

import math

import numpy as np
from PIL import Image

from retina_tf.runtime.samples import from_float, to_float, white

__all__ = ["from_float", "to_float", "white"]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # BT.601, which is also YIQ's Y
STRIP = 1024  # output rows resized at a time, to bound memory


def to_rgb(image: np.ndarray) -> np.ndarray:
    """HxWx3 from grey or colour, without alpha."""
    image = np.atleast_3d(image)
    return image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)


def dim_gain(image: np.ndarray) -> float:
    """The power of two that brings dim data, such as 10 to 14 bits in 16, up to the full range.

    A method's idea of noise and edges is in levels of a well-exposed 8-bit picture. A power of two
    is undone exactly, and the percentile ignores hot pixels.
    """
    if image.dtype == np.uint8:
        return 1.0
    stride = max(1, min(image.shape[:2]) // 256)
    bright = float(np.percentile(image[::stride, ::stride], 99.9)) / white(image.dtype)
    return 2.0 ** math.floor(-math.log2(bright)) if 2**-24 < bright <= 0.25 else 1.0


def scaled_size(size: tuple[int, ...], factor: float) -> tuple[int, int]:
    """Height and width times the factor, with halves rounded up."""
    return math.floor(size[0] * factor + 0.5), math.floor(size[1] * factor + 0.5)


def cubic(distance: np.ndarray, a: float = -0.5) -> np.ndarray:
    """Keys's interpolation kernel. Pillow and MATLAB use a = -0.5, OpenCV -0.75."""
    d = np.abs(distance)
    near, far = ((a + 2) * d - (a + 3)) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4)
    return np.where(d < 1, near, np.where(d < 2, far, 0))


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize to (height, width) with Pillow's antialiased cubic, rounding once."""
    if size == image.shape[:2]:
        return image
    planes, ratio = np.atleast_3d(image), len(image) / size[0]
    resized = np.empty((*size, planes.shape[2]), image.dtype)
    reach = math.ceil(2 * max(ratio, 1)) + 1
    for top in range(0, size[0], STRIP):
        strip = resized[top : top + STRIP]
        start, end = top * ratio, min((top + len(strip)) * ratio, len(image))
        first = max(int(start) - reach, 0)
        box = (0, start - first, image.shape[1], end - first)
        for channel in range(planes.shape[2]):
            plane = Image.fromarray(to_float(planes[first : int(end) + reach, :, channel]))
            plane = plane.resize((size[1], len(strip)), Image.Resampling.BICUBIC, box)
            strip[..., channel] = from_float(np.asarray(plane), image.dtype)
    return resized.reshape(size + image.shape[2:])
