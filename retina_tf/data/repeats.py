"""Real inputs, whose target is the mean of the other captures of the same eye.

Captures share the retina but not the noise, so a network that predicts the others learns to remove
a real camera's noise, with no model of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.data import steps
from retina_tf.data.marks import Marks
from retina_tf.data.patches import choose, read_bytes, resized, to_bytes
from retina_tf.data.pipeline import Example
from retina_tf.datasets import Photograph, field_of_view
from retina_tf.fusion.align import Pattern, align, blur

MOST_CAPTURES = 8  # of one eye
LIGHT = 6.0  # anything broader than this Gaussian is illumination, which differs between captures
LEAST_AGREEMENT = 0.8  # correlation of two patches' vessels
REDUCED_SHARE, REDUCTION = 0.3, (1.3, 2.4)  # some patches are made sharper and quieter


def sample_pairs(
    eyes: Sequence[Sequence[Photograph]], *, size: int, scale: int, count: int, seed: int = 0
) -> np.ndarray:
    """Up to `count` 8-bit patches of side `size`: the input's RGB, then each phase's of the target.

    Captures that do not align are left out, and so are places where they disagree.
    """
    patches = []
    for index, eye in enumerate(eyes):
        rng = np.random.default_rng([seed, index])
        captures, maps = _aligned([read_bytes(capture)[0] for capture in eye[:MOST_CAPTURES]])
        centres = choose(field_of_view(captures[0]), -(-count // len(eyes)), rng)
        for centre in centres * captures[0].shape[:2]:
            side = round(size * (rng.uniform(*REDUCTION) if rng.random() < REDUCED_SHARE else 1))
            order = rng.permutation(len(captures))
            views = _views([captures[n] for n in order], [maps[n] for n in order], centre, side)
            if len(views) > 1 and (target := _target(*views)) is not None:
                phases = resized(target, size * scale).reshape(size, scale, size, -1).swapaxes(1, 2)
                both = np.dstack([resized(views[0], size), phases.reshape(size, size, -1)])
                patches.append(to_bytes(both))
    if not patches:
        raise InputError(f"{eyes[0][0].path.parent}: the captures do not show one eye alike")
    return np.stack(patches)


@dataclass(frozen=True)
class RealPairing:
    """How a patch from `sample_pairs` becomes an example, as with `pipeline.Pairing`."""

    scale: int
    marks: Marks
    augment: steps.Step  # applied alike to input and target
    degrade: steps.Step  # further noise, for the input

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


def _aligned(captures: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Those that match the first, and for each where the first one's pixels are in it."""
    first, *others = map(Pattern, captures)
    itself = np.indices(captures[0].shape[:2], np.float32)[::-1].transpose(1, 2, 0)
    maps = [itself, *(align(first, other) for other in others)]
    found = [(capture, to) for capture, to in zip(captures, maps, strict=True) if to is not None]
    return [capture for capture, _ in found], [to for _, to in found]


def _views(
    captures: list[np.ndarray], maps: list[np.ndarray], centre: np.ndarray, side: int
) -> list[np.ndarray]:
    """A square of the first capture's own pixels, then the same place in the others."""
    top, left = np.maximum(centre - side / 2, 0).astype(int)
    own, *theirs = (to[top : top + side : 4, left : left + side : 4].reshape(-1, 2) for to in maps)
    x, y = corner = np.rint(own.mean(axis=0) - side / 2).astype(int)
    square = captures[0][y : y + side, x : x + side]
    if corner.min() < 0 or square.shape[:2] != (side, side):
        return []
    views, places = [square], np.column_stack([own - corner, np.ones(len(own))])
    for capture, there in zip(captures[1:], theirs, strict=True):
        matrix = np.linalg.lstsq(places, there)[0].T  # an affine map is too stiff to follow noise
        flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
        views.append(cv2.warpAffine(capture, matrix, (side, side), flags=flags))
    return [view.astype(np.float32) for view in views]


def _target(given: np.ndarray, *others: np.ndarray) -> np.ndarray | None:
    """The mean of those that agree with `given`, with its illumination and contrast."""

    def vessels(view: np.ndarray) -> np.ndarray:
        return (blur(view[..., 1], 2) - blur(view[..., 1], LIGHT)).ravel()

    own, details = vessels(given), []
    for other in others:
        (own_energy, shared), (_, energy) = np.cov(own, vessels(other)) + 1e-6 * np.eye(2)
        contrast = np.sqrt(own_energy / energy)
        if shared > LEAST_AGREEMENT * np.sqrt(own_energy * energy) and 0.7 < contrast < 1.4:
            details.append(np.float32(contrast) * other)
    if not details:
        return None
    mean = np.mean(details, axis=0)
    return mean + blur(given - mean, LIGHT)
