"""Crops that show where a model does worst."""

from dataclasses import dataclass

import cv2
import numpy as np

ZOOMED, SLIDER = 64, 384  # sides of the crops


@dataclass(frozen=True)
class Case:
    image: str
    condition: str
    model: str
    gain: float
    zoomed: dict[str, np.ndarray]  # reference, bicubic and the model, where it is furthest behind
    slider: tuple[np.ndarray, np.ndarray]  # bicubic and the model, in the middle


def crops(
    reference: np.ndarray, bicubic: np.ndarray, output: np.ndarray, region: np.ndarray | None
) -> tuple[dict[str, np.ndarray], tuple[np.ndarray, np.ndarray]]:
    behind = (np.square(output - reference) - np.square(bicubic - reference)).mean(axis=2)
    behind = cv2.blur(behind if region is None else behind * region, (ZOOMED // 2,) * 2)
    behind = behind if region is None else np.where(region, behind, -np.inf)
    worst = np.unravel_index(behind.argmax(), behind.shape)
    middle = np.array(behind.shape) // 2
    images = {"reference": reference, "bicubic": bicubic, "model": output}
    zoomed = {name: _around(image, np.array(worst), ZOOMED) for name, image in images.items()}
    return zoomed, (_around(bicubic, middle, SLIDER), _around(output, middle, SLIDER))


def _around(image: np.ndarray, centre: np.ndarray, side: int) -> np.ndarray:
    top, left = np.maximum(np.minimum(centre - side // 2, np.subtract(image.shape[:2], side)), 0)
    return np.rint(image[top : top + side, left : left + side]).astype(np.uint8)
