"""One step on one batch of tiles, in keras.ops alone, so that any backend can compile it."""

import math

import numpy as np
from keras import ops

from retina_tf.core import pixels
from retina_tf.wls import cubics, paper
from retina_tf.wls.resample import bicubic
from retina_tf.wls.settings import Settings
from retina_tf.wls.solve import Tensor

TILE = 256  # output pixels a side


def reach(s: Settings, factor: float) -> int:
    """Input pixels that a tile needs before its first output pixel."""
    if s.neighbours == "cubics":
        return cubics.halo(s) + pixels.CUBIC_REACH
    return paper.reach(s, factor)


def input_side(s: Settings, factor: float) -> int:
    return math.ceil(TILE / factor) + 2 * reach(s, factor) + 2


def magnify_tiles(
    tiles: Tensor, ys: Tensor, xs: Tensor, s: Settings, factor: float, *, on_cpu: bool
) -> Tensor:
    """Float32 NHWC in 0-1, sampled at `ys` and `xs` less the first and last of each.

    Only luma is solved. Adding its change to R, G and B alike leaves YIQ's I and Q, and any
    alpha, to bicubic.
    """
    channels = tiles.shape[3]
    weights = pixels.LUMA if channels >= 3 else [1.0]
    luma = sum(tiles[..., c] * float(255 * weight) for c, weight in enumerate(weights))
    luma = ops.stop_gradient(luma)  # gradients are bicubic's
    if s.neighbours == "cubics":
        change = cubics.correction(luma, ys[1:-1], xs[1:-1], s, on_cpu=on_cpu)
    else:
        change = paper.correction(luma, ys, xs, s, factor)[:, 1:-1, 1:-1]
    shares = np.float32(np.arange(channels) < len(weights)) / 255
    return (
        bicubic(tiles, ys[1:-1], xs[1:-1], on_cpu=on_cpu)
        + ops.stop_gradient(change)[..., None] * shares
    )
