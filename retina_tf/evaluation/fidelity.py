"""How near an image is to its reference."""

import cv2
import numpy as np

SSIM_REACH = 5
C1, C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def rms_error(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """NaN for an empty region."""
    if region is not None:
        reference, image = reference[region], image[region]
    return float(np.sqrt(_mean(np.square(image - reference, dtype=np.float32))))


def psnr(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """In dB, for a peak of 255; at most 100, so that a perfect image can be averaged."""
    return float(20 * np.log10(255 / np.maximum(rms_error(reference, image, region), 255e-5)))


def ssim(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """With the Gaussian window and constants of Wang et al. 2004, averaged over channels.

    It agrees with scikit-image's, whose filter would take most of an evaluation's time.
    """

    def local_mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (2 * SSIM_REACH + 1,) * 2, 1.5)

    x, y = np.asarray(reference, np.float32), np.asarray(image, np.float32)
    x_mean, y_mean = local_mean(x), local_mean(y)
    product, squares = 2 * x_mean * y_mean, x_mean**2 + y_mean**2
    local = (product + C1) / (squares + C1)
    local *= (2 * local_mean(x * y) - product + C2) / (local_mean(x**2 + y**2) - squares + C2)
    inner = np.s_[SSIM_REACH:-SSIM_REACH, SSIM_REACH:-SSIM_REACH]
    return _mean(local[inner] if region is None else local[inner][region[inner]])


def _mean(values: np.ndarray) -> float:
    return float(values.mean(dtype=np.float64)) if values.size else np.nan
