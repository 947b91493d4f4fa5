"""The pictures in which a window of an output is judged, beside the same window by bicubic."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from retina_tf.images.picture import Frame
from retina_tf.images.ranges import through
from retina_tf.reports.levels import Levels, as_bytes, field_of, green_of, resized, spread
from retina_tf.upscaling.methods import get_method

Window = tuple[slice, slice]  # of an output's rows and columns
SHADING = 16  # of a photograph's pixels, at least: the stretched view leaves out what is broader
GAINS = 4, 10  # the least and most that it multiplies contrast by
REMOVED_GAIN = 10  # the same everywhere, so that places can be compared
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
    gain: int  # of the stretched two


def window_around(y: float, x: float, side: int, shape: tuple[int, ...]) -> Window:
    """Moved to lie within the picture, and no larger than it."""
    top, left = (
        max(min(round(centre - side / 2), length - side), 0)
        for centre, length in zip((y, x), shape, strict=False)
    )
    return slice(top, min(top + side, shape[0])), slice(left, min(left + side, shape[1]))


def enlarged(frame: Frame, scale: float, model: str) -> np.ndarray:
    return through(get_method(model, scale), frame)


def sheets_of(pair: Pair, windows: Sequence[Window]) -> list[Sheet]:
    frame, levels = pair.photograph, Levels.of(pair.photograph)
    bicubic, field = enlarged(frame, pair.scale, "bicubic"), field_of(frame.pixels, levels)
    shading = _shading(levels(green_of(frame.pixels)), field)
    sheets = []
    for window in windows:
        light, lit = (_within(plane, window, bicubic.shape) for plane in (shading, field))
        sheets.append(_sheet(bicubic[window], pair.output[window], light, lit > 0, levels))
    return sheets


def overview(photograph: Frame) -> np.ndarray:
    """Small, and black outside the field, where cameras write patients' names."""
    samples, levels = photograph.pixels, Levels.of(photograph)
    shape = _fitted(samples.shape, OVERVIEW_SIDE)
    step = max(max(samples.shape[:2]) // (2 * OVERVIEW_SIDE), 1)
    small = resized(levels.shown(samples[::step, ::step]), shape)
    small[spread(field_of(samples, levels), shape) == 0] = 0
    return small


def _sheet(
    bicubic: np.ndarray, ours: np.ndarray, shading: np.ndarray, lit: np.ndarray, levels: Levels
) -> Sheet:
    """Both lose the same shading and get the same gain, so that they differ only as they did."""
    before, after = (levels(green_of(samples)) - shading for samples in (bicubic, ours))
    sample = np.abs(before[::3, ::3][lit[::3, ::3]])
    gain = int(np.clip(100 / (np.percentile(sample, 93) + 1e-6 if sample.size else 1), *GAINS))
    was, is_now = (as_bytes(128 + gain * plane) for plane in (before, after))
    removed = as_bytes(128 + REMOVED_GAIN * (before - after))
    return Sheet(levels.shown(bicubic), levels.shown(ours), was, is_now, removed, gain)


def _shading(plane: np.ndarray, field: np.ndarray) -> np.ndarray:
    """A small, blurred copy, in which the black surround takes no part."""
    sigma = max(SHADING, min(plane.shape) / 64)
    shape = tuple(max(round(4 * side / sigma), 1) for side in plane.shape)
    weight = spread(field, plane.shape).astype(np.float32)
    total, area = (cv2.GaussianBlur(resized(p, shape), (0, 0), 4) for p in (plane * weight, weight))
    usual = total.sum() / (area.sum() + 1e-6)
    return (total + 1e-3 * usual) / (area + 1e-3)


def _within(plane: np.ndarray, window: Window, shape: tuple[int, ...]) -> np.ndarray:
    """A window of a small plane, as if that were enlarged to `shape`."""
    (rows, columns), (down, across) = window, np.divide(plane.shape, shape[:2])
    left, top = (columns.start + 0.5) * across - 0.5, (rows.start + 0.5) * down - 0.5
    return cv2.warpAffine(
        plane,
        np.array([[across, 0, left], [0, down, top]]),
        (columns.stop - columns.start, rows.stop - rows.start),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _fitted(shape: tuple[int, ...], side: int) -> tuple[int, ...]:
    return tuple(max(round(length * side / max(shape[:2])), 1) for length in shape[:2])
