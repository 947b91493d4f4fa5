"""Signed, 32-bit and unbounded float samples, which no method takes as they are."""

from collections.abc import Callable

import numpy as np

from retina_tf.images.picture import Frame, Unusable


def through(method: Callable[..., np.ndarray], frame: Frame) -> np.ndarray:
    """What a method makes of a frame's pixels, in their own type and within their bits."""
    samples, back = to_unit_range(frame.pixels)
    result = back(method(samples, bits=frame.bits if samples.dtype == np.uint16 else None))
    return result.clip(*frame.limits, out=result) if frame.bits else result


def to_unit_range(pixels: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Samples of a type that methods take, and the function that maps such samples back."""
    kind = pixels.dtype
    if kind in (np.uint8, np.uint16):
        return pixels, lambda result: result
    low, high = pixels.min().item(), pixels.max().item()
    if not np.isfinite([low, high]).all():
        raise Unusable("some samples are not finite numbers")
    if kind.kind == "f" and low >= 0 and high <= 1:
        return pixels, lambda result: result
    if kind in (np.int8, np.int16):  # shifted to start at zero; the subtraction wraps harmlessly
        room = np.iinfo(kind).max - low
        shifted = (pixels - low).view(f"u{kind.itemsize}")
        return shifted, lambda result: np.minimum(result, room, out=result).view(kind) + low
    span = (high - low) or 1

    def back(result: np.ndarray) -> np.ndarray:
        values = result.astype(np.float64) * span + low
        return (values if kind.kind == "f" else np.rint(values)).astype(kind)

    return ((pixels.astype(np.float64) - low) / span).astype(np.float32), back
