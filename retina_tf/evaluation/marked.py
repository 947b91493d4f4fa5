"""The contrast that real, marked lesions keep when a photograph is upscaled as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from retina_tf.datasets import Photograph, field_of_view
from retina_tf.evaluation.cases import WORST_LESIONS, ZOOMED, Case, Finding, around
from retina_tf.evaluation.contenders import Contenders, Given, as_samples
from retina_tf.evaluation.fidelity import green
from retina_tf.evaluation.results import Lesion, lesion_scores
from retina_tf.fusion import fields

RING = 2, 5  # pixels from a lesion to the start and the end of its surroundings
RING_SIDE = 1000  # they grow with a photograph whose shorter side is longer
LEAST_DEPTH = 2  # grey levels; under that, a ratio shows mostly rounding
LARGEST_SHOWN = 512


@dataclass(frozen=True)
class Spot:
    """A lesion and its surroundings, as masks of a window of the photograph."""

    window: tuple[slice, ...]
    inside: np.ndarray
    ring: np.ndarray

    def depth(self, output: np.ndarray, scale: int) -> float:
        """In green; negative for a bright lesion, and 0 for one that has no surroundings."""
        window = tuple(slice(scale * at.start, scale * at.stop) for at in self.window)
        plane = fields.reduced(green(output[window]), self.inside.shape)
        return float(plane[self.ring].mean() - plane[self.inside].mean()) if self.ring.any() else 0

    @property
    def middle(self) -> np.ndarray:
        """Its row and column."""
        corner = [at.start for at in self.window]
        return np.rint(np.argwhere(self.inside).mean(axis=0) + corner).astype(int)


def find_spots(marked: np.ndarray, field: np.ndarray) -> list[Spot]:
    """Each connected part of `marked`. Its ring keeps within `field`, and clear of every lesion."""
    near, far = (round(reach * max(min(marked.shape) / RING_SIDE, 1)) for reach in RING)
    labels, spots = ndimage.label(marked, np.ones((3, 3)))[0], []
    free = fields.shrunk((field & ~marked).astype(np.uint8), near) > 0
    for label, extent in enumerate(ndimage.find_objects(labels), 1):
        window = tuple(slice(max(at.start - far, 0), at.stop + far) for at in extent)
        inside = labels[window] == label
        beside = ndimage.maximum_filter(inside, 2 * far + 1, mode="constant")
        spots.append(Spot(window, inside, beside & free[window]))
    return spots


def findings(
    photograph: Photograph,
    masks: Sequence[Path],
    name: str,
    scale: int,
    contenders: Contenders,
    pictures: bool,
) -> Iterator[Finding]:
    image, _ = photograph.read()
    marked = np.any([photograph.read_mask(mask, image.shape) for mask in masks], axis=0)
    if not (spots := find_spots(marked, field_of_view(image))):
        return
    given = Given(Path("untouched", "plain", f"{name}.png"), as_samples(image))
    for model, upscale in contenders.items():
        output = upscale(given)
        depths = [spot.depth(output, scale) for spot in spots]
        if model == "bicubic":
            bicubic, bicubic_depths = output, depths
        lesions = [_lesion(name, *each) for each in zip(spots, depths, bicubic_depths, strict=True)]
        ranked = sorted((x.kept, n) for n, x in enumerate(lesions) if x.kept is not None)
        worst = ranked[:WORST_LESIONS] if pictures and model != "bicubic" else []
        cases = [_case(model, lesions[n], spots[n], (bicubic, output), marked) for _, n in worst]
        yield Finding("untouched", model, lesion_scores(lesions), cases, lesions)


def _lesion(image: str, spot: Spot, depth: float, bicubic_depth: float) -> Lesion:
    kept = round(depth / bicubic_depth, 5) if abs(bicubic_depth) >= LEAST_DEPTH else None
    y, x = map(int, spot.middle)
    return Lesion(image, x, y, int(spot.inside.sum()), round(bicubic_depth, 3), kept)


def _case(
    model: str, lesion: Lesion, spot: Spot, outputs: Sequence[np.ndarray], marked: np.ndarray
) -> Case:
    """In green, stretched alike, since the worst lesions are faint."""
    scale = len(outputs[0]) // len(marked)
    side = min(max(ZOOMED // scale, 2 * max(spot.inside.shape)), LARGEST_SHOWN) // 2 * 2
    before, after = (around(output, scale * spot.middle, scale * side) for output in outputs)
    low, high = np.percentile(before[..., 1], (0.1, 99.9)) + np.array([-2, 2])
    shown = [np.interp(x[..., 1], (low, high), (0, 255)).astype(np.uint8) for x in (before, after)]
    mask = around(marked, spot.middle, side).repeat(scale, 0).repeat(scale, 1)
    outlined = before.copy()
    outlined[cv2.dilate(mask, np.ones((3, 3))) > mask] = 0, 255, 255
    place = f"{lesion.image} at x {lesion.x}, y {lesion.y}"
    title = f"{model} on {place}: {lesion.kept:.0%} kept of {abs(lesion.depth):.1f} levels"
    zoomed = {"marked": outlined, "bicubic, green": shown[0], "model, green": shown[1]}
    return Case(title, lesion.kept or 0, zoomed, (before, after))
