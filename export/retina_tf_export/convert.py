"""From a model's real graph to a TFLite graph. The only caller of TensorFlow's converter."""

import json
import warnings
from collections.abc import Callable

import tensorflow as tf

from retina_tf.core.quiet import stderr_hidden
from retina_tf.runtime import Contract
from retina_tf.runtime.litert import LABEL
from retina_tf_export.graph import Graph
from retina_tf_export.nearest import resize_by_nearest


def to_graph(function: Callable[[tf.Tensor], tf.Tensor], side: int, channels: int) -> Graph:
    """In float32, for one window of that side."""
    run = tf.function(lambda x: tf.cast(function(x), tf.float32), autograph=False)
    traced = run.get_concrete_function(tf.TensorSpec((1, side, side, channels)))
    with warnings.catch_warnings(action="ignore"), stderr_hidden():
        # Without an owner of the variables, the converter makes them constants.
        graph = Graph.read(tf.lite.TFLiteConverter.from_concrete_functions([traced]).convert())
    resize_by_nearest(graph)
    return graph


def stated(contract: Contract, *, resizable: bool = False, inset: bool = False) -> dict:
    """What a file says of itself. It has the oldest format that can say it."""
    return {
        "format": 2 if inset or contract.channels == 1 else 1,
        "scale": contract.scale,
        "halo": contract.halo,
        "alignment": contract.alignment,
        "resizable": resizable,
        "inset": inset,
    }


def to_file(graph: Graph, statement: dict) -> bytes:
    """One that `runtime.Upscaler` can tile a frame with."""
    return graph.write(LABEL + json.dumps(statement, separators=(",", ":")))
