"""Degraded patches on which quantization is calibrated, tuned and checked."""

from dataclasses import replace
from importlib import resources
from pathlib import Path

import numpy as np
import tensorflow as tf

from retina_tf.data import pipeline, steps
from retina_tf.data.patches import sample_patches
from retina_tf.datasets import Photograph, find_photographs
from retina_tf.models.parts import Geometry
from retina_tf.training import recipes

TARGET_SIDE = 48  # in output pixels
_BUNDLED = Path(str(resources.files("skimage.data")))


class Calibration:
    """From the user's photographs, or else scikit-image's fundus photograph."""

    def __init__(self, geometry: Geometry, photos: Path | None) -> None:
        self._scale, self._margin = geometry.scale, geometry.halo * geometry.scale
        size, recipe = TARGET_SIDE + 2 * self._margin, recipes.fundus(geometry.scale)
        retinal = find_photographs(photos) if photos else [Photograph(_BUNDLED / "retina.jpg")]
        retinal = retinal[:: -(-len(retinal) // 40)]
        patches = sample_patches(retinal, size=size, count=2000, sides=recipe.sides)
        patches = np.random.default_rng(0).permutation(patches)
        # Labels and the rim of the field are far stronger edges than any in a retina.
        natural = [Photograph(_BUNDLED / name) for name in ("astronaut.png", "coffee.png")]
        self._patches = np.concatenate(
            [patches[256:], sample_patches(natural, size=size, count=120)]
        )
        self._held_out = patches[:256]
        self._pairing = replace(recipe.pairing, plant_marks=False)

    def batches(self, batch_size: int) -> tf.data.Dataset:
        return pipeline.batches(
            self._patches,
            self._pairing,
            margin=self._margin,
            batch_size=batch_size,
            echoes=8,
            seed=0,
        )

    def checks(self) -> dict[str, pipeline.Example]:
        """Other patches, with a camera's grain: as they are, and with noise."""
        reduce = steps.Downscale(self._scale, steps.antialiased_cubic)
        noisy = steps.chain(reduce, steps.Noise((3, 3)))
        conditions: dict[str, steps.Step] = {"clean": reduce, "noisy": noisy}
        checks = {}
        for name, degrade in conditions.items():
            pairing = pipeline.Pairing(degrade, augment=steps.Noise((0.6, 1.5), shared=(0, 0.9)))
            made = pipeline.examples(self._held_out, pairing, margin=self._margin, seed=1)
            checks[name] = next(iter(made.take(64).batch(64)))
        return checks
