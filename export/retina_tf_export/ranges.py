"""Choose each tensor's int8 range, so that pixels stay whole grey levels where they can."""

import numpy as np

from retina_tf.models.graph import Graph, Operator, Tensor
from retina_tf.models.simplify import clips

Range = tuple[float, float]
PIXELS = (0.0, 1.0)
RESIDUAL = (-128 / 255, 127 / 255)  # in whole grey levels, so adding it to pixels rounds nothing
RELU, RELU6 = 1, 3  # as fused activations
FIXED = {"LOGISTIC": (0.0, 255 / 256), "TANH": (-1.0, 127 / 128)}  # by TFLite
# These give their input's own levels, in another place.
MOVES = (
    *("STRIDED_SLICE", "SLICE", "SPLIT", "SPLIT_V", "GATHER", "PAD", "PADV2", "MIRROR_PAD", "TILE"),
    *("DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "RESHAPE", "TRANSPOSE", "EXPAND_DIMS", "SQUEEZE"),
    *("RESIZE_NEAREST_NEIGHBOR", "MAX_POOL_2D", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"),
)
KEEP_RANGE = (*MOVES, "RESIZE_BILINEAR", "AVERAGE_POOL_2D")


def origin(graph: Graph, tensor: Tensor) -> Tensor:
    """The tensor whose range this one must share."""
    for op in reversed(graph.named(*KEEP_RANGE)):
        if tensor in (op.output, *op.further_outputs):
            tensor = op.sources[0]
    return tensor


def pixel_tensors(graph: Graph, *, exact: bool = False) -> set[Tensor]:
    """The input, and its copies and weighted means; if `exact`, only those that round nothing."""
    found = {graph.input}
    for op in graph.operators:
        if op.sources and op.sources[0] in found:
            is_mean = _is_mean(op) and not (exact and np.any(op.inputs[1].value % 1))
            if is_mean or op.name in (MOVES if exact else KEEP_RANGE):
                found |= {op.output, *op.further_outputs}
    return found


def residual_of(graph: Graph, *, exact: bool = False) -> Tensor | None:
    """What is added to pixels to give the output, if that is how it is made."""
    add, pixels = graph.maker(origin(graph, graph.output), "ADD"), pixel_tensors(graph, exact=exact)
    others = [tensor for tensor in add.sources if tensor not in pixels] if add else []
    return origin(graph, others[0]) if add and len(add.sources) == 2 and len(others) == 1 else None


def choose_ranges(graph: Graph, windows: np.ndarray) -> dict[Tensor, Range]:
    """For each origin. Also drops clips that a range stands in for, and equalizes channels."""
    pinned = {origin(graph, t): PIXELS for t in (*pixel_tensors(graph), graph.output)}
    for clip in clips(graph):
        if graph.only_reader(clip[0].inputs[0], clip[0].name):
            pinned[origin(graph, clip[0].inputs[0])] = PIXELS
            for op in clip:
                graph.bypass(op)
    lows, highs = _extremes(graph, windows)
    for conv in graph.named("CONV_2D"):
        _equalize(graph, conv, highs)
    ranges = {t: (min(lows[t].min(), 0), max(highs[t].max(), 1e-6)) for t in lows}
    for op in graph.operators:
        if op.activation == RELU6 and ranges[op.output][1] > 1:  # any picture may reach the bound
            ranges[op.output] = (0, 6)
            _bound_the_addends(graph, op, ranges)
        if op.name in FIXED:
            pinned[op.output] = FIXED[op.name]
    if (residual := residual_of(graph)) and max(np.abs(ranges[residual])) < 0.75:
        pinned.setdefault(residual, RESIDUAL)
    return ranges | pinned


def _is_mean(op: Operator) -> bool:
    if op.name != "CONV_2D" or len(op.sources) > 1 or op.activation:
        return False
    kernel, bias = (tensor.value for tensor in op.inputs[1:])
    return np.allclose(kernel.sum(axis=(1, 2, 3)), 1, atol=1e-5) and not bias.any()


def _extremes(graph: Graph, windows: np.ndarray) -> tuple[dict, dict]:
    """The least and greatest value of each channel of each tensor."""
    lows: dict[Tensor, np.ndarray] = {}
    highs: dict[Tensor, np.ndarray] = {}
    for values in graph.trace(windows):
        for tensor, value in values.items():
            rows = np.atleast_2d(value).reshape(-1, np.atleast_1d(value).shape[-1])
            lows[tensor] = np.minimum(lows.get(tensor, np.inf), rows.min(axis=0))
            highs[tensor] = np.maximum(highs.get(tensor, -np.inf), rows.max(axis=0))
    return lows, highs


def _equalize(graph: Graph, conv: Operator, highs: dict[Tensor, np.ndarray]) -> None:
    """Between two convolutions, scale each ReLU channel to fill the range, and the next back."""
    following = graph.only_reader(conv.output, "CONV_2D")
    if conv.activation == RELU and following and len(conv.sources + following.sources) == 2:
        peaks = highs[conv.output]
        if len(peaks) == following.inputs[1].shape[3]:  # not grouped
            gains = (peaks.max() + 1e-6) / np.maximum(peaks, peaks.max() / 16 + 1e-6)
            conv.inputs[1].value *= gains[:, None, None, None]
            conv.inputs[2].value *= gains
            following.inputs[1].value /= gains


def _bound_the_addends(graph: Graph, add: Operator, ranges: dict[Tensor, Range]) -> None:
    """Where a sum is bounded to 0-6, a signed addend needs just the range that can change it."""
    if add.name == "ADD" and len(add.sources) == 2:
        for addend, other in (add.sources, add.sources[::-1]):
            source, (least, most) = origin(graph, addend), ranges[origin(graph, other)]
            is_only = graph.only_reader(source, "ADD", *MOVES) and graph.only_reader(addend, "ADD")
            if is_only and ranges[source][0] < 0:
                ranges[source] = -min(most, 6), 6 - max(least, -6)
