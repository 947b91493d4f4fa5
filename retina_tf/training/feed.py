"""A run's training and validation batches."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import tensorflow as tf

from retina_tf.data import pipeline
from retina_tf.data.patches import sample_patches
from retina_tf.data.steps import chain
from retina_tf.data.zca import Convolve
from retina_tf.images.photographs import Photograph
from retina_tf.models.parts import Geometry
from retina_tf.training.recipe import Recipe, Stage

PATCH_BYTES = 500_000_000  # of patches in memory, however many photographs there are
VALIDATION_EXAMPLES = 128


def split_photographs(photographs: list[Photograph]) -> tuple[list[Photograph], list[Photograph]]:
    """Hold out a tenth, by a hash of the name, so that every run holds out the same ones."""
    ordered = sorted(photographs, key=lambda p: zlib.crc32(p.path.name.encode(errors="replace")))
    count = max(1, round(len(ordered) / 10))
    return ordered[count:], ordered[:count]


@dataclass
class Feed:
    recipe: Recipe
    geometry: Geometry
    photographs: list[Photograph]
    natural: list[Photograph]
    seed: int

    def batches(self, stage: Stage, steps: int, done: int) -> tf.data.Dataset:
        """For a stage of `steps` steps, from step `done` on."""
        batch_size = self.recipe.batch_size * tf.distribute.get_strategy().num_replicas_in_sync
        echoes = 4 * self.geometry.scale
        count = min(
            PATCH_BYTES // (3 * self._size**2), steps * batch_size // echoes + pipeline.POOL
        )
        natural_count = round(count * stage.natural) if self.natural else 0
        training, _ = split_photographs(self.photographs)
        if stage.vessels == 1:
            training = [photograph for photograph in training if photograph.mask] or training
        sources = []
        if count > natural_count:
            sources.append(self._retinal(training, count - natural_count, stage))
        if natural_count:
            sources.append(
                sample_patches(self.natural, size=self._size, count=natural_count, seed=self.seed)
            )
        patches, pairing = np.concatenate(sources), self.recipe.pairing
        if self.recipe.zca:  # validation still compares with the true reference
            whiten = Convolve(self.recipe.zca.kernel(patches))
            pairing = replace(pairing, target=chain(whiten, pairing.target))
        return pipeline.batches(
            patches,
            pairing,
            margin=self._margin,
            batch_size=batch_size,
            echoes=echoes,
            seed=self.seed,
            start=done,
        )

    @cached_property
    def validation(self) -> list[pipeline.Example]:
        _, held_out = split_photographs(self.photographs)
        count = VALIDATION_EXAMPLES
        patches = self._retinal(held_out[:count], count, self.recipe.stages[-1])
        examples = pipeline.examples(patches, self.recipe.pairing, margin=self._margin, seed=0)
        return list(examples.take(count).batch(16))

    @property
    def _margin(self) -> int:
        return self.geometry.halo * self.geometry.scale

    @property
    def _size(self) -> int:
        return self.recipe.tile * self.geometry.scale + 2 * self._margin

    def _retinal(self, photographs: list[Photograph], count: int, stage: Stage) -> np.ndarray:
        return sample_patches(
            photographs,
            size=self._size,
            count=count,
            sides=self.recipe.sides,
            vessel_share=stage.vessels,
            seed=self.seed,
        )
