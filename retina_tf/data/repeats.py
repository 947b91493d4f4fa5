"""Real inputs, whose target is the mean of the other captures of the same eye.

Captures share the retina but not the noise, so a network that predicts the others learns to remove
a real camera's noise, with no model of it.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.core.threads import core_count
from retina_tf.data import steps
from retina_tf.data.marks import Marks
from retina_tf.data.patches import resized, to_bytes
from retina_tf.data.pipeline import Example
from retina_tf.datasets import Photograph
from retina_tf.datasets.repeats import Eye, compare_vessels, relit

LEAST_AGREEMENT = 0.7  # correlation of two patches' vessels
REDUCTION = 1.3, 2.4
ATTEMPTS = 6  # for each patch


def sample_pairs(
    eyes: Sequence[Sequence[Photograph]],
    *,
    size: int,
    scale: int,
    count: int,
    reduced: float = 0.0,
    seed: int = 0,
    leave_out: Callable[[str], None] = lambda line: None,
) -> list[np.ndarray]:
    """About `count` 8-bit patches of side `size`: the input's RGB, then each phase's of the target.

    Each eye whose captures agree somewhere gives one array. A share of the patches is `reduced`,
    which makes them sharper and quieter. `leave_out` hears of each capture that cannot be used.
    """
    each = -(-count // len(eyes))

    def sample(index: int) -> list[np.ndarray]:
        rng, eye, patches = np.random.default_rng([seed, index]), Eye(eyes[index], leave_out), []
        paths = list(eye.captures)
        for _ in range(ATTEMPTS * each if len(paths) > 1 else 0):
            side = round(size * (rng.uniform(*REDUCTION) if rng.random() < reduced else 1))
            order = [paths[n] for n in rng.permutation(len(paths))]
            if len(squares := eye.squares(order, rng.random(2) * eye.shape, side)) < 2:
                continue
            given, *others = (square.levels() for square in squares)
            if (target := _target(given, others)) is not None:
                phases = resized(target, size * scale).reshape(size, scale, size, -1).swapaxes(1, 2)
                both = np.dstack([resized(given, size), phases.reshape(size, size, -1)])
                patches.append(to_bytes(both))
            if len(patches) == each:
                break
        return patches

    with ThreadPoolExecutor(min(core_count(), 4)) as pool:
        found = [np.stack(patches) for patches in pool.map(sample, range(len(eyes))) if patches]
    if not found:
        raise InputError(f"{eyes[0][0].path.parent}: the captures do not show one eye alike")
    return found


@dataclass(frozen=True)
class RealPairing:
    """How a patch from `sample_pairs` becomes an example, as with `pipeline.Pairing`."""

    scale: int
    marks: Marks
    augment: steps.Step  # applied alike to input and target
    degrade: steps.Step = steps.Chain()  # further noise, for the input
    reduced: float = 0.0  # as in `sample_pairs`

    def __call__(self, patch: tf.Tensor, seed: tf.Tensor, margin: int) -> Example:
        augment_seed, degrade_seed, marks_seed, dither_seed = steps.split(seed, 4)
        given, phases = tf.split(tf.cast(patch, tf.float32), [3, -1], axis=2)
        target = phases if self.scale == 1 else tf.nn.depth_to_space(phases[None], self.scale)[0]
        target = tf.clip_by_value(
            self.augment(target[margin:-margin, margin:-margin], augment_seed), 0, 255
        )
        given = self.degrade(self.augment(given, augment_seed), degrade_seed)
        given += steps.draw((-0.49, 0.49), dither_seed, given.shape)  # or marks lose their skirts
        marks = self.marks(target.shape[0], self.scale, marks_seed)
        seen = steps.Downscale(self.scale, steps.area)(
            tf.pad(marks, [[margin] * 2] * 2 + [[0, 0]]), seed
        )
        example = {
            "input": steps.Round()(given, seed),
            "planted": steps.Round()(given + seen, seed),
            "target": target,
            "marks": marks,
        }
        return {name: image / 255 for name, image in example.items()}


def _target(given: np.ndarray, others: list[np.ndarray]) -> np.ndarray | None:
    """The mean of those that agree with `given`, with its illumination and contrast."""
    details = []
    for other in others:
        contrast, agreement = compare_vessels(given, other)
        if agreement > LEAST_AGREEMENT and 0.6 < contrast < 1 / 0.6:
            details.append(contrast * other)
    return relit(np.mean(details, axis=0), given) if details else None
