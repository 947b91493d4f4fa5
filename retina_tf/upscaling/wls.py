"""The default WLS magnifier for arrays, without the seconds that TensorFlow and XLA take to start.

LiteRT runs `wls.cubics.doubled_change`, as `scripts/ship_wls.py` converted it.
"""

import functools

import numpy as np

from retina_tf.core import pixels
from retina_tf.core.pixels import CUBIC_REACH
from retina_tf.core.resampling import Layer, compose
from retina_tf.models import WEIGHTS
from retina_tf.runtime import Upscaler

KERNEL_FILE = WEIGHTS / "wls.tflite"
LARGEST_STEP = 3.0


def first_doublings(factor: float, largest_step: float = LARGEST_STEP) -> int:
    """How many steps of 2 leave a factor that one more step can take."""
    return 0 if factor <= largest_step else 1 + first_doublings(factor / 2, largest_step)


def magnify_image(image: np.ndarray, factor: float, gain: float) -> np.ndarray:
    """One grey or RGB HxWxC array, as `wls.magnify` would give it.

    It is solved at `gain` times its brightness, which is what the settings are for.
    """
    if factor == 1:
        return compose(image, image.shape)
    dtype, size = image.dtype, pixels.scaled_size(image.shape, factor)
    to_levels = np.float32(255 * gain / pixels.white(dtype))

    def layers_of(band: np.ndarray) -> list[Layer]:
        padded = np.pad(band, [(CUBIC_REACH, CUBIC_REACH)] * 2 + [(0, 0)], "edge")
        luma = np.multiply(pixels.luma(padded), to_levels, dtype=np.float32)
        change = _kernel().run(luma[..., None])
        change /= to_levels
        # The doubled lattice starts on the first pixel's centre, not on its edge.
        lattice = Layer(change, zoom=2, overhang=2 * CUBIC_REACH - 0.5, antialias=False)
        return [Layer(padded, overhang=CUBIC_REACH), lattice]

    for _ in range(first_doublings(factor)):
        doubled = pixels.scaled_size(image.shape, 2)
        image = compose(image, doubled, layers_of, np.float32, clip=False)
    return compose(image, size, layers_of, dtype)


@functools.cache
def _kernel() -> Upscaler:
    return Upscaler(KERNEL_FILE)
