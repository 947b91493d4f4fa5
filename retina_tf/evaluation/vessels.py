"""Whether upscaling makes vessels wider or narrower."""

from dataclasses import dataclass

import cv2
import numpy as np
import skimage  # loads its parts on first use, and these take half a second

from retina_tf.evaluation.profiles import Crossings, thinned

FAINTEST = 4  # grey levels of contrast under which a width cannot be measured
SAMPLES = 61


@dataclass(frozen=True)
class Vessels:
    crossings: Crossings
    distances: np.ndarray  # of each profile's samples, which reach the background on both sides


def find_vessels(mask: np.ndarray) -> Vessels:
    points = np.argwhere(skimage.morphology.skeletonize(mask))
    points = points[thinned(len(points))]
    at = tuple(points.T)
    tensor = skimage.feature.structure_tensor(mask.astype(np.float32), 4, order="rc")
    yy, yx, xx = (part[at] for part in tensor)
    angles = np.arctan2(2 * yx, yy - xx) / 2
    radii = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5)[at]
    crossings = Crossings(points, np.column_stack([np.cos(angles), np.sin(angles)]))
    return Vessels(crossings, np.outer(1.5 * radii + 4, np.linspace(-1, 1, SAMPLES)))


def width_bias(reference: np.ndarray, plane: np.ndarray, vessels: Vessels) -> float:
    """The median change in full width at half depth, in pixels. Planes are HxW, best the green."""
    (before, depths), (after, _) = (_widths(image, vessels) for image in (reference, plane))
    changes = (after - before)[depths >= FAINTEST]
    return float(np.median(changes)) if changes.size else np.nan


def _widths(plane: np.ndarray, vessels: Vessels) -> tuple[np.ndarray, np.ndarray]:
    profiles = vessels.crossings.profiles(plane, vessels.distances)
    ends = profiles[:, :4].mean(axis=1), profiles[:, -4:].mean(axis=1)
    contrast = np.linspace(*ends, SAMPLES, axis=1) - profiles
    contrast *= np.sign(contrast.sum(axis=1, keepdims=True))  # an angiogram's vessels are bright
    depths = contrast.max(axis=1)
    above = contrast - depths[:, None] / 2
    # The share of each interval that lies above half depth, by linear interpolation.
    left, right = above[:, :-1], above[:, 1:]
    shares = (np.maximum(left, 0) + np.maximum(right, 0)) / (np.abs(left) + np.abs(right) + 1e-9)
    return (shares * np.diff(vessels.distances)).sum(axis=1), depths
