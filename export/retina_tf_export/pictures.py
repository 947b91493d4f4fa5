"""The pictures on which an export is calibrated and checked."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from retina_tf.data.patches import from_mosaic, sample_patches, to_bytes, to_mosaic
from retina_tf.datasets import Photograph, find_photographs
from retina_tf.evaluation import conditions

PATCHES, SIDE = 25, 40  # of a check, side by side; in input pixels
MOST_PHOTOGRAPHS = 24
_BUNDLED = Path(str(resources.files("skimage.data")))


@dataclass(frozen=True)
class Check:
    given: np.ndarray  # 8 bits
    reference: np.ndarray  # in grey levels, at the output's size

    def patch_means(self, errors: np.ndarray) -> np.ndarray:
        """Without the patches' borders, whose edges would drown every other error."""
        patches = from_mosaic(errors, PATCHES)
        border = patches.shape[1] // 8
        return patches[:, border:-border, border:-border].mean(axis=(1, 2, 3), dtype=np.float64)


@dataclass(frozen=True)
class Pictures:
    windows: np.ndarray  # to calibrate on, in 0-1
    checks: dict[str, Check]  # of other patches


def find(photos: Path | None) -> list[Photograph]:
    """The user's photographs, or else scikit-image's fundus photograph."""
    found = find_photographs(photos) if photos else [Photograph(_BUNDLED / "retina.jpg")]
    return found[:: -(-len(found) // MOST_PHOTOGRAPHS)]


def make(photographs: list[Photograph], scale: int, side: int, channels: int) -> Pictures:
    """With windows of that side."""
    rng = np.random.default_rng(0)
    # Labels and the rim of the field are far stronger edges than any in a retina.
    natural = [Photograph(_BUNDLED / name) for name in ("astronaut.png", "coffee.png")]
    scenes = [
        *_references(photographs, side * scale, 24, 0, rng),
        *_references(natural, side * scale, 8, 0, rng),
    ]
    ways = list(conditions.CONDITIONS.values())
    windows = [ways[n % len(ways)](scene, scale, rng) for n, scene in enumerate(scenes)]
    levels = _kept(to_bytes(np.stack(windows)), channels)
    return Pictures(levels / np.float32(255), checks(photographs, scale, channels, rng))


def checks(
    photographs: list[Photograph], scale: int, channels: int, rng: np.random.Generator | int = 0
) -> dict[str, Check]:
    rng = np.random.default_rng(rng)
    mosaic = to_mosaic(_references(photographs, SIDE * scale, PATCHES, 1, rng))
    return {
        way.__name__: Check(
            _kept(to_bytes(way(mosaic, scale, rng)), channels), _kept(mosaic, channels)
        )
        for way in (conditions.clean, conditions.noisy)
    }


def _references(
    photographs: list[Photograph], side: int, count: int, seed: int, rng: np.random.Generator
) -> np.ndarray:
    patches = sample_patches(photographs, size=side, count=count, sides=(1000,), seed=seed)
    patches = rng.permutation(patches)[:count]
    grain = rng.uniform(0.6, 1.5, (count, 1, 1, 1)) * rng.standard_normal(patches.shape)
    return np.clip(patches + grain, 0, 255).astype(np.float32)


def _kept(images: np.ndarray, channels: int) -> np.ndarray:
    return images if channels == 3 else images[..., 1:2]
