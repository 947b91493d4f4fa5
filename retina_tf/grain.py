"""Give back the grain that a network removed, and keep the sharpness that it added."""

import numpy as np

from retina_tf import pixels


def restore_grain(image: np.ndarray, enlarged: np.ndarray, share: float) -> np.ndarray:
    """Float32, not yet clipped. What `enlarged` lacks when it is reduced again is what was removed.

    Blending with bicubic would give the grain back too, but the blur with it.
    """
    enlarged = pixels.to_float(enlarged)
    removed = pixels.to_float(image) - pixels.resample(enlarged, image.shape[:2])
    return enlarged + pixels.resample(share * removed, enlarged.shape[:2])
