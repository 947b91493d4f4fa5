"""Restate operators that a device lacks."""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from retina_tf.models.graph import Graph, Operator, Tensor


def shuffle_by_transposed_convolution(graph: Graph) -> None:
    """In an int8 graph, DEPTH_TO_SPACE by 2 or 4 as one-hot transposed convolutions of stride 2."""
    options = schema.TransposeConvOptionsT()
    options.padding, options.strideH, options.strideW = schema.Padding.VALID, 2, 2
    for op in graph.named("DEPTH_TO_SPACE"):
        block = op.options.blockSize
        if block not in (2, 4):
            continue
        while block > 1:
            block //= 2
            _, height, width, channels = op.inputs[0].shape
            order = 127 * np.eye(channels, dtype=np.int8).reshape(2, block, 2, block, -1, channels)
            kernel = order.transpose(1, 3, 4, 0, 2, 5).reshape(-1, 2, 2, channels)
            shape = (1, 2 * height, 2 * width, len(kernel))
            weights = Tensor.of(kernel, steps=np.full(len(kernel), 1 / 127))
            inputs = [Tensor.of(np.array(shape, np.int32)), weights, op.inputs[0]]
            new = Operator(
                "TRANSPOSE_CONV", inputs, op.output.like(shape=shape), copy.copy(options)
            )
            op.inputs[0] = graph.insert_before(op, new)
        graph.bypass(op)
