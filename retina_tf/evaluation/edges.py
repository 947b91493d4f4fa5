"""Basic edges, which are strong and far from any other, and how wide they are.

After Nasonov and Krylov 2012 and Nasonov et al. 2015, as the SRCNN paper describes them. The
thresholds are ours. Planes are HxW luma.
"""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from retina_tf.evaluation.profiles import Crossings, thinned

SMOOTHING = 1.5
STRONG = 4  # grey levels a pixel, after smoothing; grain makes a weaker edge measure too narrow
ISOLATION = 7  # pixels within which no other edge is half as strong
EDGE_RADIUS, NEIGHBOURHOOD_RADIUS = 2, 6
STEP = 0.5
DISTANCES = np.arange(-12, 12 + STEP, STEP)
SIGMAS = np.arange(0.2, 6.01, 0.1)
# Unsharp masking, 5E - 4(E * G), takes a Gaussian edge to this peak when G is as wide as it.
OVERSHOOT = 1.2437


@dataclass(frozen=True)
class BasicEdges:
    crossings: Crossings  # a sample of the edge points; normals point uphill
    extents: np.ndarray  # Nx2: the first and last index of DISTANCES on each edge's own slope
    on: np.ndarray  # HxW: on a basic edge, where blur shows
    beside: np.ndarray  # HxW: next to one, where ringing shows


def find_basic_edges(plane: np.ndarray, region: np.ndarray | None = None) -> BasicEdges:
    smooth = cv2.GaussianBlur(np.asarray(plane, np.float32), (0, 0), SMOOTHING)
    dy, dx = np.gradient(smooth)
    hundredths = (np.asarray(100 * d, np.int16) for d in (dx, dy))
    ridges = cv2.Canny(*hundredths, 100 * STRONG, 100 * STRONG, L2gradient=True) > 0  # type: ignore[call-overload]
    points = np.argwhere(ridges if region is None else ridges & region)
    margin = DISTANCES[-1]
    points = points[((points >= margin) & (points < np.subtract(plane.shape, margin))).all(axis=1)]
    gradients = np.column_stack([d[tuple(points.T)] for d in (dy, dx)])
    normals = gradients / np.hypot(*gradients.T)[:, None]
    places = points[:, None] + DISTANCES[:, None] * normals[:, None]
    slopes = np.gradient(ndimage.map_coordinates(smooth, places.T, order=1).T, axis=1)
    middle = len(DISTANCES) // 2
    slopes /= np.maximum(slopes[:, middle, None], 1e-6)
    # An edge's own slope ends where it levels out; whatever is steep beyond is another edge.
    outward = slopes[:, middle::-1], slopes[:, middle:]
    lengths = np.column_stack([np.cumprod(side > 0.01, axis=1).sum(axis=1) for side in outward])
    near = round(ISOLATION / STEP) + 1
    rivals = [np.abs(side) - np.minimum.accumulate(np.abs(side), axis=1) for side in outward]
    is_basic = np.hstack([rival[:, :near] for rival in rivals]).max(axis=1, initial=0) < 0.5
    is_basic &= lengths.min(axis=1) > 1
    crossings = Crossings(points, normals)[is_basic]
    extents = (middle + (lengths - 1) * (-1, 1))[is_basic]
    elsewhere = np.ones(plane.shape, np.uint8)
    elsewhere[tuple(crossings.points.T)] = 0
    distance = cv2.distanceTransform(elsewhere, cv2.DIST_L2, 5)
    counted = True if region is None else region
    on = (distance <= EDGE_RADIUS) & counted
    beside = (distance <= NEIGHBOURHOOD_RADIUS) & ~on & counted
    sample = thinned(len(crossings))
    return BasicEdges(crossings[sample], extents[sample], on, beside)


def blur_level(plane: np.ndarray, edges: BasicEdges) -> float:
    """The mean width of the edges in this plane, as a Gaussian's σ in pixels; NaN with none.

    Find the edges once, in the reference, so that every image is measured at the same places.
    """
    if not len(edges.crossings):
        return np.nan
    own = np.clip(np.arange(len(DISTANCES)), edges.extents[:, :1], edges.extents[:, 1:])
    profiles = np.take_along_axis(edges.crossings.profiles(plane, DISTANCES), own, axis=1)
    low, high = profiles[:, :1], profiles[:, -1:]
    steps = np.clip((profiles - low) / np.maximum(high - low, 1e-6), 0, 1)
    # The mean of the overshoots on both sides.
    peaks = [(1 + np.ptp(mask @ steps.T, axis=0)) / 2 for mask in _unsharp_masks()]
    rising = np.maximum.accumulate(peaks).T
    return float(np.mean([np.interp(OVERSHOOT, peak, SIGMAS) for peak in rising]))


@functools.cache
def _unsharp_masks() -> list[np.ndarray]:
    """One for each of SIGMAS. A matrix is much quicker than filtering every profile."""
    identity = np.eye(len(DISTANCES))
    blurs = (ndimage.gaussian_filter1d(identity, s / STEP, 0, mode="nearest") for s in SIGMAS)
    return [5 * identity - 4 * blur for blur in blurs]


def draw_basic_edges(image: np.ndarray, edges: BasicEdges) -> np.ndarray:
    """An 8-bit RGB image with the edges in yellow and their neighbourhood in green."""
    drawn = image.copy()
    drawn[edges.beside], drawn[edges.on] = (0, 170, 0), (255, 255, 0)
    return drawn
