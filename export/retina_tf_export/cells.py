"""Lay an int8 `fundus` graph out in cells of 2×2 pixels, which a CPU runs faster to the same bytes.

Int8 kernels take 8 to 64 channels at a time, in and out, and pay for each tap and each position.
With a cell's four pixels side by side in the channels, less of that is padding, there are a quarter
as many positions, and the half-resolution chain needs no shuffle to join the rest.
"""

import itertools

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from retina_tf.models.convert import stated, to_file
from retina_tf.models.graph import Graph, Operator, Tensor
from retina_tf.runtime import Upscaler

# A 3×3 kernel on cells has 16 taps for 9, which the last layer makes up for only at these scales.
LARGEST_SCALE = 2


def in_cells(content: bytes) -> bytes:
    """The same function, laid out in cells.

    Args:
        content: An int8 export of a `fundus` network, with signed pixels.

    Returns:
        A file that takes and gives what that one does.
    """
    graph, contract = Graph.read(content), Upscaler(content).contract
    _put_in_cells(graph, contract.scale)
    return to_file(graph, stated(contract, resizable=True))


def _put_in_cells(graph: Graph, scale: int) -> None:
    first, down = graph.named("CONV_2D")[:2]
    up, *final = graph.named("DEPTH_TO_SPACE")
    (skip, crop), (join, add) = graph.named("STRIDED_SLICE"), graph.named("ADD")
    (last,) = (op for op in graph.operators if join.output in op.inputs)
    enlarge = graph.only_reader(crop.output, "CONV_2D")  # which scale 1 lacks

    cells = _shuffle("SPACE_TO_DEPTH", graph.input, _as_cells(graph.input), 2)
    first.inputs[0] = graph.insert_before(first, cells)
    _convolve_cells(first)
    down.options.strideH = down.options.strideW = 1
    _set(down.inputs[1], down.inputs[1].value.reshape(down.output.shape[3], 1, 1, -1))
    _crop_cells(skip)
    graph.bypass(up)
    joined, join.output = join.output, _as_cells(join.output)
    if scale > LARGEST_SCALE:
        graph.insert_before(last, _shuffle("DEPTH_TO_SPACE", join.output, joined, 2))
        return

    last.inputs[0], crop.inputs[0] = join.output, cells.output
    _crop_cells(crop)
    for conv in filter(None, (last, enlarge)):
        _convolve_cells(conv, scale)
    output, add.output = graph.output, _as_cells(add.output)
    graph.operators = [op for op in graph.operators if op not in final]
    graph.operators.append(_shuffle("DEPTH_TO_SPACE", add.output, output, 2 * scale))


def _as_cells(tensor: Tensor) -> Tensor:
    _, height, width, channels = tensor.shape
    return tensor.like(shape=(1, height // 2, width // 2, 4 * channels))


def _shuffle(name: str, source: Tensor, output: Tensor, block: int) -> Operator:
    is_inward = name == "SPACE_TO_DEPTH"
    options = schema.SpaceToDepthOptionsT() if is_inward else schema.DepthToSpaceOptionsT()
    options.blockSize = block
    return Operator(name, [source], output, options)


def _set(constant: Tensor, value: np.ndarray) -> None:
    constant.value, constant.shape = value, value.shape


def _crop_cells(crop: Operator) -> None:
    for bound in crop.inputs[1:3]:
        bound.value //= 2
    crop.output.shape = _as_cells(crop.output).shape


def _convolve_cells(conv: Operator, scale: int = 1) -> None:
    """If its channels are `scale`² new pixels, a cell's come out row by row."""
    _, kernel, bias = conv.inputs
    outputs, side, _, inputs = kernel.shape
    reach = (side + 1) // 2  # in cells
    spread = np.zeros((2, 2, outputs, 2 * reach, 2 * reach, inputs), kernel.dtype)
    for y, x in itertools.product(range(2), repeat=2):
        spread[y, x, :, y : y + side, x : x + side] = kernel.value
    spread = spread.reshape(4 * outputs, reach, 2, reach, 2, inputs).swapaxes(2, 3)
    order = np.arange(4 * outputs).reshape(2, 2, scale, scale, -1).swapaxes(1, 2).ravel()
    _set(kernel, spread.reshape(4 * outputs, reach, reach, -1)[order])
    _set(bias, bias.value[order % outputs])
    kernel.steps, bias.steps = kernel.steps[order % outputs], bias.steps[order % outputs]
    conv.output.shape = _as_cells(conv.output).shape
