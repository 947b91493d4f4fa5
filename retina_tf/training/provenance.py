"""What a run is made from, as run.json keeps it."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras

from retina_tf.models.probing import Probed
from retina_tf.training.recipe import Recipe
from retina_tf.training.settings import Data, Settings


def described(settings: Settings) -> dict[str, Any]:
    def entry(value: object) -> object:
        if isinstance(value, keras.Model):
            return "a Keras model"
        return str(value.resolve()) if isinstance(value, Path) else value

    return {name: entry(value) for name, value in vars(settings).items()}


def made_from(data: Data, recipe: Recipe, source: Probed | None) -> dict[str, str]:
    """A SHA-256 for each thing that can change while the settings stay the same."""
    digests = {"recipe": _digest([json.dumps(recipe, default=_plain).encode()])}
    for setting, survey in data.surveys.items():
        files = [path for p in survey.photographs for path in (p.path, p.mask) if path]
        digests[f"files of {setting}"] = _digest(path.read_bytes() for path in files)
    if source:
        digests["starting weights"] = _digest(w.tobytes() for w in source.model.get_weights())
    return digests


def _digest(pieces: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for piece in pieces:
        total.update(piece)
    return total.hexdigest()


def _plain(value: Any) -> object:
    """A recipe is dataclasses, functions and numbers."""
    if dataclasses.is_dataclass(value):
        return [type(value).__name__, vars(value)]
    return value.__name__ if callable(value) else float(value)
