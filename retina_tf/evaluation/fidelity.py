"""How near an image is to its reference."""

from collections.abc import Callable

import cv2
import numpy as np

SSIM_REACH = 5
C1, C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
BAND = 128  # rows that are in floats at once


def levels(image: np.ndarray) -> np.ndarray:
    """Float32 grey levels. Only 16-bit samples are not in levels already."""
    return image / np.float32(257) if image.dtype == np.uint16 else np.asarray(image, np.float32)


def green(image: np.ndarray) -> np.ndarray:
    """The levels of an HxWxC image's green, or of its only channel."""
    return levels(image[..., image.shape[2] // 2])


def rms_error(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """NaN for an empty region."""
    return float(np.sqrt(_mean_of(lambda x, y: np.square(y - x), reference, image, region)))


def psnr(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    return decibels(rms_error(reference, image, region) ** 2)


def decibels(squared_error: float) -> float:
    """PSNR for a peak of 255; at most 100, so that a perfect image can be averaged."""
    return float(10 * np.log10(255**2 / np.maximum(squared_error, 255e-5**2)))


def ssim(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """With the Gaussian window and constants of Wang et al. 2004, averaged over channels.

    It agrees with scikit-image's, whose filter would take most of an evaluation's time.
    """
    return _mean_of(_local_ssim, reference, image, region, SSIM_REACH)


def _local_ssim(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    def local_mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (2 * SSIM_REACH + 1,) * 2, 1.5)

    x_mean, y_mean = local_mean(x), local_mean(y)
    product, squares = 2 * x_mean * y_mean, x_mean**2 + y_mean**2
    local = (product + C1) / (squares + C1)
    local *= (2 * local_mean(x * y) - product + C2) / (local_mean(x**2 + y**2) - squares + C2)
    return local


def _mean_of(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    reference: np.ndarray,
    image: np.ndarray,
    region: np.ndarray | None,
    reach: int = 0,
) -> float:
    """Over channels and pixels, but not those within the measure's `reach` of the edge."""
    (height, width), total, count = reference.shape[:2], 0.0, 0
    region = np.broadcast_to(True, (height, width)) if region is None else region
    for top in range(0, height - 2 * reach, BAND):
        rows, inner = np.s_[top : top + BAND + 2 * reach], np.s_[reach : -reach or None]
        if (counted := region[rows][inner, inner]).any():
            local = np.atleast_3d(measure(levels(reference[rows]), levels(image[rows])))
            means = cv2.mean(local[inner, inner], counted.astype(np.uint8))
            pixels = int(np.count_nonzero(counted))
            total, count = total + pixels * sum(means) / local.shape[2], count + pixels
    return total / count if count else np.nan
