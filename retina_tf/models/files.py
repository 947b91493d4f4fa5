"""Open Keras models, shipped or the user's."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.core.threads import core_count
from retina_tf.models import NETWORKS, TRAINED_SCALES, fundus, parts, shipped_file, srcnn
from retina_tf.runtime.samples import as_network
from retina_tf.runtime.tiling import even_tile, upscale_tiles


@dataclass(frozen=True)
class Architecture:
    build: Callable[[int], keras.Model]  # from the scale
    constraints: Callable[[keras.Model], parts.Constraints]


ARCHITECTURES = {
    **{n: Architecture(partial(fundus.build, name=n), fundus.constraints) for n in fundus.SIZES},
    "srcnn": Architecture(srcnn.build, srcnn.constraints),
}


def load_model(model: str | Path = "fundus", scale: int | None = None) -> keras.Model:
    """A Keras model from float32 NHWC RGB in 0-1, of any size, to `scale` times that size.

    `model` is a shipped network's name, for which the scale defaults to 2, or the path of a
    `.keras` file, which carries its own.
    """
    if model in NETWORKS:
        if scale not in (None, *TRAINED_SCALES):
            raise InputError(f"{model}: trained for scales {TRAINED_SCALES}, not {scale}")
        return keras.saving.load_model(shipped_file(str(model), int(scale or 2), "keras"))
    path = Path(model)
    if path.suffix != ".keras" or not path.is_file():
        raise InputError(f"{model}: neither a .keras file nor one of {', '.join(NETWORKS)}")
    try:
        loaded = keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: damaged, or not a Keras model") from error
    if loaded.name not in ARCHITECTURES:
        raise InputError(f"{path}: not a network of retina-tf ({', '.join(ARCHITECTURES)})")
    own_scale = parts.geometry(loaded).scale
    if scale not in (None, own_scale):
        raise InputError(f"{path}: a ×{own_scale} model, not ×{scale}")
    return loaded


class KerasUpscaler:
    """Runs a `.keras` file over HxWxC frames of any size and sample type, in bounded memory."""

    def __init__(self, path: Path) -> None:
        model = load_model(path)
        geometry = parts.geometry(model)
        self.scale, self.halo = geometry.scale, geometry.halo
        core = tf.function(parts.core_of(model), input_signature=[tf.TensorSpec(model.input_shape)])
        self._run = lambda window: core(window[None]).numpy()[0]

    def __call__(self, frame: np.ndarray, *, gain: float = 1.0) -> np.ndarray:
        network, tile = as_network(self._run, np.float32, gain), even_tile(frame.shape, 192)
        networks = [network] * core_count()
        return upscale_tiles(frame, networks, scale=self.scale, halo=self.halo, tile=tile)
