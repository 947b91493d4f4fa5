"""Call tf2onnx, and mend what it gets wrong. Needs the onnx extra."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import numpy_helper

OPSET = 17


def onnx_file(upscale: Callable[[tf.Tensor], tf.Tensor], images: tf.TensorSpec) -> bytes:
    function = tf.function(lambda image: {"upscaled": upscale(image)}, autograph=False)
    model, _ = tf2onnx.convert.from_function(
        function, [images], OPSET, custom_op_handlers={"Erfc": (_erfc_by_erf, [])}
    )
    _slice_each_axis_once(model.graph)
    for tensor, prefix in ((model.graph.input[0], ""), (model.graph.output[0], "upscaled_")):
        batch, height, width, channels = tensor.type.tensor_type.shape.dim
        batch.dim_param, channels.dim_value = "batch", images.shape[3]
        height.dim_param, width.dim_param = f"{prefix}height", f"{prefix}width"
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _erfc_by_erf(graph: Any, node: Any, name: str, arguments: list) -> None:
    """Keras's GELU has it, and ONNX does not."""
    one = graph.make_const(f"{name}/one", np.float32(1))
    erf = graph.make_node("Erf", list(node.input))
    node.type = "Sub"
    graph.replace_inputs(node, [one.output[0], erf.output[0]])


def _slice_each_axis_once(graph: onnx.GraphProto) -> None:
    """An ellipsis that stands for no axis becomes a second slice of the next, which is invalid."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        bounds = [constants[name] for name in node.input[1:] if name in constants]
        if node.op_type != "Slice" or not 3 <= len(bounds) == len(node.input) - 1:
            continue
        kept = list({axis: place for place, axis in enumerate(bounds[2])}.values())
        for number, values in enumerate(bounds, 1) if len(kept) < len(bounds[2]) else ():
            node.input[number] = f"{node.name}/bound{number}"
            graph.initializer.append(numpy_helper.from_array(values[kept], node.input[number]))
    used = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in used]:
        graph.initializer.remove(tensor)
