"""Any samples as the 0-255 levels in which pictures are compared and shown."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.datasets.photographs import field_of_view
from retina_tf.images.picture import Frame

FIELD_SIDE = 400  # about as many pixels a side, for finding the camera's field


@dataclass(frozen=True)
class Levels:
    """A photograph's own scale of brightness, which its output shares. 8 bits stay as they are."""

    black: float
    gain: float

    @classmethod
    def of(cls, frame: Frame) -> "Levels":
        samples = colour_of(frame.pixels)
        if samples.dtype not in (np.uint8, np.uint16):
            low, high = samples.min().item(), samples.max().item()
            if samples.dtype.kind != "f" or low < 0 or high > 1:
                return cls(low, 255 / ((high - low) or 1))
        gain = max(pixels.dim_gain(samples, frame.bits), pixels.dim_gain(samples))
        return cls(0, 255 * gain / pixels.white(samples.dtype))

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        shifted = np.subtract(samples, self.black, dtype=np.float64) if self.black else samples
        return np.multiply(shifted, self.gain, dtype=np.float32)

    def shown(self, samples: np.ndarray) -> np.ndarray:
        """8-bit grey or RGB, with what is transparent as black."""
        levels = self(colour_of(samples))
        if (opacity := opacity_of(samples)) is not None:
            levels *= opacity[..., None]
        return as_bytes(levels if levels.shape[2] == 3 else levels[..., 0])


def colour_of(samples: np.ndarray) -> np.ndarray:
    planes = np.atleast_3d(samples)
    return planes[..., : 3 if planes.shape[2] >= 3 else 1]


def green_of(samples: np.ndarray) -> np.ndarray:
    """Or the grey. Blood has its best contrast there."""
    colour = colour_of(samples)
    return colour[..., colour.shape[2] // 2]


def opacity_of(samples: np.ndarray) -> np.ndarray | None:
    has_alpha = np.atleast_3d(samples).shape[2] in (2, 4)
    return pixels.to_float(samples[..., -1]).clip(0, 1) if has_alpha else None


def as_bytes(levels: np.ndarray) -> np.ndarray:
    return np.rint(levels.clip(0, 255)).astype(np.uint8)


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """By area, with pixel centres aligned."""
    return cv2.resize(plane, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)


def field_of(samples: np.ndarray, levels: Levels) -> np.ndarray:
    """A small 0-1 mask of the camera's field: without the surround, or the lettering in it."""
    small = samples[:: field_step(samples), :: field_step(samples)]
    field = field_of_view(levels.shown(small)).astype(np.uint8)
    if (opacity := opacity_of(small)) is not None:
        field[opacity <= opacity.max() / 2] = 0
    solid = cv2.morphologyEx(field, cv2.MORPH_OPEN, np.ones((15, 15), np.uint8))
    _, regions, measures, _ = cv2.connectedComponentsWithStats(solid)
    areas = measures[:, cv2.CC_STAT_AREA] * (np.arange(len(measures)) > 0)
    return (areas > areas.max() / 8)[regions].astype(np.uint8)  # a stereo pair has two


def field_step(samples: np.ndarray) -> int:
    """How many pixels each one of the field's mask stands for, along a side."""
    return max(round(math.sqrt(samples.shape[0] * samples.shape[1]) / FIELD_SIDE), 1)


def spread(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST)
