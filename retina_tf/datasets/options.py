"""Check the arguments that `train` and `evaluate` share."""

import os
from pathlib import Path
from typing import Any

from retina_tf.core.errors import InputError
from retina_tf.upscaling.checks import check_number, check_type

Place = str | os.PathLike[str]
Range = tuple[float, float]


def as_path(name: str, value: Any) -> Path:
    check_type(str | os.PathLike, "a path", **{name: value})
    return Path(value)


def existing(name: str, value: Any) -> Path:
    if not (path := as_path(name, value)).exists():
        raise InputError(f"{path}: no such file or folder")
    return path


def as_range(name: str, value: Any, least: int, most: int) -> Range | None:
    """From a low and a high bound, or from one number."""
    if value is None:
        return None
    bounds = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(bounds) != 2:
        raise InputError(f"{name} {value!r}: must be a low and a high number")
    for bound in bounds:
        check_number(name, bound, least, most)
    if bounds[0] > bounds[1]:
        raise InputError(f"{name} {bounds[0]:g} {bounds[1]:g}: give the lower number first")
    return bounds


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} {value}: not one of {', '.join(choices)}")
