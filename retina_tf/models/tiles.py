"""A Keras model's float graph for a tile of any side, and how a frame is tiled with it."""

import functools
from dataclasses import replace

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.models.convert import stated, to_file, to_graph
from retina_tf.models.graph import Graph
from retina_tf.models.probing import Probed, noise
from retina_tf.models.simplify import drop_edge_padding, simplify
from retina_tf.runtime import Runner, Upscaler

SMALL_TILE = 48  # on which a graph is tried and calibrated
# These hold sizes in their constants.
SIZED = (
    "GATHER",
    "RESHAPE",
    "RESIZE_BILINEAR",
    "RESIZE_NEAREST_NEIGHBOR",
    "SLICE",
    "TRANSPOSE_CONV",
    "SPACE_TO_BATCH_ND",
    "BROADCAST_TO",
)


class Tiles:
    """A model that repeats the image's edge and then pads nothing gives a tile from its halo.

    Any other is inset: it gives its whole window, of which the tiling keeps the middle.
    """

    def __init__(self, probed: Probed, keras_runner: Runner, label: str) -> None:
        if probed.contract.halo is None:
            raise InputError(f"{label}: sees too much of the image to be cut into tiles for export")
        self._model, self._label, self.contract = probed.model, label, probed.contract
        self._converted = functools.cache(self._convert)
        self.small = self.contract.aligned(max(SMALL_TILE, probed.contract.halo))
        self.inset, graph = False, self._converted(self.small).copy()
        if halo := drop_edge_padding(graph):
            self.contract = replace(self.contract, halo=halo)
            image = noise(self.small + 9, self.small + 9, self.contract.channels)[1]
            tiled = Upscaler(to_file(graph, stated(self.contract)))
            if np.allclose(tiled(image), keras_runner(image), atol=1e-4):
                return
        self.inset, self.contract = True, probed.contract

    def graph(self, tile: int) -> Graph:
        graph = self._converted(tile + 2 * (self.contract.halo or 0) * self.inset).copy()
        if not self.inset:
            drop_edge_padding(graph)
        return graph

    def is_resizable(self) -> bool:
        graph = self.graph(self.small)
        ends = [op.inputs[2].value for op in graph.named("STRIDED_SLICE")]
        return not graph.named(*SIZED) and all(
            end is not None and (end[:3] <= 0).all() for end in ends
        )

    def _convert(self, side: int) -> Graph:
        try:
            graph = to_graph(self._model, side, self.contract.channels)
        except Exception as error:  # the converter has its own, of many lines
            raise InputError(f"{self._label}: has a layer that TFLite cannot express") from error
        simplify(graph)
        return graph
