"""Refuse the arguments that cannot be used, each in one line."""

import numbers
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf.core.errors import InputError


def check_number(name: str, value: Any, low: int, high: int, kind: type = numbers.Real) -> None:
    if not isinstance(value, kind) or isinstance(value, bool):
        words = "a whole number" if kind is numbers.Integral else "a number"
        raise InputError(f"{name} {value!r}: must be {words} from {low} to {high}")
    if not low <= value <= high:  # type: ignore[operator]
        raise InputError(f"{name} {value:g}: must be from {low} to {high}")


def check_bits(bits: Any) -> None:
    if bits is not None:
        check_number("bits", bits, 1, 16, numbers.Integral)


def check_type(kind: Any, words: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, kind):
            raise InputError(f"{name}: must be {words}, not {type(value).__name__}")


def checked_image(image: Any) -> np.ndarray:
    if isinstance(image, str | Path):
        raise InputError(f"{image}: not an array; for files, use retina_tf.batch.upscale_files")
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV"):
        raise InputError(f"a Pillow image of mode {image.mode} is not RGB or grey; convert it")
    try:
        image = np.asarray(image)
    except ValueError as error:
        raise InputError(f"a {type(image).__name__} of uneven rows is not an image") from error
    if image.ndim not in (2, 3) or image.size == 0 or np.atleast_3d(image).shape[2] > 4:
        raise InputError(
            f"an image of shape {image.shape} is not HxW, or HxWxC with 1 to 4 channels"
        )
    if image.dtype.kind == "f":
        low, high = image.min(), image.max()
        if not -0.25 <= low <= high <= 1.25:  # an earlier filter's overshoot is only clipped
            raise InputError(f"float samples must be in 0-1, but run from {low:g} to {high:g}")
    elif image.dtype.kind != "u" or image.itemsize > 2:
        raise InputError(f"samples of type {image.dtype} are not uint8, uint16 or float")
    return image
