"""A capture's pattern of vessels, and the homography between two patterns."""

from functools import cached_property

import cv2
import numpy as np

from retina_tf.fusion.fields import blur


class Pattern:
    """A capture's vessels, at even light and contrast and a shorter side of at most `side`.

    `lit` is a mask of any size. It hides the field's rim, which is the camera's and not the eye's.
    """

    def __init__(self, luma: np.ndarray, side: int, lit: np.ndarray) -> None:
        reduction = min(side / min(luma.shape), 1)
        size = [round(length * reduction) for length in luma.shape[::-1]]
        luma = cv2.resize(luma, size, interpolation=cv2.INTER_AREA)
        lit = cv2.resize(lit, size, interpolation=cv2.INTER_NEAREST_EXACT)
        detail = blur((luma - blur(luma * lit, 6) / (blur(lit, 6) + 1e-6)) * lit, 1)
        energy = cv2.blur(cv2.blur(detail**2, (41, 41)), (41, 41))
        self.image = np.clip(128 + 36 * detail / np.sqrt(energy + 0.25), 0, 255).astype(np.uint8)

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray | None]:
        points, traits = cv2.SIFT.create(2000).detectAndCompute(self.image, None)  # type: ignore[call-overload]
        return np.array([point.pt for point in points], np.float32), traits


def homography(first: Pattern, second: Pattern, least: int) -> np.ndarray | None:
    """From the first pattern's pixels to the second's, if at `least` so many features agree."""
    (points, traits), (other_points, other_traits) = first.features, second.features
    if traits is None or other_traits is None or len(other_traits) < least:
        return None
    nearest = cv2.BFMatcher().knnMatch(traits, other_traits, 2)
    matches = [best for best, rival in nearest if best.distance < 0.8 * rival.distance]
    if len(matches) < least:
        return None
    sources = points[[match.queryIdx for match in matches]]
    targets = other_points[[match.trainIdx for match in matches]]
    matrix, agreeing = cv2.findHomography(sources, targets, cv2.USAC_MAGSAC, 3)
    return matrix if matrix is not None and agreeing.sum() >= least else None
