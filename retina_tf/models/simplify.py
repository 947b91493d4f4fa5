"""Changes to a float graph that leave its pixels as they are. Each looks for a pattern."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from retina_tf.models.graph import Graph, Operator, Tensor


def simplify(graph: Graph) -> None:
    for op in graph.named("GATHER", "STRIDED_SLICE"):
        is_gather = op.name == "GATHER"
        in_order = (
            op.inputs[1].value == np.arange(op.inputs[1].shape[0]) if is_gather else _steps(op) == 1
        )
        if op.output.shape == op.inputs[0].shape and np.all(in_order):
            graph.bypass(op)
    for clip in clips(graph):  # whoever stores the output clips it anyway
        if clip[-1].output is graph.output:
            for op in clip:
                graph.bypass(op)
    for add in graph.named("ADD"):
        _bypass_the_carrier(graph, add)
    for conv in graph.named("CONV_2D"):
        _put_a_row_in_channels(graph, conv)


def clips(graph: Graph) -> list[list[Operator]]:
    """The operators of each clip to 0-1."""
    found = [[op] for op in graph.named("RELU_0_TO_1")]
    for op in graph.named("MINIMUM"):
        if np.all(op.inputs[1].value == 1) and (relu := graph.only_reader(op.output, "RELU")):
            found.append([op, relu])
    return found


def drop_edge_padding(graph: Graph) -> int:
    """Leave to the tiling any repeating of the image's edge that comes first. Gives its width."""
    side, tensor = graph.input.shape[1], graph.input
    padding: list[Operator] = []
    places = np.indices((side, side)).transpose(1, 2, 0)[None]
    while (op := graph.only_reader(tensor, "GATHER", "MIRROR_PAD")) and len(op.sources) == 1:
        if op.name == "GATHER" and op.options.axis in (1, 2):
            places = places.take(op.inputs[1].value, op.options.axis)
        elif op.name == "MIRROR_PAD" and op.options.mode == schema.MirrorPadMode.SYMMETRIC:
            places = np.pad(places, op.inputs[1].value, "symmetric")
        else:
            break
        tensor, padding = op.output, [*padding, op]
    width = (places.shape[1] - side) // 2
    line = np.clip(np.arange(-width, side + width), 0, side - 1)
    if not np.array_equal(places[0], np.dstack(np.meshgrid(line, line, indexing="ij"))):
        return 0
    graph.input, graph.operators = tensor, [op for op in graph.operators if op not in padding]
    return width


def is_plain_convolution(op: Operator | None) -> bool:
    """Unpadded, with constant weights, no stride and no dilation."""
    if op is None or op.name != "CONV_2D" or len(op.sources) > 1:
        return False
    options = op.options
    factors = options.strideH, options.strideW, options.dilationHFactor, options.dilationWFactor
    is_unpadded = options.padding == schema.Padding.VALID or op.inputs[1].shape[1:3] == (1, 1)
    return is_unpadded and factors == (1, 1, 1, 1)


def _steps(strided_slice: Operator) -> np.ndarray:
    return strided_slice.inputs[3].value


def _bypass_the_carrier(graph: Graph, add: Operator) -> None:
    """(image − luma) + chain(luma) becomes image + detail, if channel 0 carries the luma through.

    That is SRCNN. Brightness then skips the chain, whose 8 bits all go to detail.
    """
    crop = graph.maker(add.inputs[0], "STRIDED_SLICE")
    subtract = crop and graph.maker(crop.inputs[0], "SUB")
    if not (crop and subtract and graph.only_reader(subtract.output, "STRIDED_SLICE")):
        return
    chain: list[Operator] = []
    tensor = add.inputs[1]
    while tensor is not subtract.inputs[1]:
        conv = graph.maker(tensor, "CONV_2D")
        if not (
            conv and is_plain_convolution(conv) and graph.only_reader(tensor, "CONV_2D", "ADD")
        ):
            return
        chain, tensor = [conv, *chain], conv.inputs[0]
    gain, lift = 1.0, 0.0
    for conv in chain:
        kernel, bias = conv.inputs[1].value, conv.inputs[2].value
        centre = kernel[0, kernel.shape[1] // 2, kernel.shape[2] // 2, 0]
        is_written_alone = conv is chain[-1] or np.count_nonzero(kernel[0]) == 1
        is_read_alone = conv is chain[0] or np.count_nonzero(kernel[..., 0]) == 1
        if not (is_written_alone and is_read_alone and centre > 0 and conv.activation <= 1):
            return
        gain, lift = gain * centre, lift * centre + bias[0]
    if (
        len(chain) < 2
        or abs(gain - 1) > 1e-5
        or chain[-1].activation
        or add.inputs[1].shape[3] != 1
    ):
        return
    for conv in chain[:-1]:
        conv.inputs[1].value[0], conv.inputs[2].value[0] = 0, 0
    last, channels = chain[-1], add.output.shape[3]
    last.inputs[1].value[..., 0] = 0
    kernel = last.inputs[1].value.repeat(channels, 0)  # not every device can broadcast
    last.inputs[1:] = Tensor.of(kernel), Tensor.of(np.full(channels, lift))
    last.output.shape = add.output.shape
    graph.bypass(subtract)


def _put_a_row_in_channels(graph: Graph, mix: Operator) -> None:
    """A 1×1 convolution to one channel gives a row of neighbours instead, for the next to read.

    Kernels work on four or more channels at a time, so most of the work on one would be padding.
    """
    conv = graph.only_reader(mix.output, "CONV_2D")
    is_mix = is_plain_convolution(mix) and mix.inputs[1].shape[:3] == (1, 1, 1)
    if not (conv and is_mix and is_plain_convolution(conv)):
        return
    kernel, (_, height, width, _) = conv.inputs[1].value, mix.output.shape
    side = kernel.shape[2]
    gather = np.eye(side)[:, None, :, None] * mix.inputs[1].value
    mix.inputs[1:] = Tensor.of(gather), Tensor.of(mix.inputs[2].value.repeat(side))
    mix.options.padding, mix.output.shape = (
        schema.Padding.VALID,
        (1, height, width - side + 1, side),
    )
    conv.inputs[1] = Tensor.of(kernel.swapaxes(2, 3))
