"""A photograph with its vessel mask, and its field of view."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.images.files import read_pixels

MOST_LABELS = 15


@dataclass(frozen=True)
class Photograph:
    path: Path
    mask: Path | None = None

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        """RGB pixels, and the vessels as booleans if there is a mask."""
        image = pixels.to_rgb(read_pixels(self.path))
        return image, None if self.mask is None else self.read_mask(self.mask, image.shape)

    def read_mask(self, path: Path, shape: tuple[int, ...]) -> np.ndarray:
        """True above half of the mask's brightest, or at any label such as 1, 2 or 3."""
        mask = _brightest(read_pixels(path))
        if mask.shape != shape[:2]:
            raise InputError(f"{path}: the mask is not the size of {self.path.name}")
        is_labels = mask.dtype.kind == "u" and mask.max() <= MOST_LABELS
        marked = mask > (0 if is_labels else mask.max() / 2)
        return ~marked if marked.mean() > 0.75 else marked  # black on white


def field_of_view(image: np.ndarray) -> np.ndarray:
    """True inside the lit disc, with its shaded parts but without lettering beside it.

    A picture that has no dark surround is true all over.
    """
    brightness = cv2.blur(pixels.to_float(_brightest(image)), (5, 5))
    lit = brightness >= 0.12 * np.percentile(brightness[::4, ::4], 90)
    outlines, _ = cv2.findContours(lit.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas, field = [*map(cv2.contourArea, outlines)], np.zeros(lit.shape, np.uint8)
    least = max(areas) / 10
    for outline in (
        outline for outline, area in zip(outlines, areas, strict=True) if area >= least
    ):
        cv2.fillConvexPoly(field, cv2.convexHull(outline), 1)
    return field > 0


def _brightest(image: np.ndarray) -> np.ndarray:
    """Of R, G and B. `max` along the last axis takes twenty times as long."""
    red, green, blue = np.moveaxis(pixels.to_rgb(image), 2, 0)
    return np.maximum(np.maximum(red, green), blue)
