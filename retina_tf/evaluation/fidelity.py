"""How near an image is to its reference."""

import numpy as np
from skimage.metrics import structural_similarity

SSIM_REACH = 5


def rms_error(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """NaN for an empty region."""
    errors = np.atleast_3d(np.square(image - reference, dtype=np.float32))
    where = True if region is None else region[..., None]
    return float(np.sqrt(errors.mean(dtype=np.float64, where=where))) if np.any(where) else np.nan


def psnr(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """In dB, for a peak of 255; at most 100, so that a perfect image can be averaged."""
    return float(20 * np.log10(255 / np.maximum(rms_error(reference, image, region), 255e-5)))


def ssim(reference: np.ndarray, image: np.ndarray, region: np.ndarray | None = None) -> float:
    """With the Gaussian window and constants of Wang et al. 2004, averaged over channels."""
    _, local = structural_similarity(
        np.atleast_3d(reference),
        np.atleast_3d(image),
        data_range=255,
        channel_axis=2,
        gaussian_weights=True,
        use_sample_covariance=False,
        full=True,
    )
    inner = np.s_[SSIM_REACH:-SSIM_REACH, SSIM_REACH:-SSIM_REACH]
    where = True if region is None else region[inner][..., None]
    return float(local[inner].mean(dtype=np.float64, where=where)) if np.any(where) else np.nan
