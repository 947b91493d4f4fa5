"""The folder that an engineer integrates from."""

import hashlib
import json
import math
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
from retina_tf.runtime import Upscaler
from retina_tf.runtime.litert import CARD, MODEL
from retina_tf_export.graph import Graph
from retina_tf_export.quantize import CONVOLUTIONS

FILES, C_FILES = (
    (CARD, "input.bin", "expected_output.bin", "README.md", MODEL),
    ("model.c", "model.h"),
)


def check_folder(folder: Path, with_c: bool) -> None:
    """What an earlier export wrote may be replaced, unless it was edited; nothing else may."""
    if folder.is_file():
        raise InputError(f"{folder}: a file, but an export needs a folder")
    ours = _earlier_files(folder)
    for path in (folder / name for name in FILES + C_FILES * with_c):
        if path.exists() and path not in ours:
            raise InputError(f"{path}: would be overwritten; choose another folder")


def write_bundle(
    folder: Path, content: bytes, graph: Graph, facts: dict[str, Any]
) -> dict[str, Any]:
    """Returns the card. `facts` are its entries that the graph does not tell."""
    runner, (_, side, _, channels) = Upscaler(content), graph.input.shape
    sample = np.pad(data.retina()[400::2, 240::2], ((0, side), (0, side), (0, 0)), "symmetric")
    given = pixels.from_float(pixels.to_float(sample[:side, :side, :channels]), runner.dtype)
    expected, dtype = runner.new_network()(given), graph.input.dtype
    if dtype == np.int8:
        given, expected = ((x ^ 128).view(np.int8) for x in (given, expected))
    black, white = -128 if dtype == np.int8 else 0, round(pixels.white(dtype))
    layout = "RGB" if channels == 3 else "grey"

    def tensor(example: np.ndarray, file: str) -> dict[str, Any]:
        return {
            "shape": [1, *example.shape],
            "layout": f"NHWC, {layout}",
            "type": dtype.name,
            "range": [black, white],
            "example": file,
        }

    card = facts | {
        "input": tensor(given, "input.bin"),
        "output": tensor(expected, "expected_output.bin"),
        "operators": sorted({op.name for op in graph.operators}),
        "multiply_adds_per_input_pixel": round(_multiply_adds(graph) / facts["tile"] ** 2),
        "peak_activation_bytes": graph.peak_activation_bytes(),
        "bytes": len(content),
        "sha256": _digest(content),
    }
    values = card | {"side": side, "output_side": len(expected), "type": dtype.name}
    values |= {"channels": channels, "layout": layout, "black": black, "white": white}
    values |= {"tolerance": 0.001 if dtype == np.float32 else 1}
    values["tiling"] = _filled("inset.md" if card["inset"] else "haloed.md", values).decode()
    files = {
        "input.bin": given.tobytes(),
        "expected_output.bin": expected.tobytes(),
        "README.md": _filled("guide.md", values),
    }
    if "arena_bytes" in card:
        numbers = textwrap.indent(textwrap.fill(", ".join(map(str, content)), 96), "    ")
        files["model.h"] = _filled("model.h", values)
        files["model.c"] = _filled("model.c", {"numbers": numbers})
    card["files"] = {name: _digest(written) for name, written in files.items()}
    # In this order, the card describes all that is there, wherever the writing stops.
    for path in reversed(_earlier_files(folder)):
        path.unlink()
    files = {CARD: json.dumps(card, indent=2).encode() + b"\n", **files, MODEL: content}
    for name, written in files.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(written)
    return card


def _earlier_files(folder: Path) -> list[Path]:
    """Those that are as an export left them, with its card first."""
    try:
        card = json.loads((folder / CARD).read_bytes())
        digests = {CARD: None, MODEL: card["retina_tf_export"] and card["sha256"]}
    except (OSError, ValueError, KeyError, TypeError):
        return []
    unrecorded = dict.fromkeys(FILES + C_FILES * ("arena_bytes" in card))  # as in a card of 0.3.0
    digests |= {name: d for name, d in card.get("files", unrecorded).items() if name not in digests}
    paths = [folder / name for name in digests if name in FILES + C_FILES]
    return [p for p in paths if p.is_file() and digests[p.name] in (None, _digest(p.read_bytes()))]


def _multiply_adds(graph: Graph) -> int:
    return sum(
        math.prod(op.inputs[1].shape)
        * math.prod((op.inputs[2] if op.name == "TRANSPOSE_CONV" else op.output).shape[:3])
        for op in graph.named(*CONVOLUTIONS)
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _filled(template: str, values: dict[str, Any]) -> bytes:
    text = resources.files(__package__).joinpath("templates", template).read_text("utf-8")
    return Template(text).substitute(values).encode()
