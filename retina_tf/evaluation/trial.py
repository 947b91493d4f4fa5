"""One photograph, prepared as a reference, with the inputs that are made from it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.datasets import Photograph, field_of_view
from retina_tf.evaluation import METRICS, lesions
from retina_tf.evaluation.conditions import CONDITIONS
from retina_tf.evaluation.scoring import Reference

SMALLEST = 16
RIM = 6  # pixels left out of the field of view: its edge is the camera's, not the eye's


@dataclass(frozen=True)
class Protocol:
    scale: int = 2
    conditions: tuple[str, ...] = ("clean", "noisy")
    metrics: tuple[str, ...] = METRICS
    grey: bool = False  # score BT.601 luma, stored at the photograph's depth
    field_of_view: bool = False


class Trial:
    def __init__(self, photograph: Photograph, name: str, protocol: Protocol) -> None:
        self.name, self.protocol = name, protocol
        image, mask = photograph.read()
        if min(image.shape[:2]) < SMALLEST:
            raise InputError(f"{photograph.path}: under {SMALLEST} pixels, too small to score")
        height, width = (side - side % protocol.scale for side in image.shape[:2])
        image, mask = image[:height, :width], None if mask is None else mask[:height, :width]
        self._dtype = np.uint8 if image.dtype == np.uint8 else np.uint16
        unit = pixels.to_float(image) * pixels.dim_gain(image)
        if protocol.grey or (image == image[..., :1]).all():
            unit = unit @ pixels.LUMA[:, None]
        levels = to_levels(pixels.from_float(unit, self._dtype))
        field = cv2.erode(field_of_view(image).astype(np.uint8), np.ones((2 * RIM + 1,) * 2)) > 0
        region = field if protocol.field_of_view else None
        self.reference = Reference(levels, region, mask, protocol.metrics)
        self._seed = zlib.crc32(name.encode(errors="replace"))
        self.marks = None
        if "lesions" in protocol.metrics:
            self.marks = lesions.scatter_marks(field, np.random.default_rng(self._seed))

    def inputs(self, condition: str) -> Iterator[tuple[Path, np.ndarray]]:
        """The input, then the same with marks planted, each with its file name for other tools."""
        images = {"plain": self.reference.image}
        if self.marks:
            images["planted"] = self.marks.plant(self.reference.image)
        for kind, image in images.items():
            rng = np.random.default_rng(self._seed)
            low = CONDITIONS[condition](image, self.protocol.scale, rng) / 255
            yield Path(condition, kind, f"{self.name}.png"), pixels.from_float(low, self._dtype)


def to_levels(image: np.ndarray) -> np.ndarray:
    return np.multiply(image, 255 / pixels.white(image.dtype), dtype=np.float32)
