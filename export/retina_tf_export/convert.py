"""Write and read TFLite files. The only caller of TensorFlow's converter."""

import json
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from retina_tf.models.parts import Geometry
from retina_tf.runtime.litert import FORMAT, LABEL
from retina_tf_export.chain import Chain
from retina_tf_export.quantize import store_int8
from retina_tf_export.targets import Target

_BYTES = {schema.TensorType.INT8: 1, schema.TensorType.UINT8: 1, schema.TensorType.FLOAT32: 4}


def to_tflite(chain: Chain, target: Target, precision: str, tile: int) -> bytes:
    """For int8, the chain's weights must be rounded already."""

    def run(padded: tf.Tensor) -> tf.Tensor:
        if precision == "int8":
            return chain(padded, store_int8, target.shuffle)
        return chain(padded, shuffle=target.shuffle)

    return function_to_tflite(run, chain.geometry, tile, precision, resizable=target.resizable)


def function_to_tflite(
    function: Callable[[tf.Tensor], tf.Tensor],
    geometry: Geometry,
    tile: int,
    precision: str = "float32",
    *,
    resizable: bool = False,
    channels: int = 3,
) -> bytes:
    """A file that `runtime.litert` can tile a frame with."""
    run, side = tf.function(function, autograph=False), tile + 2 * geometry.halo
    graph = run.get_concrete_function(tf.TensorSpec((1, side, side, channels)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([graph], run)
    if precision != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if precision == "int8":
        converter.inference_input_type = converter.inference_output_type = tf.uint8
    with warnings.catch_warnings(action="ignore"):
        model = flatbuffer_utils.convert_bytearray_to_object(converter.convert())
    flatbuffer_utils.strip_strings(model)
    contract = {"format": FORMAT, **vars(geometry), "resizable": resizable}
    main = model.subgraphs[0]
    main.tensors[main.inputs[0]].name = "padded_tile"
    main.tensors[main.outputs[0]].name = LABEL + json.dumps(contract, separators=(",", ":"))
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def with_signed_pixels(content: bytes) -> bytes:
    """An int8 file without its conversions from and to uint8, which take a tenth of its time.

    It takes and gives each level minus 128. The runtime allows for that as it copies.
    """
    model = flatbuffer_utils.convert_bytearray_to_object(bytearray(content))
    main = model.subgraphs[0]
    first, *main.operators, last = main.operators
    main.tensors[last.inputs[0]].name = main.tensors[last.outputs[0]].name
    main.inputs, main.outputs = first.outputs, last.inputs
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


@dataclass(frozen=True)
class Contents:
    operators: list[str]
    is_integer: bool
    peak_activation_bytes: int


def inspect(content: bytes) -> Contents:
    model = flatbuffer_utils.convert_bytearray_to_object(bytearray(content))
    graph = model.subgraphs[0]
    names = [flatbuffer_utils.opcode_to_name(model, op.opcodeIndex) for op in graph.operators]
    born = {graph.inputs[0]: 0}
    last_read = {graph.outputs[0]: len(names)}
    for time, operator in enumerate(graph.operators):
        last_read |= dict.fromkeys(operator.inputs, time)
        if names[time] != "DEQUANTIZE":  # which only widens float16 weights
            born |= dict.fromkeys(operator.outputs, time)
    sizes = {n: math.prod(graph.tensors[n].shape) * _BYTES[graph.tensors[n].type] for n in born}
    peak = max(
        sum(size for n, size in sizes.items() if born[n] <= time <= last_read[n])
        for time in range(len(names))
    )
    is_integer = all(tensor.type != schema.TensorType.FLOAT32 for tensor in graph.tensors)
    return Contents(names, is_integer, int(peak))
