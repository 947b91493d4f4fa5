"""The pictures in which a window of an output is judged, beside the same window by bicubic."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from retina_tf.images.picture import Frame
from retina_tf.images.ranges import to_unit_range
from retina_tf.reports.levels import Levels, as_bytes, field_of, green_of, resized, spread
from retina_tf.upscaling.methods import upscale

Window = tuple[slice, slice]  # of an output's rows and columns
SHADING = 16  # of a photograph's pixels: the stretched view leaves out what is broader
GAINS = 2, 12  # the least and most that it multiplies contrast by
OVERVIEW_SIDE = 200


@dataclass(frozen=True)
class Pair:
    """One frame before and after, both with zero as black."""

    photograph: Frame
    output: np.ndarray
    scale: float


@dataclass(frozen=True)
class Sheet:
    """8-bit pictures of one size. An 8-bit output's pixels are in `ours` as they are."""

    bicubic: np.ndarray
    ours: np.ndarray
    bicubic_stretched: np.ndarray
    ours_stretched: np.ndarray
    removed: np.ndarray  # bicubic less ours, in green, about mid-grey
    gain: int  # of the last three


def window_around(y: float, x: float, side: int, shape: tuple[int, ...]) -> Window:
    """Moved to lie within the picture, and no larger than it."""
    top, left = (
        max(min(round(centre - side / 2), length - side), 0)
        for centre, length in zip((y, x), shape, strict=False)
    )
    return slice(top, min(top + side, shape[0])), slice(left, min(left + side, shape[1]))


def sheets_of(pair: Pair, windows: Sequence[Window]) -> list[Sheet]:
    levels, frame = Levels.of(pair.photograph), pair.photograph
    samples, back = to_unit_range(frame.pixels)
    bits = frame.bits if samples.dtype == np.uint16 else None
    bicubic = upscale(samples, pair.scale, "bicubic", bits=bits)
    field = spread(field_of(frame.pixels, levels), bicubic.shape)
    return [
        _sheet(back(bicubic[window].copy()), pair.output[window], field[window], levels, pair.scale)
        for window in windows
    ]


def overview(photograph: Frame) -> np.ndarray:
    """Small, and black outside the field, where cameras write patients' names."""
    samples, levels = photograph.pixels, Levels.of(photograph)
    shape = _fitted(samples.shape, OVERVIEW_SIDE)
    step = max(max(samples.shape[:2]) // (2 * OVERVIEW_SIDE), 1)
    small = resized(levels.shown(samples[::step, ::step]), shape)
    small[spread(field_of(samples, levels), shape) == 0] = 0
    return small


def _sheet(
    bicubic: np.ndarray, ours: np.ndarray, field: np.ndarray, levels: Levels, scale: float
) -> Sheet:
    """Both lose the same shading and get the same gain, so that they differ only as they did."""
    before, after = levels(green_of(bicubic)), levels(green_of(ours))
    shading = _shading(before, field, SHADING * scale)
    detail = before - shading
    sample = np.abs(detail[::3, ::3][field[::3, ::3] > 0])
    gain = int(np.clip(110 / (np.percentile(sample, 98) + 1e-6 if sample.size else 1), *GAINS))
    stretched = (as_bytes(128 + gain * plane) for plane in (detail, after - shading))
    removed = as_bytes(128 + gain * (before - after))
    return Sheet(levels.shown(bicubic), levels.shown(ours), *stretched, removed, gain)  # type: ignore[call-arg]


def _shading(plane: np.ndarray, field: np.ndarray, sigma: float) -> np.ndarray:
    """A blur in which the black surround takes no part."""
    shape = tuple(max(round(4 * side / sigma), 1) for side in plane.shape)
    weight = field.astype(np.float32) + 1e-4
    total, area = (cv2.GaussianBlur(resized(p, shape), (0, 0), 4) for p in (plane * weight, weight))
    return cv2.resize(total / area, plane.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _fitted(shape: tuple[int, ...], side: int) -> tuple[int, ...]:
    return tuple(max(round(length * side / max(shape[:2])), 1) for length in shape[:2])
