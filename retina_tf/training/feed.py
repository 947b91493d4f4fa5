"""A run's training and validation batches."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.data import pipeline
from retina_tf.data.patches import sample_patches
from retina_tf.data.repeats import sample_pairs
from retina_tf.data.steps import chain
from retina_tf.data.zca import Convolve
from retina_tf.datasets import Photograph
from retina_tf.training.core import Core
from retina_tf.training.recipe import Recipe, Stage

PATCH_BYTES = 500_000_000  # of patches in memory, however many photographs there are
VALIDATION_EXAMPLES = 64  # from each source
Supply = list[tuple[np.ndarray, pipeline.MakeExample]]  # each source's patches and pairing


def split_photographs(photographs: list[Photograph]) -> tuple[list[Photograph], list[Photograph]]:
    """Hold out a tenth, by a hash of the name, so that every run holds out the same ones."""
    ordered = sorted(photographs, key=lambda p: zlib.crc32(p.path.name.encode(errors="replace")))
    count = max(1, round(len(ordered) / 10))
    return ordered[count:], ordered[:count]


@dataclass
class Feed:
    recipe: Recipe
    core: Core
    photographs: list[Photograph]
    natural: list[Photograph]
    eyes: list[list[Photograph]]
    seed: int
    leave_out: Callable[[str], None] = lambda line: None
    _supply: dict[tuple[float, float], Supply] = field(default_factory=dict)  # the latest mix's

    @property
    def sources(self) -> int:
        return len(self.recipe.sources) + bool(self.eyes)

    def batches(self, stage: Stage, done: int) -> tf.data.Dataset:
        """For a stage, from its step `done` on. The sources take turns in a batch."""
        each, echoes = self._batch_share, self._echoes
        if (mix := (stage.natural, stage.vessels)) not in self._supply:
            self._supply = {mix: self._training_supply(stage)}
        options = {"margin": self._margin, "batch_size": each, "echoes": echoes, "start": done}
        supply = self._supply[mix]
        if stage.dots is not None:
            supply = [(x, replace(p, marks=replace(p.marks, dots=stage.dots))) for x, p in supply]  # type: ignore
        streams = [
            pipeline.batches(patches, pairing, seed=self.seed + (number << 32), **options)
            for number, (patches, pairing) in enumerate(supply)
        ]
        return tf.data.Dataset.zip(*streams).map(_interleaved).prefetch(4)

    def _training_supply(self, stage: Stage) -> Supply:
        training, _ = split_photographs(self.photographs)
        if stage.vessels == 1:
            training = [photograph for photograph in training if photograph.mask] or training
        supply = self._synthetic(training, self.natural, self._patch_count, stage)
        if self.recipe.zca:  # validation still compares with the true reference
            patches, pairing = supply[0][0], self.recipe.sources[0].pairing
            whiten = Convolve(self.recipe.zca.kernel(patches))
            supply[0] = patches, replace(pairing, target=chain(whiten, pairing.target))
        return supply + self._real[0]

    @cached_property
    def validation(self) -> list[pipeline.Example]:
        stage = self.recipe.stages[-1]
        count = VALIDATION_EXAMPLES * (3 if self.sources == 1 and self.eyes else 1)
        supply = self._synthetic(split_photographs(self.photographs)[1][:count], [], count, stage)
        supply += self._real[1]
        made = (pipeline.examples(*source, margin=self._margin, seed=0) for source in supply)
        return [batch for examples in made for batch in examples.take(count).batch(16)]

    @property
    def _batch_share(self) -> int:
        replicas = tf.distribute.get_strategy().num_replicas_in_sync
        return self.recipe.batch_size * replicas // self.sources

    @property
    def _echoes(self) -> int:
        return 4 * max(self.core.scale, 2)

    @property
    def _patch_count(self) -> int:
        """For each source."""
        wanted = self.recipe.steps * self._batch_share // self._echoes + pipeline.POOL // 2
        return min(wanted, PATCH_BYTES // (3 * self._size**2 * self.sources))

    @property
    def _margin(self) -> int:
        return self.core.halo * self.core.scale

    @property
    def _size(self) -> int:
        return self.recipe.tile * self.core.scale + 2 * self._margin

    def _synthetic(
        self, retinal: list[Photograph], natural: list[Photograph], count: int, stage: Stage
    ) -> Supply:
        """With `count` patches for each source."""
        if not (sources := self.recipe.sources):
            return []
        from_natural = round(count * stage.natural) if natural else 0
        shares = (retinal, count - from_natural, self.recipe.sides), (natural, from_natural, ())
        sampled = [
            sample_patches(
                photographs,
                size=self._size,
                count=share * len(sources),
                sides=sides,
                cuts=[source.cut for source in sources],
                vessel_share=stage.vessels,
                seed=self.seed,
            )
            for photographs, share, sides in shares
            if share
        ]
        patches = np.concatenate(sampled)
        return [(patches[n :: len(sources)], source.pairing) for n, source in enumerate(sources)]

    @cached_property
    def _real(self) -> tuple[Supply, Supply]:
        """For training and for validation, which has the last tenth of the eyes that align."""
        if not (self.eyes and (real := self.recipe.real)):
            return [], []
        eyes = sample_pairs(
            self.eyes,
            size=self._size // self.core.scale,
            scale=self.core.scale,
            count=self._patch_count * (2 if self.recipe.sources else 1),
            reduced=real.reduced,
            seed=self.seed,
            leave_out=self.leave_out,
        )
        if len(eyes) < 2:
            folder = self.eyes[0][0].path.parents[1]
            raise InputError(f"{folder}: only one eye's captures align, and one is held out")
        held_out = max(1, round(len(eyes) / 10))
        return [(np.concatenate(eyes[:-held_out]), real)], [
            (np.concatenate(eyes[-held_out:]), real)
        ]


@tf.autograph.experimental.do_not_convert
def _interleaved(*batches: pipeline.Example) -> pipeline.Example:
    stacked = {name: tf.stack([batch[name] for batch in batches], 1) for name in batches[0]}
    return {name: tf.reshape(images, (-1, *images.shape[2:])) for name, images in stacked.items()}
