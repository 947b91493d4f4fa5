"""Decide whether two captures show the same retina, and align them to a fraction of a pixel.

A map gives, for each cell of the reference, its x and y in the other capture. It starts as a
homography. Dense optical flow would run wild where the two fields do not overlap.
"""

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyvander2d

from retina_tf.fusion import fields
from retina_tf.fusion.align import homography
from retina_tf.fusion.capture import Capture
from retina_tf.fusion.fields import blur

COARSE_SIDE, FEATURE_SIDE = 160, 360  # of patterns
LEAST_SIDE = 48  # pixels: with fewer, nothing is beyond doubt
LEAST_FEATURES = 6  # they only propose a map; the likeness decides
LEAST_LIKENESS, AMPLE_LIKENESS = 0.4, 0.8  # two people's eyes reach about 0.15
LEAST_OVERLAP = 0.15  # of the smaller field
MOST_SKEW = 0.15  # beside a map's turn and zoom
REACH = 12  # pixels of a pattern over which a displacement is measured
ROUNDS = 3


def match(reference: Capture, other: Capture) -> np.ndarray | None:
    """A rough map, or None unless the vessels agree all over the part that both show."""
    if min(*reference.shape, *other.shape) < LEAST_SIDE:
        return None
    best, least = None, LEAST_LIKENESS
    for features_side in (COARSE_SIDE, FEATURE_SIDE):  # through noise, then in a small overlap
        if (places := _proposed(reference, other, features_side)) is None:
            continue
        for side in (COARSE_SIDE, FEATURE_SIDE):
            places = polished(reference, other, places, side)
        if (found := likeness(reference, other, places)) >= AMPLE_LIKENESS:
            return places
        if found >= least:
            best, least = places, found
    return best


def _proposed(reference: Capture, other: Capture, side: int) -> np.ndarray | None:
    """None also if the map mirrors or distorts as no camera does."""
    ours, theirs = reference.pattern(side), other.pattern(side)
    if (matrix := homography(ours, theirs, LEAST_FEATURES)) is None:
        return None
    cells = fields.cells_of(reference.shape)
    centres = fields.rescaled(fields.grid(*map(np.arange, cells)), cells, ours.image.shape)
    places = cv2.perspectiveTransform(centres, matrix)
    (a, b), (c, d) = _jacobian(places, ours.image.shape, fields.reduced(reference.lit, cells))
    zoom, skew = np.hypot(a + d, b - c) / 2, np.hypot(a - d, b + c) / 2
    is_sound = 0.3 < zoom < 3 and skew < MOST_SKEW * zoom
    return fields.rescaled(places, theirs.image.shape, other.shape) if is_sound else None


def likeness(reference: Capture, other: Capture, places: np.ndarray) -> float:
    """The median local correlation of the vessels, so that shared dust or lettering counts little.

    It is 0 if the overlap is small.
    """
    ours, theirs = (capture.pattern(FEATURE_SIDE).image for capture in (reference, other))
    places = fields.spread(places, ours.shape)
    shared = fields.enlarged(reference.lit, ours.shape) * other.lit_at(places) > 0.99
    least = LEAST_OVERLAP * min(reference.lit.mean(), other.lit.mean())
    if shared.mean() <= least or shared.sum() < LEAST_SIDE**2 / 2:
        return 0
    moved = fields.warped(theirs, fields.rescaled(places, other.shape, theirs.shape))
    a, b = (blur(image.astype(np.float32) - 127.5, 1.2) * shared for image in (ours, moved))
    both, first, second = (cv2.blur(p, (41, 41))[shared] for p in (a * b, a * a, b * b))
    return float(np.median(both / np.sqrt(first * second + 1e-6)))


def polished(
    reference: Capture, other: Capture, places: np.ndarray, side: int = fields.FINE_SIDE
) -> np.ndarray:
    """By Lucas and Kanade's method on patterns of that size, about a cubic fit to the whole map."""
    ours, theirs = (c.pattern(side).image.astype(np.float32) for c in (reference, other))
    full, cells = places.shape, fields.cells_of(ours.shape)
    places = fields.spread(fields.rescaled(places, other.shape, theirs.shape), cells)
    lit = other.lit_at(fields.rescaled(places, theirs.shape, other.shape))
    shared = fields.shrunk(np.pad(fields.reduced(reference.lit, cells) * lit, 1), 1)[1:-1, 1:-1]
    y, x = np.gradient(ours)
    tensor = np.array([fields.reduced(part, cells) for part in (x * x, x * y, y * y)])
    for _ in range(ROUNDS):
        error = fields.warped(theirs, fields.spread(places, ours.shape)) - ours
        misfit, *pull = (fields.reduced(part * error, cells) for part in (error, x, y))
        usual = float(np.average(misfit, weights=shared + 1e-9)) + 1
        trust = shared / (1 + (misfit / (2 * usual)) ** 2) + 1e-6
        turn = _jacobian(places, ours.shape, trust)
        places = _stepped(places, turn, trust * tensor, trust * np.array(pull))
    return fields.spread(fields.rescaled(places, theirs.shape, other.shape), full)


def _jacobian(places: np.ndarray, shape: fields.Shape, weight: np.ndarray) -> np.ndarray:
    """The matrix that takes a step on a grid of `shape` to the map's step, on average."""
    down, across = np.gradient(places, *np.divide(shape, weight.shape), axis=(0, 1))
    return np.transpose([np.average(slope, (0, 1), weight + 1e-9) for slope in (across, down)])


def _stepped(
    places: np.ndarray, turn: np.ndarray, tensor: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """Displacements are solved for in the reference's pixels, where its slopes are known."""
    xx, xy, yy = tensor
    smooth = _cubic_fit(places, xx + yy + 1e-6)
    u, v = np.moveaxis(cv2.transform(places - smooth, np.linalg.pinv(turn)), 2, 0)
    wanted = xx * u + xy * v - pull[0], xy * u + yy * v - pull[1]
    damping = 0.02 * float(np.mean(xx + yy)) + 1e-6
    xx, xy, yy, x, y = (blur(part, REACH / fields.CELL) for part in (xx, xy, yy, *wanted))
    return smooth + cv2.transform(
        np.dstack(fields.solved(xx + damping, xy, yy + damping, x, y)), turn
    )


def _cubic_fit(places: np.ndarray, weight: np.ndarray) -> np.ndarray:
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in weight.shape), indexing="ij")
    is_cubic = np.add.outer(range(4), range(4)).ravel() <= 3
    terms = polyvander2d(rows.ravel(), columns.ravel(), (3, 3))[:, is_cubic]
    weighted = terms.T * weight.ravel()
    fit = np.linalg.lstsq(weighted @ terms, weighted @ places.reshape(-1, 2))[0]
    return (terms @ fit).reshape(places.shape).astype(np.float32)
