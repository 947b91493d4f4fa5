"""Sample types, luma and bicubic resizing, shared by every method."""

import math

import numpy as np
import numpy.typing as npt
from PIL import Image

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # BT.601, which is also YIQ's Y


def white(dtype: npt.DTypeLike) -> float:
    """The value of white: the largest for an integer type, 1 for a float."""
    kind = np.dtype(dtype)
    return float(np.iinfo(kind.name).max) if kind.kind in "ui" else 1.0


def to_float(image: np.ndarray) -> np.ndarray:
    """Float32 in 0-1."""
    return np.divide(image, white(image.dtype), dtype=np.float32)


def from_float(image: np.ndarray, dtype: npt.DTypeLike) -> np.ndarray:
    """Clip to 0-1 and round to `dtype`."""
    levels = np.clip(image, 0, 1)
    if np.dtype(dtype).kind != "f":
        levels *= white(dtype)
        np.rint(levels, out=levels)
    return levels.astype(dtype, copy=False)


def to_rgb(image: np.ndarray) -> np.ndarray:
    """HxWx3 from grey or colour, without alpha."""
    image = np.atleast_3d(image)
    return image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)


def scaled_size(size: tuple[int, ...], factor: float) -> tuple[int, int]:
    """Height and width times the factor, with halves rounded up."""
    return math.floor(size[0] * factor + 0.5), math.floor(size[1] * factor + 0.5)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize to (height, width) with Pillow's antialiased a = -0.5 cubic, rounding once."""
    planes = np.atleast_3d(image)
    resized = np.empty((*size, planes.shape[2]), image.dtype)
    for channel in range(planes.shape[2]):
        plane = Image.fromarray(to_float(planes[..., channel]))
        plane = plane.resize(size[::-1], Image.Resampling.BICUBIC)
        resized[..., channel] = from_float(np.asarray(plane), image.dtype)
    return resized.reshape(size + image.shape[2:])
