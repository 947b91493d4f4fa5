"""Map one capture of an eye onto another, to a fraction of a pixel."""

from functools import cached_property

import cv2
import numpy as np

SIDE = 800  # a larger capture is aligned at this shorter side
LEAST_MATCHES = 25


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


class Pattern:
    """An RGB or HxW capture's vessels, at even light and contrast. Samples run to 255.

    `lit` is a mask of any size. It hides the field's rim, which is the camera's and not the eye's.
    """

    def __init__(
        self, capture: np.ndarray, side: int = SIDE, lit: np.ndarray | None = None
    ) -> None:
        self.size = capture.shape[1::-1]
        reduction = min(side / min(self.size), 1)
        size = [round(side * reduction) for side in self.size]
        green = capture[..., 1] if capture.ndim == 3 else capture
        green = cv2.resize(green.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        if lit is None:
            detail = blur(green, 1) - blur(green, 6)
        else:
            lit = cv2.resize(lit, size, interpolation=cv2.INTER_NEAREST_EXACT)
            detail = blur((green - blur(green * lit, 6) / (blur(lit, 6) + 1e-6)) * lit, 1)
        energy = cv2.blur(cv2.blur(detail**2, (41, 41)), (41, 41))
        self.image = np.clip(128 + 36 * detail / np.sqrt(energy + 0.25), 0, 255).astype(np.uint8)

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray | None]:
        points, traits = cv2.SIFT.create(2000).detectAndCompute(self.image, None)  # type: ignore[call-overload]
        return np.array([point.pt for point in points], np.float32), traits


def align(first: Pattern, second: Pattern) -> np.ndarray | None:
    """For each pixel of the first capture, its x and y in the second; None if they do not match.

    A homography comes first. Smoothed optical flow then adds what the retina's curve does.
    """
    matrix = homography(first, second)
    if matrix is None:
        return None
    height, width = first.image.shape
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(second.image, matrix, (width, height), flags=flags)
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = solver.calc(first.image, warped, None)  # type: ignore[call-overload]
    grid = np.dstack([*np.mgrid[:height, :width][::-1]]).astype(np.float32)
    places = cv2.perspectiveTransform(grid + cv2.blur(flow, (31, 31)), matrix)
    enlargement = np.divide(second.size, second.image.shape[::-1], dtype=np.float32)
    return cv2.resize((places + 0.5) * enlargement - 0.5, first.size)


def homography(first: Pattern, second: Pattern, least: int = LEAST_MATCHES) -> np.ndarray | None:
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
