"""Find where an output lacks the most of its photograph's lesion-sized structure.

Both are compared on the photograph's grid, in green, through spot filters of four sizes. A place
scores by the contrast that it lost, over what is lost all around it, which is grain.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from retina_tf.core.threads import raise_if_stopped
from retina_tf.images.picture import Frame
from retina_tf.reports.levels import Levels, field_of, field_step, green_of, resized, spread

OCTAVES = 4  # each has half of the last one's resolution, so its spots are twice as wide
SPOT, SURROUND = 1.2, 2.6  # the filter's two Gaussians, in an octave's pixels
CELL = 16  # pixels of an octave, of which each square offers its worst place
FLOOR = 0.1  # levels: the least grain that is assumed, so that rounding never stands out
RIM = 6, 40  # pixels inside the field's edge at which places start to count, and count fully
# The weight of a change that adds to the filter's response. It may yet be a lesion beside a vessel.
CONTRARY = 0.75
APART = 24  # pixels between two places, at least
# A Gaussian spot as wide as the inner Gaussian gives this share of its depth.
RESPONSE = 1 / 2 - SPOT**2 / (SPOT**2 + SURROUND**2)


@dataclass(frozen=True, order=True)
class Place:
    score: float  # the contrast that was lost, in units of the grain that was removed nearby
    frame: int  # from 0
    y: int  # in the photograph's pixels
    x: int
    width: int  # of the spot filter that found it
    before: float  # its contrast in levels, negative if it is dark
    after: float


def worst_places(photograph: Frame, output: np.ndarray, count: int, frame: int = 0) -> list[Place]:
    """Worst first. There is none where nothing was lost."""
    levels = Levels.of(photograph)
    before = levels(green_of(photograph.pixels))
    after = _reduced(green_of(output), before.shape, levels)
    field = _weights(photograph.pixels, levels)
    found: list[Place] = []
    for octave in range(OCTAVES):
        raise_if_stopped()
        for score, y, x, was, left in _peaks(before, after, field, 4 * count):
            y, x, width = y << octave, x << octave, 3 << octave
            found.append(Place(score, frame, y, x, width, was / RESPONSE, left / RESPONSE))
        if min(before.shape) < 2 * CELL:
            break
        before, after = cv2.pyrDown(before), cv2.pyrDown(after)
    places: list[Place] = []
    for place in sorted(found, reverse=True):
        if len(places) < count and all(_are_apart(place, other) for other in places):
            places.append(place)
    return places


def _weights(samples: np.ndarray, levels: Levels) -> np.ndarray:
    """From 0 outside the field to 1 within. JPEG rings beside the rim, and that is removed."""
    depth = cv2.distanceTransform(field_of(samples, levels), cv2.DIST_L2, 3).clip(max=RIM[1] + 1)
    weights = np.interp((depth - 1) * field_step(samples), RIM, (0.3, 1), left=0).astype("f")
    for edge in (weights[:2], weights[-2:], weights[:, :2], weights[:, -2:]):
        edge /= 2  # where filters see a mirror image
    return weights


def _reduced(plane: np.ndarray, shape: tuple[int, ...], levels: Levels) -> np.ndarray:
    """Across first, a strip at a time, so that the whole output is never in floats."""
    strips = np.array_split(plane, min(plane.size // 2**20 + 1, len(plane)))
    return resized(np.vstack([resized(levels(s), (len(s), shape[1])) for s in strips]), shape)


def _are_apart(one: Place, other: Place) -> bool:
    return max(abs(one.y - other.y), abs(one.x - other.x)) >= APART + one.width + other.width


def _peaks(
    before: np.ndarray, after: np.ndarray, field: np.ndarray, count: int
) -> Iterator[tuple[float, int, int, float, float]]:
    """The best cells' score, row and column, and the filter's response there in both."""
    was, lost = _spots(before), _spots(before - after)
    weights = spread(field, was.shape)
    grain = _grain(lost, weights > 0)
    # By the share that is gone, so that a vessel which is a little softer counts for little.
    weighed = np.abs(lost)
    weighed *= np.sqrt(np.minimum(weighed / (np.abs(was) + 1e-6), 1))
    weighed *= np.where(lost * was < 0, CONTRARY * weights, weights)
    cells = _cells(weighed)
    scores = cells.max(axis=1).max(axis=2) / grain
    for index in np.argsort(-scores, axis=None)[:count]:
        row, column = divmod(int(index), scores.shape[1])
        if (score := float(scores[row, column])) > 0:
            down, across = divmod(int(cells[row, :, column].argmax()), CELL)
            at = row * CELL + down, column * CELL + across
            yield score, *at, float(was[at]), float(was[at] - lost[at])


def _spots(plane: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(plane, (7, 7), SPOT) - cv2.GaussianBlur(plane, (15, 15), SURROUND)


def _cells(plane: np.ndarray) -> np.ndarray:
    """Rows of cells, a cell's rows, columns of cells, and a cell's columns."""
    padded = np.pad(plane, [(0, -side % CELL) for side in plane.shape])
    return padded.reshape(len(padded) // CELL, CELL, -1, CELL)


def _grain(lost: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For each cell, the usual RMS of its neighbours, which a few lesions do not move."""
    planes = lost * lost * inside, inside
    energy, area = (_cells(plane).sum(axis=1, dtype="f").sum(axis=2) for plane in planes)
    rms = np.sqrt(energy / np.maximum(area, 1))
    usual = np.float32(np.median(rms[area > 0]) if area.any() else 0)
    nearby = cv2.medianBlur(np.where(area > 0, rms, usual), 3)
    return np.hypot(np.maximum(nearby, usual), FLOOR)
