"""The fine grain that is left in the quiet areas of a camera's own pictures."""

from collections.abc import Callable, Sequence

import numpy as np

from retina_tf.core.resampling import resize
from retina_tf.data.patches import sample_patches
from retina_tf.datasets import Photograph
from retina_tf.fusion.fields import blur

SIDE, PATCHES, MOST_PICTURES = 64, 144, 24


class GrainMeter:
    def __init__(self, captures: Sequence[Photograph]) -> None:
        captures = captures[:: -(-len(captures) // MOST_PICTURES)]
        patches = sample_patches(captures, size=SIDE, count=PATCHES) / np.float32(255)
        structure = [(blur(green, 2) - blur(green, 6)).std() for green in patches[..., 1]]
        self.quiet = patches[np.argsort(structure)[: len(patches) // 3]]

    def __call__(self, upscale: Callable, scale: int) -> float:
        """Grey levels of green, in what `upscale` makes of a batch, at the input's resolution."""
        outputs = np.asarray(upscale(self.quiet))[..., 1]
        side = outputs.shape[1] // scale
        greens = [resize(output, (side, side)) for output in outputs]
        return round(255 * float(np.mean([(x - blur(x, 1.5)).std() for x in greens])), 4)
