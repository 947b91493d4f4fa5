"""Turn a model, however it is given, into something that upscales arrays."""

import functools
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.core.limit import at_most
from retina_tf.core.resampling import Layer, compose
from retina_tf.models import MODELS, check_model_file
from retina_tf.runtime import Runner
from retina_tf.runtime.runner import check_device
from retina_tf.upscaling.alpha import without_hidden_colour
from retina_tf.upscaling.checks import check_bits, check_number, checked_image
from retina_tf.upscaling.networks import open_network
from retina_tf.upscaling.wls import magnify_image

LARGEST_SCALE = 16
UNTRAINED_SINCE = "0.3.0"  # raise it when what `wls` or `bicubic` computes is changed
Enlarge = Callable[[np.ndarray, float, float], np.ndarray]  # grey or RGB HxWxC, factor, dim gain


def upscale(
    image: np.ndarray,
    scale: float | None = None,
    model: Any = "fundus",
    *,
    denoise: float = 1.0,
    bits: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> np.ndarray:
    """Enlarge a photograph, and remove its noise.

    Args:
        image: HxW or HxWxC, grey or RGB, with or without alpha; uint8, uint16, or float in 0-1.
        scale: Any factor from 1, which only denoises, to 16. The default is 2, or a model's own.
        model: A name from `retina-tf models`, a `.keras` or `.tflite` file, or a Keras model.
        denoise: From 0, which leaves the grain as bicubic does, to 1, all that a network removes.
        bits: How many of a uint16 sample's bits are in use. It is measured if it is not given.
        threads: The most to use. The default is one for each core.
        device: "cpu" or "gpu", where a network runs.

    Returns:
        A new array, with the same sample type and channels.

    Raises:
        InputError: If an argument cannot be used.
    """
    with at_most(threads):
        return get_method(model, scale, denoise, device)(image, bits)


@dataclass(frozen=True)
class Method:
    name: str  # a model file's name lacks its folder; `denoise` follows unless it is 1
    scale: float
    checksum: str  # SHA-256 of the weights and that ending, or of the name and version
    enlarge: Enlarge

    def __call__(self, image: np.ndarray, bits: int | None = None) -> np.ndarray:
        """`bits` is how many of a 16-bit sample's bits are in use, where that is known."""
        image = without_hidden_colour(checked_image(image))
        check_bits(bits)
        planes = np.atleast_3d(image)
        colours = 3 if planes.shape[2] >= 3 else 1
        colour, alpha = planes[..., :colours], planes[..., colours:]
        gain = pixels.dim_gain(colour, bits)
        output = self.enlarge(colour, self.scale, 1) if gain == 1 else self._dim(colour, gain)
        if alpha.size:
            output = np.dstack([output, _by_bicubic(alpha, self.scale)])
        return output.reshape(output.shape[:2] + image.shape[2:])

    def _dim(self, image: np.ndarray, gain: float) -> np.ndarray:
        """Within the data's own white. What lies above that, such as a label, is enlarged apart."""
        white = image.dtype.type(pixels.white(image.dtype) / gain)
        is_above = image > white
        has_label = is_above.any()
        output = self.enlarge(np.minimum(image, white) if has_label else image, self.scale, gain)
        np.minimum(output, white, out=output)
        if has_label:
            near = _by_bicubic(is_above.any(axis=2, keepdims=True) * np.uint8(255), self.scale)
            np.copyto(output, self.enlarge(image, self.scale, 1), where=near > 0)
        return output


def get_method(
    model: Any = "fundus", scale: float | None = None, denoise: float = 1.0, device: str = "cpu"
) -> Method:
    """Networks are cached, so asking again costs little unless their weights have changed."""
    if scale is not None:
        check_number("scale", scale, 1, LARGEST_SCALE)
    check_number("denoise", denoise, 0, 1)
    check_device(device)
    if isinstance(model, str) and model in _UNTRAINED:
        if device != "cpu":
            raise InputError(f"device {device}: runs only networks, and {model} is not one")
        checksum = hashlib.sha256(f"{model} {UNTRAINED_SINCE}".encode()).hexdigest()
        return Method(model, scale or 2, checksum, _UNTRAINED[model])
    if isinstance(model, str | os.PathLike) and model not in MODELS:
        model = Path(model)
        check_model_file(model, (".keras", ".tflite"), MODELS)
    network = open_network(model, scale, device)
    ending = "" if denoise == 1 else f" denoise {denoise:g}"
    checksum = _checksum(network.weights, ending)
    enlarge = functools.partial(_by_network, network.runner_for, denoise)
    return Method(network.name + ending, scale or network.scale, checksum, enlarge)


@functools.lru_cache(8)
def _checksum(weights: bytes, ending: str) -> str:
    """Remembered, since it takes a tenth as long as a thumbnail does."""
    return hashlib.sha256(weights + ending.encode()).hexdigest()


def _by_network(
    runner_for: Callable[[np.dtype], Runner],
    denoise: float,
    image: np.ndarray,
    factor: float,
    gain: float,
) -> np.ndarray:
    """At the network's own scale, then resampled if `factor` is another."""
    # Rounding before the grain is added back, and again after, would cost a fifth of a decibel.
    runner = runner_for(image.dtype if denoise == 1 else np.dtype(np.float32))
    if factor == runner.scale and denoise == 1:
        return runner(image, gain=gain)

    def layers_of(band: np.ndarray) -> list[Layer]:
        if denoise == 1:
            return [Layer(runner(band, gain=gain), runner.scale)]
        given = band if runner.dtype == np.uint8 else pixels.to_float(band)
        enlarged = runner(given, gain=gain).astype(np.float32, copy=False)
        enlarged *= pixels.white(band.dtype) / pixels.white(given.dtype)
        # What the output lacks when it is reduced again is the grain that was removed. Blending
        # with bicubic would give that back too, but the blur with it.
        reduced = compose(enlarged, band.shape, dtype=np.float32, clip=False)
        return [Layer(enlarged, runner.scale), Layer((1 - denoise) * (band - reduced))]

    halo, alignment = runner.contract.halo, runner.contract.alignment
    if halo is None:  # every band would be the whole image
        layers = layers_of(image)
        layers_of, halo = (lambda band: layers), max(image.shape)  # type: ignore[assignment]
    size = pixels.scaled_size(image.shape, factor)
    return compose(image, size, layers_of, context=halo + 6, alignment=alignment)


def _by_bicubic(image: np.ndarray, factor: float, gain: float = 1) -> np.ndarray:
    return compose(image, pixels.scaled_size(image.shape, factor))


_UNTRAINED: dict[str, Enlarge] = {"wls": magnify_image, "bicubic": _by_bicubic}
