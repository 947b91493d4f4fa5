"""Sample types, colour, gain, sizes and the cubic kernel, shared by every method."""

import math

import numpy as np
import numpy.typing as npt

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # BT.601, which is also YIQ's Y
GREEN = (0.0, 1.0, 0.0)  # the channel in which lesions are read
CUBIC_REACH = 2  # pixels on each side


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


def luma(image: np.ndarray) -> np.ndarray:
    """HxW from grey or RGB HxWxC."""
    return image @ LUMA if image.shape[2] == 3 else image[..., 0]


def dim_gain(image: np.ndarray, bits: int | None = None) -> float:
    """The power of two that brings dim data, such as 10 to 14 `bits` in 16, up to the full range.

    A method's idea of noise and edges is in levels of a well-exposed 8-bit picture. A power of two
    is undone exactly. Without `bits`, labels and hot pixels far above the rest do not count.
    """
    if image.dtype == np.uint8:
        return 1.0
    if bits and image.dtype.kind == "u":
        return 2.0 ** (16 - bits)
    stride = max(1, min(image.shape[:2]) // 256)
    lit = to_float(image[::stride, ::stride])
    lit = lit[lit > 2**-24]
    if not lit.size or np.count_nonzero(lit > 0.25) > lit.size / 2:  # quicker than percentiles
        return 1.0
    bright = float(np.percentile(lit[lit <= 4 * np.percentile(lit, 90)], 99.9))
    return 2.0 ** math.floor(-math.log2(bright)) if bright <= 0.25 else 1.0


def scaled_size(size: tuple[int, ...], factor: float) -> tuple[int, int]:
    """Height and width times the factor, with halves rounded up."""
    return math.floor(size[0] * factor + 0.5), math.floor(size[1] * factor + 0.5)


def cubic(distance: np.ndarray, a: float = -0.5) -> np.ndarray:
    """Keys's interpolation kernel. Pillow and MATLAB use a = -0.5, OpenCV -0.75."""
    d = np.abs(distance)
    near, far = ((a + 2) * d - (a + 3)) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4)
    return np.where(d < 1, near, np.where(d < 2, far, 0))
