"""Sample types: between a frame's and a network's."""

import numpy as np
import numpy.typing as npt

from retina_tf.runtime.tiling import Network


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


def as_network(rgb_network: Network, dtype: npt.DTypeLike, gain: float = 1.0) -> Network:
    """Let a network on RGB of `dtype` take grey or RGB windows of any type."""

    def network(window: np.ndarray) -> np.ndarray:
        is_grey = window.shape[2] == 1
        rgb = window.repeat(3, axis=2) if is_grey else window
        channels = np.s_[..., 1:2] if is_grey else np.s_[...]
        if dtype == np.uint8:
            return rgb_network(rgb)[channels]
        return from_float(rgb_network(to_float(rgb) * gain)[channels] / gain, window.dtype)

    return network
