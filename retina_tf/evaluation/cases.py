"""What a study says of one photograph or eye, with crops of where a model does worst."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from retina_tf.evaluation.fidelity import green, levels
from retina_tf.evaluation.results import Lesion, Scores

ZOOMED, SLIDER = 64, 384  # sides of the crops
WORST_CASES = 3  # that a report shows for each model and condition
WORST_LESIONS = 12


@dataclass(frozen=True)
class Case:
    title: str
    score: float  # the lowest is the worst
    zoomed: dict[str, np.ndarray]  # 8-bit crops, by their captions
    slider: tuple[np.ndarray, np.ndarray]  # bicubic's and the model's


@dataclass(frozen=True)
class Finding:
    condition: str
    model: str
    scores: Scores
    cases: list[Case] = field(default_factory=list)
    lesions: list[Lesion] = field(default_factory=list)


def furthest_behind(
    title: str, gain: float, images: dict[str, np.ndarray], region: np.ndarray | None = None
) -> Case:
    """`images` are a reference, bicubic's and the model's. The slider shows their middle."""
    reference, bicubic, output = images.values()
    wanted = green(reference)
    behind = np.square(green(output) - wanted)
    behind -= np.square(green(bicubic) - wanted)
    behind = cv2.blur(behind if region is None else behind * region, (ZOOMED // 2,) * 2)
    behind = behind if region is None else np.where(region, behind, -np.inf)
    worst = np.array(np.unravel_index(behind.argmax(), behind.shape))
    middle = np.array(behind.shape) // 2
    zoomed = {name: around(image, worst, ZOOMED) for name, image in images.items()}
    slider = around(bicubic, middle, SLIDER), around(output, middle, SLIDER)
    return Case(f"{title}: {gain:+.2f} dB", gain, zoomed, slider)


def around(image: np.ndarray, centre: np.ndarray, side: int) -> np.ndarray:
    """A square in 8 bits, moved to lie within the image."""
    top, left = np.maximum(np.minimum(centre - side // 2, np.subtract(image.shape[:2], side)), 0)
    square = levels(image[top : top + side, left : left + side])
    return np.rint(square.clip(0, 255)).astype(np.uint8)
