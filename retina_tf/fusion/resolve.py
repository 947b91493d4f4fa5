"""Recover detail finer than a pixel, by back-projection onto the doubled grid.

Captures that are shifted by fractions of a pixel hold such detail if the optics are sharper than
the sensor. Most fundus cameras' are not, and then each step would only bring noise back. So there
are only as many steps as help to predict a capture that is held out.
"""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from retina_tf.core.pixels import scaled_size
from retina_tf.core.resampling import compose
from retina_tf.core.threads import core_count, share
from retina_tf.fusion import fields
from retina_tf.fusion.merge import add, support
from retina_tf.fusion.view import Guide, View

TILE, MARGIN, TRIAL = 160, 10, 160  # pixels of the reference
MOST_THREADS = 4  # each holds a tile of every capture
MOST_STEPS = 16
LEAST_GAIN = 0.01  # of the held-out error, for each step
# Midway between a square and a point, since no file says how much of a pixel gathers light.
APERTURE = np.array([-0.045, 0.545, 0.545, -0.045], np.float32)
Window = tuple[slice, slice]


def resolve(result: np.ndarray, guide: Guide, views: list[View], shares: list[np.ndarray]) -> None:
    """Improve the merged `result` in place. `shares` starts with the reference's."""
    reference, (height, width) = guide.reference, guide.reference.shape
    still = fields.rescaled(fields.grid(*map(np.arange, guide.cells)), guide.cells, (height, width))
    views = [View(guide, reference, still), *views]
    doubled = np.atleast_3d(result)[..., : reference.colour.shape[2]]
    if doubled.shape[:2] != (2 * height, 2 * width):
        doubled = compose(doubled, (2 * height, 2 * width))

    def sensors_in(window: Window) -> list[_Sensor]:
        start = np.multiply(doubled[_doubled(window)], reference.to_levels, dtype=np.float32)
        return [_Sensor(*pair, window, start) for pair in zip(views, shares, strict=True)]

    held_out = 1 + int(np.argmax([part.mean() for part in shares[1:]]))
    sensors = sensors_in(_trial_window(guide, shares[held_out]))
    if not (steps := _helpful_steps(sensors.pop(held_out), sensors)):
        return
    change = np.empty(doubled.shape, np.float32)

    def fill(corner: tuple[int, ...]) -> None:
        tile = _around(corner, 0, TILE, reference.shape)
        window = _around(corner, MARGIN, TILE + MARGIN, reference.shape)
        found = next(itertools.islice(_estimates(sensors_in(window)), steps - 1, None))
        top, left = (2 * (start - part.start) for start, part in zip(corner, window, strict=True))
        change[_doubled(tile)] = found[top : top + 2 * TILE, left : left + 2 * TILE]

    corners = itertools.product(range(0, height, TILE), range(0, width, TILE))
    share(corners, [fill] * min(core_count(), MOST_THREADS))
    change *= support(shares[0], change.shape)[..., None]
    add(result, change, reference)


