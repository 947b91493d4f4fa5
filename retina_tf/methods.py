"""Turn a model's name or path into something that upscales arrays."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf import __version__, models, pixels
from retina_tf.errors import InputError
from retina_tf.runtime import Upscaler

LARGEST_SCALE = 16
CONTEXT = 16  # input rows; no network's halo is wider
Enlarge = Callable[[np.ndarray, tuple[int, int]], np.ndarray]  # grey or RGB HxWxC, and its new size


def upscale(
    image: np.ndarray, scale: float | None = None, model: str | Path = "fundus"
) -> np.ndarray:
    """Enlarge a photograph, and return the same sample type and channels.

    `image` is HxW or HxWxC (grey or RGB, with or without alpha); uint8, uint16, or float in 0-1.
    `scale` is any factor from 1 to 16. It defaults to 2, or to a model file's own.
    `model` is a name from `retina-tf models`, or the path of a `.keras` or `.tflite` file.
    """
    return get_method(model, scale)(image)


@dataclass(frozen=True)
class Method:
    name: str  # a model file's name lacks its folder
    scale: float
    checksum: str  # SHA-256 of the weights, or of the name and version where there are none
    enlarge: Enlarge

    def __call__(self, image: np.ndarray) -> np.ndarray:
        image = _checked(np.asarray(image))
        planes, size = np.atleast_3d(image), pixels.scaled_size(image.shape, self.scale)
        colour, alpha = np.split(planes, [3 if planes.shape[2] >= 3 else 1], axis=2)
        output = self.enlarge(colour, size)
        if alpha.size:
            output = np.dstack([output, pixels.resize(alpha, size)])
        return output.reshape(size + image.shape[2:])


def get_method(
    model: str | Path = "fundus", scale: float | None = None, *, threads: int | None = None
) -> Method:
    """Methods are cached, so asking again costs nothing unless a model file has changed."""
    if scale is not None and not 1 <= scale <= LARGEST_SCALE:
        raise InputError(f"scale {scale:g}: must be from 1 to {LARGEST_SCALE}")
    names = [*models.NETWORKS, *models.INTERPOLATORS]
    if model in names:
        return _named(str(model), scale or 2, threads)
    path = Path(model)
    if path.suffix not in (".keras", ".tflite") or not path.is_file():
        raise InputError(f"{model}: not a .keras or .tflite file, nor one of {', '.join(names)}")
    return _from_file(path, _checksum(path), scale, threads)


@functools.lru_cache(8)
def _named(name: str, scale: float, threads: int | None) -> Method:
    if name in models.INTERPOLATORS:
        checksum = hashlib.sha256(f"{name} {__version__}".encode()).hexdigest()
        return Method(name, scale, checksum, _wls(scale) if name == "wls" else pixels.resize)
    trained = next((s for s in models.TRAINED_SCALES if s >= scale), models.TRAINED_SCALES[-1])
    int8, float32 = (models.shipped_file(name, trained, f"{p}.tflite") for p in ("int8", "float32"))
    upscaler = functools.cache(lambda path: Upscaler(path, threads=threads))

    def enlarge(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return _by_network(upscaler(int8 if image.dtype == np.uint8 else float32), image, size)

    return Method(name, scale, _checksum(int8, float32), enlarge)


@functools.lru_cache(8)
def _from_file(path: Path, checksum: str, scale: float | None, threads: int | None) -> Method:
    upscaler: Any
    if path.suffix == ".tflite":
        upscaler = Upscaler(path, threads=threads)
    else:
        from retina_tf.models.files import KerasUpscaler

        upscaler = KerasUpscaler(path)
    if scale and scale > upscaler.scale:
        raise InputError(f"{path}: a ×{upscaler.scale} model cannot enlarge by {scale:g}")
    enlarge = functools.partial(_by_network, upscaler)
    return Method(path.name, scale or upscaler.scale, checksum, enlarge)


def _by_network(upscaler: Any, image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """At the network's own scale, then resized to `size` in strips if that is another."""
    scale, gain = upscaler.scale, pixels.dim_gain(image)
    if size == pixels.scaled_size(image.shape, scale):
        return upscaler(image, gain=gain)

    def rows(first: int, last: int) -> np.ndarray:
        top = max(first // scale - CONTEXT, 0)
        enlarged = upscaler(image[top : last // scale + CONTEXT], gain=gain)
        return enlarged[first - top * scale : last - top * scale]

    output = np.empty((*size, image.shape[2]), image.dtype)
    pixels.resize_into(output, rows, len(image) * scale)
    return output


def _wls(scale: float) -> Enlarge:
    def enlarge(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        from retina_tf.wls.tiled import magnify_image

        return magnify_image(image, scale)

    return enlarge


def _checksum(*paths: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _checked(image: np.ndarray) -> np.ndarray:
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
