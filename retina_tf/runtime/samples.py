"""Sample types: between a frame's and a network's."""

import numpy as np
import numpy.typing as npt

from retina_tf.core.pixels import from_float, to_float
from retina_tf.runtime.tiling import Network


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
