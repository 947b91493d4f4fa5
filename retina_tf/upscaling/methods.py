"""Turn a model's name or path into something that upscales arrays."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf import __version__, models
from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.core.quiet import start_tensorflow
from retina_tf.core.resampling import Layer, compose
from retina_tf.runtime import Upscaler
from retina_tf.upscaling.wls import magnify_image

LARGEST_SCALE = 16
Enlarge = Callable[[np.ndarray, float], np.ndarray]  # grey or RGB HxWxC, and the factor


def upscale(
    image: np.ndarray,
    scale: float | None = None,
    model: str | Path = "fundus",
    *,
    denoise: float = 1.0,
) -> np.ndarray:
    """Enlarge a photograph, and return the same sample type and channels.

    `image` is HxW or HxWxC (grey or RGB, with or without alpha); uint8, uint16, or float in 0-1.
    `scale` is any factor from 1 to 16. It defaults to 2, or to a model file's own.
    `model` is a name from `retina-tf models`, or the path of a `.keras` or `.tflite` file.
    `denoise` runs from 0, which leaves the grain as bicubic does, to 1, all that a network removes.
    """
    return get_method(model, scale, denoise)(image)


@dataclass(frozen=True)
class Method:
    name: str  # a model file's name lacks its folder; `denoise` follows unless it is 1
    scale: float
    checksum: str  # SHA-256 of the weights and that ending, or of the name and version
    enlarge: Enlarge

    def __call__(self, image: np.ndarray, bits: int | None = None) -> np.ndarray:
        """`bits` is how many of a 16-bit sample's bits are in use, where that is known."""
        image = _checked(image)
        planes = np.atleast_3d(image)
        colour, alpha = np.split(planes, [3 if planes.shape[2] >= 3 else 1], axis=2)
        output = self.enlarge(colour, self.scale)
        if alpha.size:
            output = np.dstack([output, _by_bicubic(alpha, self.scale)])
        return output.reshape(output.shape[:2] + image.shape[2:])


def get_method(
    model: str | Path = "fundus", scale: float | None = None, denoise: float = 1.0
) -> Method:
    """Methods are cached, so asking again costs nothing unless a model file has changed."""
    if scale is not None and not 1 <= scale <= LARGEST_SCALE:
        raise InputError(f"scale {scale:g}: must be from 1 to {LARGEST_SCALE}")
    if not 0 <= denoise <= 1:
        raise InputError(f"denoise {denoise:g}: must be from 0 to 1")
    if model in models.INTERPOLATORS:
        checksum = hashlib.sha256(f"{model} {__version__}".encode()).hexdigest()
        enlarge = magnify_image if model == "wls" else _by_bicubic
        return Method(str(model), scale or 2, checksum, enlarge)
    if model in models.NETWORKS:
        return _shipped(str(model), scale or 2, denoise)
    path = Path(model)
    if path.suffix not in (".keras", ".tflite") or not path.is_file():
        names = ", ".join([*models.NETWORKS, *models.INTERPOLATORS])
        raise InputError(f"{model}: not a .keras or .tflite file, nor one of {names}")
    method = _from_file(path, path.read_bytes(), denoise)
    if scale and scale > method.scale:
        raise InputError(f"{path}: a ×{method.scale} model cannot enlarge by {scale:g}")
    return replace(method, scale=scale or method.scale)


@functools.lru_cache(8)
def _shipped(name: str, scale: float, denoise: float) -> Method:
    trained = next((s for s in models.TRAINED_SCALES if s >= scale), models.TRAINED_SCALES[-1])
    int8, float32 = (models.shipped_file(name, trained, f"{p}.tflite") for p in ("int8", "float32"))

    def upscaler_for(image: np.ndarray) -> Upscaler:
        return _opened(int8 if image.dtype == np.uint8 else float32)

    return _network(name, scale, denoise, int8.read_bytes() + float32.read_bytes(), upscaler_for)


@functools.lru_cache(8)
def _from_file(path: Path, content: bytes, denoise: float) -> Method:
    upscaler = _opened(path, content)
    return _network(path.name, upscaler.scale, denoise, content, lambda _: upscaler)


@functools.lru_cache(8)
def _opened(path: Path, content: bytes = b"") -> Any:
    """`content` only keeps the cache from answering for a file that has changed."""
    if path.suffix == ".tflite":
        return Upscaler(path)
    start_tensorflow()
    from retina_tf.models.files import KerasUpscaler

    return KerasUpscaler(path)


def _network(
    name: str, scale: float, denoise: float, weights: bytes, upscaler_for: Callable
) -> Method:
    def enlarge(image: np.ndarray, factor: float) -> np.ndarray:
        return _by_network(upscaler_for(image), denoise, image, factor)

    ending = "" if denoise == 1 else f" denoise {denoise:g}"
    checksum = hashlib.sha256(weights + ending.encode()).hexdigest()
    return Method(name + ending, scale, checksum, enlarge)


def _by_network(upscaler: Any, denoise: float, image: np.ndarray, factor: float) -> np.ndarray:
    """At the network's own scale, then resampled if `factor` is another."""
    gain = pixels.dim_gain(image)
    if factor == upscaler.scale and denoise == 1:
        return upscaler(image, gain=gain)

    def layers_of(band: np.ndarray) -> list[Layer]:
        enlarged = Layer(upscaler(band, gain=gain), upscaler.scale)
        if denoise == 1:
            return [enlarged]
        # What the output lacks when it is reduced again is the grain that was removed. Blending
        # with bicubic would give that back too, but the blur with it.
        reduced = compose(enlarged.samples, band.shape, dtype=np.float32, clip=False)
        return [enlarged, Layer((1 - denoise) * (band - reduced))]

    return compose(image, pixels.scaled_size(image.shape, factor), layers_of)


def _by_bicubic(image: np.ndarray, factor: float) -> np.ndarray:
    return compose(image, pixels.scaled_size(image.shape, factor))


def _checked(image: Any) -> np.ndarray:
    if isinstance(image, str | Path):
        raise InputError(f"{image}: not an array; for files, use retina_tf.batch.upscale_files")
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV"):
        raise InputError(f"a Pillow image of mode {image.mode} is not RGB or grey; convert it")
    image = np.asarray(image)
    if image.ndim not in (2, 3) or image.size == 0 or np.atleast_3d(image).shape[2] > 4:
        raise InputError(
            f"an image of shape {image.shape} is not HxW, or HxWxC with 1 to 4 channels"
        )
    if image.dtype.kind == "f":
        low, high = image.min(), image.max()
        if not -0.25 <= low <= high <= 1.25:  # an earlier filter's overshoot is only clipped
            raise InputError(f"float samples must be in 0-1, but run from {low:g} to {high:g}")
    elif image.dtype.name not in ("uint8", "uint16"):
        raise InputError(f"samples of type {image.dtype} are not uint8, uint16 or float")
    return image