class _Sensor:
    """One capture's pixels over a window."""

    def __init__(self, view: View, share: np.ndarray, window: Window, start: np.ndarray) -> None:
        there = view.places_in(window, zoom=2)
        spans = (np.arange(part.start, part.stop) for part in _doubled(window))
        self.share = fields.sampled(share, scaled_size(view.shape, 2), *spans).clip(0)[..., None]
        last = np.subtract(view.capture.shape[::-1], 1)
        left, top = np.clip(np.floor([there[..., 0].min(), there[..., 1].min()]), 0, last)
        right, bottom = np.clip(np.ceil([there[..., 0].max(), there[..., 1].max()]), 0, last) + 1
        seen = np.s_[int(top) : int(bottom), int(left) : int(right)]
        there -= np.array([left, top], np.float32)
        levels = view.capture.levels(seen)
        self._here = _inverse(there, levels.shape)
        x, y = np.moveaxis(self._here, 2, 0)
        is_inside = (x > 0) & (y > 0) & (x < there.shape[1] - 1) & (y < there.shape[0] - 1)
        self._is_inside = is_inside[..., None].astype(np.float32)
        corner = np.array([window[1].start, window[0].start], np.float32)
        self._unexplained = view.relit(levels, self._here / 2 - 0.25 + corner)
        self._here += 0.5  # as `_sensed` moves the scene
        self._unexplained -= fields.warped(_sensed(start), self._here, cv2.INTER_LANCZOS4)
        # Read bilinearly at these places, a fine pixel takes from each square by their overlap.
        self._there = np.floor(there) + np.clip(2 * (there % 1) - 0.5, 0, 1)

    def misfit(self, sensed: np.ndarray) -> np.ndarray:
        """What a change to the scene leaves unexplained, spread back over the window."""
        predicted = fields.warped(sensed, self._here, cv2.INTER_CUBIC)
        return fields.warped((self._unexplained - predicted) * self._is_inside, self._there)

    def error(self, change: np.ndarray) -> float:
        return float(np.sum(self.share * self.misfit(_sensed(change)) ** 2))

    def no_change(self) -> np.ndarray:
        return np.zeros((*self.share.shape[:2], self._unexplained.shape[2]), np.float32)


def _estimates(sensors: list[_Sensor]) -> Iterator[np.ndarray]:
    """Changes that explain the captures ever better: Landweber's steps, with momentum."""
    total = sum(sensor.share for sensor in sensors) + 1e-6
    change = ahead = sensors[0].no_change()
    for step in range(MOST_STEPS):
        sensed, before = _sensed(ahead), change
        change = ahead + sum(s.share * s.misfit(sensed) for s in sensors) / total
        ahead = change + step / (step + 3) * (change - before)
        yield change


def _helpful_steps(held_out: _Sensor, sensors: list[_Sensor]) -> int:
    least = held_out.error(held_out.no_change())
    for steps, change in enumerate(_estimates(sensors)):
        if (error := held_out.error(change)) >= (1 - LEAST_GAIN) * least:
            return steps
        least = error
    return MOST_STEPS


def _trial_window(guide: Guide, share: np.ndarray) -> Window:
    """Where the held-out capture shows the most edges."""
    shape = guide.reference.shape
    side = max(TRIAL * guide.cells[0] // shape[0], 1)
    merit = guide.in_cells(share) ** 2 * guide.energies[0] ** 0.25
    merit = cv2.blur(merit, (side, side), borderType=cv2.BORDER_CONSTANT)
    centre = (np.add(np.unravel_index(merit.argmax(), merit.shape), 0.5)) * shape / guide.cells
    return _around(tuple(centre.astype(int)), TRIAL // 2, TRIAL // 2, shape)


def _around(point: tuple[int, ...], before: int, after: int, shape: fields.Shape) -> Window:
    y, x = point
    return np.s_[
        max(y - before, 0) : min(y + after, shape[0]), max(x - before, 0) : min(x + after, shape[1])
    ]


def _doubled(window: Window) -> Window:
    rows, columns = window
    return np.s_[2 * rows.start : 2 * rows.stop, 2 * columns.start : 2 * columns.stop]


def _sensed(scene: np.ndarray) -> np.ndarray:
    """What a sensor's pixel reads of each 2 × 2 block, stored at the block's last pixel."""
    sensed = cv2.sepFilter2D(scene, -1, APERTURE, APERTURE, borderType=cv2.BORDER_REPLICATE)
    return sensed.reshape(scene.shape)


def _inverse(places: np.ndarray, shape: fields.Shape) -> np.ndarray:
    """For each pixel of an image of `shape`, the x and y at which `places` leads to it."""
    across, down = places[0, -1] - places[0, 0], places[-1, 0] - places[0, 0]
    back = np.linalg.pinv(np.transpose([across / places.shape[1], down / places.shape[0]]))
    wanted = fields.grid(*map(np.arange, shape[:2]))
    found = np.zeros_like(wanted)
    for _ in range(5):
        found += cv2.transform(wanted - fields.warped(places, found), back)
    return found
