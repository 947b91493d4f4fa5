"""From reference patches to an endless, reproducible stream of training batches."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from retina_tf.data import steps
from retina_tf.data.marks import Marks
from retina_tf.data.steps import Chain, Step

Example = dict[str, tf.Tensor]
MakeExample = Callable[[tf.Tensor, tf.Tensor, int], Example]  # from a patch, a seed and a margin
POOL = 256  # examples that are made together, then drawn from
_untranslated = tf.autograph.experimental.do_not_convert  # AutoGraph only slows the start


@dataclass(frozen=True)
class Pairing:
    """How a patch becomes an input and its target."""

    degrade: Step  # reference to input; it downscales
    augment: Step = Chain()  # patch to reference
    lens: Step = Chain()  # on the way to the input only, ahead of the grain
    grain: Step = Chain()  # the same in the input and the target
    target: Step = Chain()  # reference to target
    finish: Step = Chain()  # applied alike to input and target
    marks: Marks | None = None

    def __call__(self, patch: tf.Tensor, seed: tf.Tensor, margin: int) -> Example:
        """Float images in 0-1. The target lacks `margin` pixels of context on each side.

        With marks, `planted` is the input again, with the same noise, after `marks` was added.
        """
        augment_seed, degrade_seed, target_seed, finish_seed, marks_seed = steps.split(seed, 5)
        scene = self.augment(tf.cast(patch, tf.float32), augment_seed)
        record = steps.chain(self.grain, steps.Round())
        reference, seen = (record(x, seed + 1) for x in (scene, self.lens(scene, seed - 1)))
        side = patch.shape[0] - 2 * margin
        inner = np.s_[margin : margin + side, margin : margin + side]

        def captured(image: tf.Tensor) -> tf.Tensor:
            low = _traced(self.degrade)(image, degrade_seed)
            return steps.Round()(self.finish(low, finish_seed), seed)

        example = {
            "input": captured(seen),
            "target": self.finish(self.target(reference, target_seed)[inner], finish_seed),
        }
        if self.marks:
            marks = self.marks(side, patch.shape[0] // example["input"].shape[0], marks_seed)
            marks = tf.pad(marks, ((margin,) * 2, (margin,) * 2, (0, 0)))
            example["planted"] = captured(tf.clip_by_value(seen + marks, 0, 255))
            example["marks"] = self.finish(marks[inner], finish_seed)
        return {name: image / 255 for name, image in example.items()}


def examples(
    patches: np.ndarray, pairing: MakeExample, *, margin: int, seed: int, start: int = 0
) -> tf.data.Dataset:
    """Endless examples from random patches. Example n depends only on n and the seed."""

    @_untranslated
    def make(index: tf.Tensor) -> Example:
        pick_seed, pair_seed = steps.split(tf.stack([tf.cast(seed, tf.int64), index]), 2)
        pick = tf.random.stateless_uniform((), pick_seed, 0, len(patches), tf.int32)
        # Through numpy, so that the patches are not copied into the graph.
        patch = tf.numpy_function(patches.__getitem__, [pick], tf.uint8, stateful=False)
        return _traced(pairing)(tf.ensure_shape(patch, patches.shape[1:]), pair_seed, margin)

    return tf.data.Dataset.counter(start).map(make)


@functools.lru_cache(32)
def _traced(step: Callable) -> Callable:
    """Tracing takes seconds, so a twin, validation and every stage share one."""
    return tf.function(step.__call__, autograph=False)  # type: ignore[operator]


def batches(
    patches: np.ndarray,
    pairing: MakeExample,
    *,
    margin: int,
    batch_size: int,
    echoes: int,
    seed: int,
    start: int = 0,
) -> tf.data.Dataset:
    """Endless batches from batch number `start` on.

    Degrading a patch costs more than a small network's step on it, so each example is used about
    `echoes` times, flipped and turned at random.
    """
    per_pool = max(1, POOL * echoes // batch_size)
    first_pool = start // per_pool

    @_untranslated
    def from_pool(number: tf.Tensor, pool: Example) -> tf.data.Dataset:
        @_untranslated
        def batch(index: tf.Tensor) -> Example:
            pick_seed, turn_seed = steps.split(tf.stack([tf.cast(~seed, tf.int64), index]), 2)
            picks = tf.random.stateless_uniform((batch_size,), pick_seed, 0, POOL, tf.int32)
            turns = steps.draw((0, 1), turn_seed, (3,)) < 0.5
            return {name: _orient(tf.gather(images, picks), turns) for name, images in pool.items()}

        first = tf.maximum(number * per_pool, start)
        return tf.data.Dataset.range(first, (number + 1) * per_pool).map(batch)

    made = examples(patches, pairing, margin=margin, seed=seed, start=first_pool * POOL)
    pools = made.batch(POOL, drop_remainder=True).enumerate(first_pool).prefetch(1)
    return pools.flat_map(from_pool)


def _orient(images: tf.Tensor, turns: tf.Tensor) -> tf.Tensor:
    flipped = tf.reverse(images, tf.boolean_mask([1, 2], turns[:2]))
    turned = tf.cond(turns[2], lambda: tf.transpose(flipped, (0, 2, 1, 3)), lambda: flipped)
    return tf.ensure_shape(turned, images.shape)
