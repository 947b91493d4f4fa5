"""Decode each photograph once and cut reference patches from it."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.images.photographs import Photograph, field_of_view

SMALLEST = 32


def sample_patches(
    photographs: Sequence[Photograph],
    *,
    size: int,
    count: int,
    sides: Sequence[int] = (),
    vessel_share: float = 0.0,
    seed: int = 0,
) -> np.ndarray:
    """About `count` 8-bit patches, centred in the field of view, as many from each photograph.

    A photograph is first reduced so that its shorter side is each of `sides` in turn, which hides
    its own compression and varies the magnification. It is never enlarged. Where there is a mask,
    `vessel_share` of the patches are centred on a vessel.
    """
    each = -(-count // (len(photographs) * max(len(sides), 1)))

    def sample(index: int) -> np.ndarray:
        photograph, rng = photographs[index], np.random.default_rng([seed, index])
        image, vessels = photograph.read()
        shorter = min(image.shape[:2])
        if shorter < SMALLEST:
            raise InputError(f"{photograph.path}: under {SMALLEST} pixels, too small to train on")
        if image.dtype != np.uint8:
            image = pixels.from_float(pixels.to_float(image) * pixels.dim_gain(image), np.uint8)
        patches = []
        for side in sides or [shorter]:
            height, width = pixels.scaled_size(image.shape, min(max(side, size) / shorter, 1))
            reduced = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
            on_vessels = 0 if vessels is None else rng.binomial(each, vessel_share)
            centres = _choose(field_of_view(reduced), each - on_vessels, rng)
            if vessels is not None:
                centres = np.vstack([centres, _choose(vessels, on_vessels, rng)])
            lacking = np.maximum(size - np.array([height, width, size]), 0)
            reduced = np.pad(reduced, [(0, n) for n in lacking], "symmetric")
            last = np.subtract(reduced.shape[:2], size)
            corners = np.clip(centres * (height, width) - size / 2, 0, last)
            patches += [reduced[y : y + size, x : x + size] for y, x in corners.astype(int)]
        return np.stack(patches)

    with ThreadPoolExecutor(2) as pool:
        return np.concatenate(list(pool.map(sample, range(len(photographs)))))


def to_mosaic(patches: np.ndarray) -> np.ndarray:
    """A square number of patches side by side in one image."""
    rows = np.split(patches, math.isqrt(len(patches)))
    return np.vstack([np.hstack(list(row)) for row in rows])


def from_mosaic(mosaic: np.ndarray, count: int) -> np.ndarray:
    side = math.isqrt(count)
    return np.stack([patch for row in np.vsplit(mosaic, side) for patch in np.hsplit(row, side)])


def _choose(allowed: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random allowed places, as shares of the height and width."""
    places = np.flatnonzero(allowed if allowed.any() else ~allowed)
    chosen = np.unravel_index(rng.choice(places, count), allowed.shape)
    return np.column_stack(chosen) / allowed.shape
