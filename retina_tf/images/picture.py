"""What a file holds: pixels plus the metadata that outlives upscaling."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

MM_PER_INCH = 25.4
RESOLUTION_UNITS = {2: MM_PER_INCH, 3: 10.0}  # mm in each unit of EXIF and TIFF
# A reader calls this with the pixel count that the header declares, before it decodes any.
Admit = Callable[[int], None]


class Unusable(ValueError):
    """Why a file cannot be read or written. The caller adds its name."""


class NotAnImage(Unusable):
    """The file is something else, rather than a damaged image."""


class Damaged(Unusable):
    """A part of the file is missing or wrong, so no program could read it all."""


def truncated(format: str) -> Damaged:
    return Damaged(f"the {format.upper()} file is truncated")


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray  # upright; HxW, or HxWxC: grey and alpha, RGB, or RGB and alpha
    icc: bytes | None = None
    spacing: tuple[float, float] | None = None  # mm between rows, then between columns
    is_calibrated: bool = False  # the spacing is from a field that never means a print's size
    bits: int | None = None  # in use, if the file states fewer than the sample type has
    is_inverted: bool = False  # the lowest value is white
    extra: np.ndarray | None = None  # HxWxN: channels that are neither colour nor alpha
    duration: float | None = None  # ms for which an animation shows it

    @property
    def has_measured_spacing(self) -> bool:
        if self.spacing is None:
            return False
        return self.is_calibrated or not all(map(_is_print_setting, per_unit(self.spacing)))

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and highest value that integer samples may have."""
        levels = 2 ** (self.bits or 8 * self.pixels.itemsize)
        low = -levels // 2 if self.pixels.dtype.kind == "i" else 0
        return low, low + levels - 1


@dataclass(frozen=True)
class Source:
    """A file that a fused picture was made from."""

    header: Any  # as its Picture has it
    frames: list[int]  # those that were used, counted from 1


@dataclass(frozen=True)
class Picture:
    format: str
    frames: list[Frame]
    header: Any = None  # what else the file states, for the writer of the same format
    plays: int = 0  # of an animation; 0 is for ever
    may_show_an_eye: bool = True
    subject: tuple[tuple[str, str], ...] = ()  # what it states of whose eye, which, and when
    sources: tuple[Source, ...] = ()  # if it is a fusion. `header` is then the reference's


@dataclass(frozen=True)
class Note:
    """How a picture was made."""

    text: str  # goes, as plain bytes, where the format keeps a description
    derivation: str = ""  # the same for all pictures made in the same way


def upright(frame: Frame, orientation: int | None) -> Frame:
    """Apply an EXIF or TIFF orientation."""
    is_swapped, spacing = orientation in (5, 6, 7, 8), frame.spacing
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1

    def turn(pixels: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(pixels.swapaxes(0, int(is_swapped))[::down, ::across])

    return replace(
        frame,
        pixels=turn(frame.pixels),
        extra=None if frame.extra is None else turn(frame.extra),
        spacing=(spacing[1], spacing[0]) if spacing and is_swapped else spacing,
    )


def bits_in_use(pixels: np.ndarray, stated: int | None) -> int | None:
    """`stated`, if that is fewer than unsigned 16-bit samples have and they all fit in it."""
    fits = stated and stated < 16 and pixels.dtype == np.uint16 and pixels.max() < 2**stated
    return stated if fits else None


def spacing_of(x: Any, y: Any, unit_mm: float | None) -> tuple[float, float] | None:
    """From pixels per unit; None unless all three are stated."""
    try:
        spacing = (unit_mm or 0) / float(y), (unit_mm or 0) / float(x)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return spacing if all(0 < side < math.inf for side in spacing) else None


def per_unit(spacing: tuple[float, float], unit_mm: float = MM_PER_INCH) -> tuple[float, float]:
    """Pixels per unit, across and down."""
    return unit_mm / spacing[1], unit_mm / spacing[0]


def _is_print_setting(dpi: float) -> bool:
    """Cameras and editors state a whole number, whatever the picture shows."""
    is_whole = abs(dpi - round(dpi)) < 0.05 and round(dpi) <= 1200
    is_metric = round(dpi) % 127 == 0  # as 254 is: 0.1 mm
    in_whole_dots_per_cm = round(dpi / 2.54, 2) in (28, 29, 37, 38, 59, 118)
    return (is_whole and not is_metric) or in_whole_dots_per_cm
