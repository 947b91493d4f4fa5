"""What an engineer integrates from: the model, its card, a guide, example tensors and C."""

import math
import textwrap
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from skimage import data

from retina_tf import __version__
from retina_tf.core import pixels
from retina_tf.models.graph import Graph
from retina_tf.runtime import Runner, Upscaler
from retina_tf.runtime.litert import MODEL
from retina_tf_export.folder import digest, write_folder
from retina_tf_export.quantize import CONVOLUTIONS
from retina_tf_export.targets import TARGETS

_C_TYPES = {"uint8": "uint8_t", "int8": "int8_t", "float32": "float"}


def write_tflite(folder: Path, content: bytes, graph: Graph, facts: dict) -> dict[str, Any]:
    """Returns the card. `facts` are its entries that the graph does not tell."""
    facts = facts | {
        "operators": sorted({op.name for op in graph.operators}),
        "multiply_adds_per_input_pixel": round(_multiply_adds(graph) / facts["tile"] ** 2),
        "peak_activation_bytes": graph.peak_activation_bytes(),
        "sha256": digest(content),
    }
    return write_bundle(folder, {MODEL: content}, Upscaler(content), facts, graph.input.dtype)


def write_bundle(
    folder: Path, model: dict[str, bytes], runner: Runner, facts: dict, dtype: Any = np.float32
) -> dict[str, Any]:
    """Returns the card. `model` is its files, `runner` runs it, and `dtype` is of its tensors."""
    target, dtype, channels = TARGETS[facts["target"]], np.dtype(dtype), runner.contract.channels
    side = facts["tile"] + 2 * (facts["halo"] or 0)
    sample = np.pad(data.retina()[400::2, 240::2], ((0, side), (0, side), (0, 0)), "symmetric")
    given = pixels.from_float(pixels.to_float(sample[:side, :side, :channels]), runner.dtype)
    expected = runner.new_network()(given)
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
        "retina_tf_version": __version__,
        "model": target.model,
        "bytes": sum(map(len, model.values())),
        "input": tensor(given, "input.bin"),
        "output": tensor(expected, "expected_output.bin"),
    }
    files = {"input.bin": given.tobytes(), "expected_output.bin": expected.tobytes()}
    values = _values(card) | {"layout": layout}
    files["README.md"] = _guide(values).encode()
    if "model.c" in target.files:
        numbers = textwrap.fill(", ".join(map(str, model[MODEL])), 96)
        values["numbers"] = textwrap.indent(numbers, "    ")
    for name in target.files:
        if name.endswith((".c", ".h")) and card["halo"] is not None:
            files[name] = _filled(name, values).encode()
    files |= model
    card["files"] = {name: digest(content) for name, content in files.items() if name != MODEL}
    write_folder(folder, card, files)
    return card


def _values(card: dict[str, Any]) -> dict[str, Any]:
    """For the templates."""
    given, (_, output_side, _, _) = card["input"], card["output"]["shape"]
    (_, side, _, channels), (black, white) = given["shape"], given["range"]
    is_float = given["type"] == "float32"
    return card | {
        "side": side,
        "output_side": output_side,
        "channels": channels,
        "type": given["type"],
        "c_type": _C_TYPES[given["type"]],
        "black": black,
        "white": white,
        "is_float": int(is_float),
        "is_inset": int(card["inset"]),
        "tolerance": 0.001 if is_float else 1,
    }


def _guide(values: dict[str, Any]) -> str:
    is_tflite, scale = values["model"] == MODEL, values["scale"]
    shapes = {
        "input_shape": values["input"]["shape"][:3] if is_tflite else ["N", "H", "W"],
        "output_shape": values["output"]["shape"][:3]
        if is_tflite
        else ["N", f"{scale}H", f"{scale}W"],
    }
    parts = {name: " × ".join(map(str, [*s, values["channels"]])) for name, s in shapes.items()}
    parts["usage"] = _filled("tflite.md" if is_tflite else f"{values['target']}.md", values)
    method = _filled("inset.md" if values["inset"] else "haloed.md", values)
    parts["tiling"] = "" if values["halo"] is None else _filled("tiling.md", values) + method
    return _filled("guide.md", values | parts)


def _multiply_adds(graph: Graph) -> int:
    return sum(
        math.prod(op.inputs[1].shape)
        * math.prod((op.inputs[2] if op.name == "TRANSPOSE_CONV" else op.output).shape[:3])
        for op in graph.named(*CONVOLUTIONS)
    )


def _filled(template: str, values: dict[str, Any]) -> str:
    text = resources.files(__package__).joinpath("templates", template).read_text("utf-8")
    return Template(text).substitute(values)
