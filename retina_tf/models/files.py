"""Open Keras models: shipped, in a file, or as an object."""

import os
import zipfile
from pathlib import Path
from typing import TypeAlias

import keras

from retina_tf.core.errors import InputError
from retina_tf.models import NETWORKS, check_model_file
from retina_tf.models.probing import Probed, probe

Model: TypeAlias = str | os.PathLike | keras.Model


def load_model(model: Model = "fundus", scale: int | None = None) -> keras.Model:
    """A Keras model from float32 NHWC RGB in 0-1, of any size, to `scale` times that size.

    Args:
        model: A shipped network's name, or the path of a `.keras` file.
        scale: 1 to 4. The default is 2, or the file's own.

    Returns:
        A model of your own to call, edit or train.

    Raises:
        InputError: If there is no such model, or it has another scale.
    """
    loaded = _read(model, scale)
    if not (isinstance(model, str) and model in NETWORKS):
        _checked(loaded, model, scale)
    return loaded


def open_model(model: Model, scale: int | None = None) -> Probed:
    """As `load_model`, with the contract."""
    return _checked(_read(model, scale), model, scale)


def label(model: Model) -> str:
    """For messages."""
    return f"Keras model {model.name}" if isinstance(model, keras.Model) else str(model)


def _checked(loaded: keras.Model, model: Model, scale: int | None) -> Probed:
    probed = probe(loaded, label(model))
    if scale not in (None, probed.contract.scale):
        raise InputError(f"{label(model)}: a ×{probed.contract.scale} model, not ×{scale}")
    return probed


def _read(model: Model, scale: int | None) -> keras.Model:
    if isinstance(model, keras.Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"model: a name, a path or a Keras model, not {type(model).__name__}")
    if spec := NETWORKS.get(model):  # type: ignore[arg-type]
        if scale not in (None, *spec.scales):
            raise InputError(f"{model}: trained for scales {spec.scales}, not {scale!r}")
        return keras.saving.load_model(spec.file(int(scale or 2), "keras"))
    path = Path(model)
    check_model_file(path, (".keras",), NETWORKS)
    try:
        return keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        if "Could not locate" in str(error) or "safe_mode" in str(error):
            cause = "holds a Lambda or custom layer; load it in Python and pass the model itself"
            raise InputError(f"{path}: {cause}") from error
        raise InputError(f"{path}: damaged, or not a Keras model") from error
