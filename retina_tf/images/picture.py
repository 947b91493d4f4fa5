"""What a file holds: pixels plus the metadata that outlives upscaling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pydicom import Dataset

MM_PER_INCH = 25.4
RESOLUTION_UNITS = {2: MM_PER_INCH, 3: 10.0}  # mm in each unit of EXIF and TIFF
# A reader calls this with the pixel count that the header declares, before it decodes any.
Admit = Callable[[int], None]


class Unusable(ValueError):
    """Why a file cannot be read or written. The caller adds its name."""


class NotAnImage(Unusable):
    """The file is something else, rather than a damaged image."""


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray  # upright; HxW, or HxWxC: grey and alpha, RGB, or RGB and alpha
    icc: bytes | None = None
    spacing: tuple[float, float] | None = None  # mm between rows, then between columns


@dataclass(frozen=True)
class Picture:
    format: str
    frames: list[Frame]
    header: "Dataset | None" = None  # DICOM's, without the pixels
    delay: int | None = None  # ms between an animation's frames


def upright(frame: Frame, orientation: int | None) -> Frame:
    """Apply an EXIF or TIFF orientation."""
    pixels, spacing = frame.pixels, frame.spacing
    if orientation in (5, 6, 7, 8):
        pixels, spacing = pixels.swapaxes(0, 1), spacing and (spacing[1], spacing[0])
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return Frame(np.ascontiguousarray(pixels), frame.icc, spacing)


def spacing_of(
    x: float | None, y: float | None, unit_mm: float | None
) -> tuple[float, float] | None:
    """From pixels per unit; None unless all three are stated."""
    return (unit_mm / y, unit_mm / x) if unit_mm and x and y and x > 0 and y > 0 else None


def per_unit(spacing: tuple[float, float], unit_mm: float) -> tuple[float, float]:
    """Pixels per unit, across and down."""
    return unit_mm / spacing[1], unit_mm / spacing[0]
