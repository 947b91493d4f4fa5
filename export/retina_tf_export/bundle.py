"""The folder that an engineer integrates from."""

import hashlib
import json
import textwrap
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from skimage import data

from retina_tf.core import pixels
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.runtime.litert import FORMAT
from retina_tf_export.chain import Chain
from retina_tf_export.convert import inspect
from retina_tf_export.verify import tflite_network

CARD = "model.json"
FILES = (
    CARD,
    "input.bin",
    "expected_output.bin",
    "README.md",
    "model.c",
    "model.h",
    "model.tflite",
)


def check_folder(folder: Path) -> None:
    """An earlier export may be replaced; nothing else may."""
    if folder.is_file():
        raise InputError(f"{folder}: a file, but an export needs a folder")
    card = folder / CARD
    if not (card.is_file() and b'"retina_tf_export"' in card.read_bytes()):
        for path in (folder / name for name in FILES):
            if path.exists():
                raise InputError(f"{path}: would be overwritten; choose another folder")


def arena_bytes(content: bytes) -> int:
    """For TFLite Micro: the activations, with room for its planner's gaps and its own records."""
    return -(-round(1.2 * inspect(content).peak_activation_bytes + 8192) // 1024) * 1024


def write_bundle(
    folder: Path, content: bytes, chain: Chain, tile: int, facts: dict[str, Any]
) -> dict[str, Any]:
    """Returns the card. `facts` are its entries that the file itself does not tell."""
    network, dtype = tflite_network(content)
    side, contents = tile + 2 * chain.geometry.halo, inspect(content)
    sample = np.pad(data.retina()[400::2, 240::2], ((0, side), (0, side), (0, 0)), "symmetric")
    given = pixels.from_float(pixels.to_float(sample[:side, :side]), dtype)
    expected = network(given)

    def tensor(example: np.ndarray, file: str) -> dict[str, Any]:
        return {
            "shape": [1, *example.shape],
            "layout": "NHWC, RGB",
            "type": dtype.name,
            "range": [0, round(pixels.white(dtype))],
            "example": file,
        }

    card = {
        "retina_tf_export": FORMAT,
        **facts,
        **vars(chain.geometry),
        "tile": tile,
        "input": tensor(given, "input.bin"),
        "output": tensor(expected, "expected_output.bin"),
        "operators": sorted(set(contents.operators)),
        "multiply_adds_per_input_pixel": chain.multiply_adds,
        "peak_activation_bytes": contents.peak_activation_bytes,
        "bytes": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    values = card | {"side": side, "output_side": len(expected), "type": dtype.name}
    values |= {"white": round(pixels.white(dtype)), "tolerance": 1 if dtype == np.uint8 else 0.001}
    files = {
        CARD: json.dumps(card, indent=2).encode() + b"\n",
        "input.bin": given.tobytes(),
        "expected_output.bin": expected.tobytes(),
        "README.md": _filled("guide.md", values),
        "model.tflite": content,
    }
    if "arena_bytes" in card:
        numbers = textwrap.indent(textwrap.fill(", ".join(map(str, content)), 96), "    ")
        files["model.h"] = _filled("model.h", values)
        files["model.c"] = _filled("model.c", {"numbers": numbers})
    # The model is the last to return, so it is never beside a stale card.
    (folder / "model.tflite").unlink(missing_ok=True)
    for name in FILES:
        if name in files:
            with replacing(folder / name) as partial:
                partial.write_bytes(files[name])
        else:
            (folder / name).unlink(missing_ok=True)
    return card


def _filled(template: str, values: dict[str, Any]) -> bytes:
    text = resources.files(__package__).joinpath("templates", template).read_text("utf-8")
    return Template(text).substitute(values).encode()
