"""Open a shipped network, a model file or a Keras model, and keep it open."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.core.quiet import check_keras_backend, start_tensorflow
from retina_tf.models import NETWORKS
from retina_tf.runtime import Runner, Upscaler
from retina_tf.upscaling import cache

if TYPE_CHECKING:
    from retina_tf.models.probing import Probed


@dataclass(frozen=True)
class OpenNetwork:
    name: str
    scale: int  # its own
    weights: bytes  # that its checksum is of
    runner_for: Callable[[np.dtype], Runner]  # an image's sample type


def open_network(model: Any, scale: float | None, device: str = "cpu") -> OpenNetwork:
    """A shipped one at its next trained scale; any other at its own, which must not be smaller."""
    if isinstance(model, str):
        scales = NETWORKS[model].scales
        return _shipped(model, next((s for s in scales if s >= (scale or 2)), scales[-1]), device)
    if isinstance(model, Path):
        network = _given(model, model.name, model.read_bytes(), device)
    elif "keras" in sys.modules and isinstance(model, sys.modules["keras"].Model):
        start_tensorflow()
        weights = b"".join(w.tobytes() for w in model.get_weights())
        network = _given(model, model.name, weights, device)
    else:
        raise InputError(f"model: a name, a path or a Keras model, not {type(model).__name__}")
    if scale and scale > network.scale:
        label = model if isinstance(model, Path) else network.name
        raise InputError(f"{label}: a ×{network.scale} model cannot enlarge by {scale:g}")
    return network


@functools.lru_cache(8)
def _shipped(name: str, scale: int, device: str) -> OpenNetwork:
    int8, float32 = (NETWORKS[name].file(scale, f"{p}.tflite") for p in ("int8", "float32"))

    @functools.cache
    def opened(file: Path) -> Upscaler:
        upscaler = Upscaler(file, device=device)
        upscaler.skips_black = True
        return upscaler

    if device != "cpu":
        opened(int8)  # so that a lack of it is one error, and not one for each image
    return OpenNetwork(
        name,
        scale,
        int8.read_bytes() + float32.read_bytes(),
        lambda dtype: opened(int8 if dtype == np.uint8 else float32),
    )


@functools.lru_cache(8)
def _given(model: Any, name: str, weights: bytes, device: str) -> OpenNetwork:
    runner: Runner
    if isinstance(model, Path) and model.suffix == ".tflite":
        runner = Upscaler(model, device=device)
    elif isinstance(model, Path) and device == "cpu":
        runner = _from_keras_file(model, weights)
    else:
        runner = _in_keras(_probed(model), device)
    return OpenNetwork(name, runner.scale, weights, lambda dtype: runner)


def _from_keras_file(path: Path, content: bytes) -> Runner:
    """Converted on its first use, so that later ones need no TensorFlow and give the same pixels.

    An empty entry in the cache says that it cannot be converted.
    """
    if (converted := cache.read(content)) is not None:
        return Upscaler(converted) if converted else _in_keras(_probed(path))
    probed = _probed(path)
    from retina_tf.models import frozen

    if not frozen.is_stock(probed.model):  # the caller's code may change while the file does not
        return _in_keras(probed)
    converted = frozen.to_tflite(probed)
    if path.read_bytes() == content:  # and not saved anew while TensorFlow started
        cache.write(content, converted or b"")
    return Upscaler(converted) if converted else _in_keras(probed)


def _probed(model: Any) -> "Probed":
    check_keras_backend()
    start_tensorflow()
    from retina_tf.models.files import open_model

    return open_model(model)


def _in_keras(probed: "Probed", device: str = "cpu") -> Runner:
    from retina_tf.models.runner import KerasRunner

    return KerasRunner(probed, device=device)
