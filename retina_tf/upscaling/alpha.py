"""Keep the colour that lies under transparent pixels out of the visible ones."""

import numpy as np


def without_hidden_colour(image: np.ndarray) -> np.ndarray:
    """Each transparent pixel takes the nearest visible colour. Without alpha, nothing changes."""
    if image.shape[2:] not in ((2,), (4,)):
        return image
    hidden = image[..., -1] < image[..., -1].max() / 100
    if not hidden.any():
        return image
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True)
    filled = image[tuple(nearest)]
    filled[..., -1] = image[..., -1]
    return filled
