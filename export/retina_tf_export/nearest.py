"""Keras's UpSampling2D converts to tiling in five dimensions, which no accelerator runs."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from retina_tf.models.graph import Graph, Operator, Tensor


def resize_by_nearest(graph: Graph) -> None:
    """Put one RESIZE_NEAREST_NEIGHBOR for each chain of operators that only repeats pixels."""
    for first in graph.named("RESHAPE"):
        chain, source = [first], first.inputs[0]
        while len(chain[-1].output.shape) > 4 and (
            following := graph.only_reader(chain[-1].output, "RESHAPE", "TILE")
        ):
            chain.append(following)
        output = chain[-1].output
        if len(source.shape) == len(output.shape) == 4 and _repeats_pixels(chain):
            options = schema.ResizeNearestNeighborOptionsT()
            options.halfPixelCenters = True  # so that no place falls between two pixels
            inputs = [source, Tensor.of(np.array(output.shape[1:3], np.int32))]
            graph.insert_before(first, Operator("RESIZE_NEAREST_NEIGHBOR", inputs, output, options))
            graph.operators = [op for op in graph.operators if op not in chain]


def _repeats_pixels(chain: list[Operator]) -> bool:
    old, new = chain[0].inputs[0].shape, chain[-1].output.shape
    if any(op.inputs[1].value is None for op in chain):
        return False
    places = moved = np.arange(math.prod(old), dtype=np.int32).reshape(old)
    for op in chain:
        is_tile = op.name == "TILE"
        moved = np.tile(moved, op.inputs[1].value) if is_tile else moved.reshape(op.output.shape)
    return np.array_equal(moved, places.repeat(new[1] // old[1], 1).repeat(new[2] // old[2], 2))
