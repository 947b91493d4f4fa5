"""Turn a float graph into an int8 or a float16 one."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from retina_tf.models.graph import Graph, Operator, Tensor, real
from retina_tf_export import rounding
from retina_tf_export.ranges import Range, choose_ranges, origin, pixel_tensors, residual_of

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")
ONE_RANGE = ("CONCATENATION", "PACK", "MINIMUM", "MAXIMUM")  # for their inputs and their output
FLAT_TOLERANCE = 0.35 / 255  # a smaller offset is rounded away, so it is left for the detail's sake


@dataclass
class _Seen:
    """Sums over the inputs that a convolution's kernel has covered."""

    count: int = 0
    total: np.ndarray | float = 0.0
    products: np.ndarray | float = 0.0


def to_int8(floats: Graph, windows: np.ndarray, *, fit: bool = False) -> Graph:
    """Calibrated on `windows`. With `fit`, weights are also fitted to them as they are rounded."""
    graph = floats.copy()
    ranges, pixels = choose_ranges(graph, windows), pixel_tensors(graph)
    residual, flat = residual_of(graph), np.full_like(windows[:1], 128 / 255)
    wanted, seen = next(graph.trace(flat)), _inputs_seen(graph, windows, fit)
    for tensor, source in {t: origin(graph, t) for t in wanted if t.dtype == np.float32}.items():
        _give_range(tensor, ranges[source])
    for op in list(graph.operators):
        if op.name in CONVOLUTIONS and len(op.sources) == 1:
            _round_weights(op, seen.get(op), fit and op.sources[0] not in pixels)
        else:
            _round_inputs(graph, op)
    if (last := graph.maker(residual, "CONV_2D") if residual else None) in seen:
        _level(last, next(graph.trace(flat))[last.inputs[0]], wanted[last.output])
    return graph


def take_unsigned_pixels(graph: Graph) -> None:
    """Make an int8 graph take and give plain uint8."""
    given, taken = (
        end.like(dtype=np.dtype(np.uint8), steps=1 / 255, zero=0)
        for end in (graph.input, graph.output)
    )
    first, last = (
        Operator("QUANTIZE", [given], graph.input),
        Operator("QUANTIZE", [graph.output], taken),
    )
    graph.input, graph.operators, graph.output = given, [first, *graph.operators, last], taken


def halve_weights(graph: Graph) -> None:
    """Store kernels as float16; but not those that read pixels, whose sums must stay exact."""
    pixels = pixel_tensors(graph)
    for op in graph.named(*CONVOLUTIONS):
        if len(op.sources) == 1 and op.sources[0] not in pixels:
            halved = Tensor.of(op.inputs[1].value.astype(np.float16))
            widen = Operator("DEQUANTIZE", [halved], Tensor(halved.shape))
            op.inputs[1] = graph.insert_before(op, widen)


def _give_range(tensor: Tensor, bounds: Range) -> None:
    low, high = bounds
    tensor.dtype, tensor.steps = np.dtype(np.int8), (high - low) / 255
    tensor.zero = round(-128 - low / tensor.steps)


def _covered(conv: Operator, image: np.ndarray, most: int = 1500) -> np.ndarray:
    """Some of the places that the kernel covers in a batch of one, as rows."""
    dilation = conv.options.dilationHFactor, conv.options.dilationWFactor
    spans = (np.array(conv.inputs[1].shape[1:3]) - 1) * dilation + 1
    windows = sliding_window_view(image[0], spans, (0, 1))[..., :: dilation[0], :: dilation[1]]
    stride = int(np.sqrt(windows[..., 0, 0, 0].size / most)) | 1  # odd, to meet every phase
    windows = np.moveaxis(windows[::stride, ::stride], 2, 4)
    return windows.reshape(-1, windows[0, 0].size)


def _inputs_seen(graph: Graph, windows: np.ndarray, with_products: bool) -> dict[Operator, _Seen]:
    seen = {
        op: _Seen()
        for op in graph.named("CONV_2D")
        if len(op.sources) == 1 and op.inputs[0].shape[3] == op.inputs[1].shape[3]
    }
    for values in graph.trace(windows if with_products else windows[::4]):
        for op, sums in seen.items():
            rows = _covered(op, values[op.inputs[0]]).astype(np.float64)
            sums.count, sums.total = sums.count + len(rows), sums.total + rows.sum(axis=0)
            sums.products += rows.T @ rows if with_products else 0
    return seen


def _round_weights(op: Operator, seen: _Seen | None, fit: bool) -> None:
    axis = 3 if op.name == "DEPTHWISE_CONV_2D" else 0
    kernel, mean = op.inputs[1].value.swapaxes(0, axis), seen and seen.total / seen.count
    if fit and seen:
        levels, steps = rounding.fitted(kernel, seen.products / seen.count - np.outer(mean, mean))  # type: ignore[arg-type]
    else:
        levels, steps = rounding.keeping_sums(kernel)
    op.inputs[1] = Tensor.of(levels.swapaxes(0, axis).astype(np.int8), steps=steps, axis=axis)
    if (bias := op.inputs[-1].value) is not None:  # a transposed convolution may have none
        if seen:  # which makes up for the rounding, on average
            bias = bias + (kernel.reshape(len(kernel), -1) - _rows(op.inputs[1])) @ mean
        steps = steps * op.sources[0].steps
        levels = np.clip(np.rint(bias / steps), -(2**30), 2**30)
        op.inputs[-1] = Tensor.of(levels.astype(np.int32), steps=steps)


def _rows(kernel: Tensor) -> np.ndarray:
    return real(kernel, kernel.value).reshape(kernel.shape[0], -1)


def _round_inputs(graph: Graph, op: Operator) -> None:
    output, is_shared = op.output, op.name in (*ONE_RANGE, "PADV2")
    for index, tensor in enumerate(op.inputs):
        if tensor.value is not None and tensor.dtype == np.float32:
            _give_range(tensor, (tensor.value.min(initial=0), tensor.value.max(initial=1e-6)))
            if is_shared:
                tensor.steps, tensor.zero = output.steps, output.zero
            tensor.value = np.clip(np.rint(tensor.value / tensor.steps) + tensor.zero, -128, 127)
        elif op.name in ONE_RANGE and (tensor.steps, tensor.zero) != (output.steps, output.zero):
            rescale = Operator("QUANTIZE", [tensor], output.like(shape=tensor.shape))
            op.inputs[index] = graph.insert_before(op, rescale)


def _level(conv: Operator, given: np.ndarray, wanted: np.ndarray) -> None:
    """Shift the bias, so that on a flat field the convolution gives what it does in float."""
    if conv.activation:
        return
    row, column, bias = given.shape[1] // 2 - 6, given.shape[2] // 2 - 6, conv.inputs[2]
    middle = given[:, max(row, 0) :, max(column, 0) :][:, :12, :12]
    outputs = _covered(conv, middle) @ _rows(conv.inputs[1]).T + real(bias, bias.value)
    offsets = outputs - np.median(wanted, axis=(0, 1, 2))
    lowest, highest = offsets.min(axis=0), offsets.max(axis=0)
    room = np.maximum(FLAT_TOLERANCE - (highest - lowest) / 2, 0)
    centre = (lowest + highest) / 2
    excess = np.where(
        np.ptp(wanted, axis=(0, 1, 2)) < 1e-4, centre - np.clip(centre, -room, room), 0
    )
    bias.value -= np.rint(excess / bias.steps).astype(np.int32)
