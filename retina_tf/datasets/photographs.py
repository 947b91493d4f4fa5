"""A photograph with its vessel mask, and its field of view."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.images.files import read_pixels


@dataclass(frozen=True)
class Photograph:
    path: Path
    mask: Path | None = None

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        """RGB pixels, and the vessels as booleans if there is a mask."""
        image = pixels.to_rgb(read_pixels(self.path))
        if self.mask is None:
            return image, None
        mask = _brightest(read_pixels(self.mask))
        if mask.shape != image.shape[:2]:
            raise InputError(f"{self.mask}: the mask is not the size of {self.path.name}")
        return image, mask > mask.max() / 2


def field_of_view(image: np.ndarray) -> np.ndarray:
    """True inside the lit disc: everything but the dark surround that touches the frame."""
    brightness = cv2.blur(pixels.to_float(_brightest(image)), (5, 5))
    dark = brightness < 0.12 * np.percentile(brightness[::4, ::4], 90)
    _, regions = cv2.connectedComponents(np.pad(dark, 1, constant_values=True).astype(np.uint8))
    return regions[1:-1, 1:-1] != regions[0, 0]


def _brightest(image: np.ndarray) -> np.ndarray:
    """Of R, G and B. `max` along the last axis takes twenty times as long."""
    red, green, blue = np.moveaxis(pixels.to_rgb(image), 2, 0)
    return np.maximum(np.maximum(red, green), blue)
