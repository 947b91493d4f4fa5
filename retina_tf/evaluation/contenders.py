"""The upscalers that are compared: models, and folders of another tool's outputs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf.core import pixels
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.images.files import read_pixels, write_picture
from retina_tf.images.picture import Frame, Picture
from retina_tf.upscaling.methods import Method, get_method


@dataclass(frozen=True)
class Given:
    """An input, and the name under which another tool gets it."""

    name: Path
    samples: np.ndarray  # HxWxC, uint8 or uint16


Contenders = dict[str, Callable[[Given], np.ndarray]]  # bicubic comes first


def open_models(models: Sequence[Any], scale: int, denoise: float) -> dict[str, Method]:
    methods: dict[str, Method] = {}
    for model in dict.fromkeys(("bicubic", *models)):
        method = get_method(model, scale, denoise)
        name = str(model) if isinstance(model, str | os.PathLike) else model.name
        name += f" {len(methods)}" * (name in methods)  # two Keras models can share a name
        methods[name] = method
    return methods


def line_up(
    methods: dict[str, Method], folders: Sequence[Path], scale: int, save_to: Path | None
) -> Contenders:
    def run(name: str, given: Given) -> np.ndarray:
        if save_to and name == "bicubic":  # which is given every input
            _save(save_to / given.name, given.samples)
        return methods[name](given.samples, bits=16)  # as bright as they are meant to be

    models: Contenders = {name: partial(run, name) for name in methods}
    return models | {f"{folder}/": partial(_read, folder, scale) for folder in folders}


def as_samples(image: np.ndarray, grey: bool = False) -> np.ndarray:
    """An RGB photograph in 8 or 16 bits that fill their range; in one channel if it is `grey`."""
    if image.dtype == np.uint8 and not grey:
        return image
    unit = pixels.to_float(image)
    unit *= pixels.dim_gain(image)
    dtype = np.uint8 if image.dtype == np.uint8 else np.uint16
    return pixels.from_float(unit @ pixels.LUMA[:, None] if grey else unit, dtype)


def _read(folder: Path, scale: int, given: Given) -> np.ndarray:
    path, size = folder / given.name, pixels.scaled_size(given.samples.shape, scale)
    if not path.is_file():
        raise InputError(f"{path}: missing; upscale all that --save-inputs wrote, by name")
    output = pixels.to_rgb(read_pixels(path))
    if output.shape[:2] != size:
        raise InputError(f"{path}: should be {size[1]}×{size[0]} pixels")
    if given.samples.shape[2] == 1:
        return pixels.from_float(pixels.to_float(output) @ pixels.LUMA[:, None], np.uint16)
    return pixels.from_float(output, np.uint16) if output.dtype.kind == "f" else output


def _save(path: Path, samples: np.ndarray) -> None:
    samples = samples[..., 0] if samples.shape[2] == 1 else samples
    if path.exists() and not np.array_equal(read_pixels(path), samples):
        raise InputError(f"{path}: holds another image; choose an empty folder for the inputs")
    with replacing(path) as partial, partial.open("wb") as file:
        picture = Picture("png", [Frame(samples)])
        write_picture(file, picture, "png", "An input of retina-tf evaluate")
