"""Convert, check, and only then write."""

import math
import numbers
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.core.quiet import check_keras_backend, start_tensorflow
from retina_tf.datasets import Photograph
from retina_tf.models.convert import stated, to_file
from retina_tf.models.files import Model, label, open_model
from retina_tf.models.graph import Graph
from retina_tf.models.probing import Probed
from retina_tf.models.runner import KerasRunner
from retina_tf.models.tiles import Tiles
from retina_tf.runtime import Upscaler
from retina_tf_export import bundle, frameworks, pictures, quantize, rewrite
from retina_tf_export.folder import check_folder
from retina_tf_export.nearest import resize_by_nearest
from retina_tf_export.ranges import residual_of
from retina_tf_export.targets import TARGETS, TFLITE, Target
from retina_tf_export.verify import MOST_LEVELS, Difference, Verifier, levels_at_odd_sizes

MOST_LOSS, MOST_LOSS_IF_ROUNDED_TWICE = 0.1, 0.3  # dB


def export(
    model: Model,
    folder: str | os.PathLike,
    *,
    scale: int | None = None,
    target: str = "cpu",
    precision: str | None = None,
    tile: int | None = None,
    photos: str | os.PathLike | None = None,
    max_loss: float | None = None,
    signed: bool = False,
) -> dict[str, Any]:
    """What `retina-tf export` does. On any failure, it writes nothing.

    Args:
        model: A network's name, a `.keras` file or a Keras model.
        folder: Where to write. An earlier export there is replaced.
        scale: For a name it defaults to 2; any other model has its own.
        target: "cpu", "gpu", "npu" or "micro" for TFLite; or "onnx" or "savedmodel".
        precision: "int8", "float16" or "float32". TFLite defaults to int8; the rest are float32.
        tile: The side of a tile, without its halo. Each target has a default.
        photos: A folder of photographs to calibrate and check on.
        max_loss: The most dB that conversion may cost.
        signed: Whether an int8 file takes and gives each level minus 128, which is a tenth quicker.

    Returns:
        The card, as in `model.json`.

    Raises:
        InputError: If an argument is wrong, the target cannot run the model, the result differs
            too much from Keras's, or a file that no export wrote would be replaced.
    """
    check_keras_backend()
    start_tensorflow()
    device = _device(folder, target, precision, tile, photos, max_loss)
    check_folder(Path(folder), device.files)
    photographs = pictures.find(Path(photos) if photos else None)
    precision = precision or device.precisions[0]
    job = _Job(open_model(model, scale), label(model), Path(folder), target, precision, photographs)
    tile = tile and int(tile)
    if device.model == TFLITE:
        return _as_tflite(job, tile, max_loss, signed)
    return _of_any_size(job, tile or device.tile, MOST_LOSS if max_loss is None else max_loss)


@dataclass(frozen=True)
class _Job:
    probed: Probed
    name: str  # for messages
    folder: Path
    target: str
    precision: str
    photographs: list[Photograph]

    def facts(self, statement: dict, tile: int, found: Difference, max_loss: float) -> dict:
        """The start of the card."""
        return {
            "retina_tf_export": statement["format"],
            "network": self.probed.model.name,
            "target": self.target,
            "precision": self.precision,
            **{key: value for key, value in statement.items() if key != "format"},
            "tile": tile,
            "loss_db": found.loss_db,
            "loss_bound_db": max_loss,
            "largest_difference": found.levels,
        }


def _of_any_size(job: _Job, tile: int, max_loss: float) -> dict[str, Any]:
    """`tile` is only for the example tensors and the C tiler."""
    contract, keras_runner = job.probed.contract, KerasRunner(job.probed)
    converted = frameworks.convert(job.probed, job.target, job.name)
    checks = pictures.checks(job.photographs, contract.scale, contract.channels)
    verify = Verifier(keras_runner, checks)
    try:
        difference, at_odd_sizes = (
            verify(converted),
            levels_at_odd_sizes(converted.on_batch, keras_runner),
        )
    except Exception as error:  # each runtime has its own
        raise InputError(f"{job.name}: as {job.target}, it fails on some sizes of image") from error
    difference = replace(difference, levels=float(np.max([difference.levels, at_odd_sizes])))
    if fault := difference.fault(max_loss, MOST_LEVELS[job.precision]):
        raise InputError(f"{job.name}: {job.target} {fault}")
    statement = stated(contract, resizable=True, inset=True)
    facts = job.facts(statement, contract.aligned(tile), difference, max_loss)
    return bundle.write_bundle(job.folder, converted.files, converted, facts)


def _as_tflite(job: _Job, tile: int | None, max_loss: float | None, signed: bool) -> dict[str, Any]:
    name, target, precision, device = job.name, job.target, job.precision, TARGETS[job.target]
    keras_runner = KerasRunner(job.probed)
    tiles = Tiles(job.probed, keras_runner, name)
    contract, small = tiles.contract, _graph(tiles, tiles.small)
    tile = contract.aligned(tile or _default_tile(tiles, device))
    shown = pictures.make(job.photographs, contract.scale, small.input.shape[1], contract.channels)
    verify = Verifier(keras_runner, shown.checks)
    statement = stated(
        contract, resizable=device.resizable and tiles.is_resizable(), inset=tiles.inset
    )
    if max_loss is None:
        max_loss = MOST_LOSS if residual_of(small, exact=True) else MOST_LOSS_IF_ROUNDED_TWICE

    for fit in (False, True) if precision == "int8" else (False,):
        try:
            graph = _graph(tiles, tile)
            if precision == "int8":
                graph = _sized(
                    quantize.to_int8(small, shown.windows, fit=fit), graph, device, signed
                )
            elif precision == "float16":
                quantize.halve_weights(graph)
            content = to_file(graph, statement)
            difference = verify(Upscaler(content))
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"{name}: LiteRT cannot run one of its layers in {precision}"
            ) from error
        if unfit := _unfit(graph, device):
            unfit_names = ", ".join(sorted(unfit))
            raise InputError(
                f"{name}: cannot go to {target}: {device.summary} does not run {unfit_names}"
            )
        if not (fault := difference.fault(max_loss, MOST_LEVELS[precision])):
            break
    else:
        raise InputError(f"{name}: {precision} {fault}")
    facts = job.facts(statement, tile, difference, max_loss) | {"fine_tuned": fit}
    if device.arena_limit:
        facts["arena_bytes"] = _arena_bytes(graph)
    return bundle.write_tflite(job.folder, content, graph, facts)


def _device(
    folder: Any, target: Any, precision: Any, tile: Any, photos: Any, max_loss: Any
) -> Target:
    """The target, if every argument is sound."""
    for name, path in (("folder", folder), ("photos", photos or "")):
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"{name}: a folder's path, not {type(path).__name__}")
    if tile is not None and not (isinstance(tile, numbers.Integral) and 4 <= int(tile) <= 2048):
        raise InputError(f"tile {tile!r}: must be a whole number from 4 to 2048")
    if max_loss is not None and (not isinstance(max_loss, numbers.Real) or math.isnan(max_loss)):
        raise InputError(f"max_loss {max_loss!r}: must be a number")
    if target not in tuple(TARGETS):
        raise InputError(f"target {target}: not one of {', '.join(TARGETS)}")
    if precision not in (None, *TARGETS[target].precisions):
        raise InputError(f"target {target}: takes only {', '.join(TARGETS[target].precisions)}")
    return TARGETS[target]


def _graph(tiles: Tiles, tile: int) -> Graph:
    graph = tiles.graph(tile)
    resize_by_nearest(graph)
    return graph


def _unfit(graph: Graph, device: Target) -> set[str]:
    """The operators that it does not run."""
    unfit = {op.name for op in graph.operators} - device.operators if device.operators else set()
    most = device.most_axes or math.inf
    deep = (op for op in graph.operators if len(op.output.shape) > most)
    return unfit | {f"{op.name} in {len(op.output.shape)} dimensions" for op in deep}


def _sized(int8: Graph, floats: Graph, device: Target, signed: bool) -> Graph:
    """The small int8 graph, for the tile of `floats` and for the device."""
    int8.take_sizes(floats)
    if device.operators and "DEPTH_TO_SPACE" not in device.operators:
        rewrite.shuffle_by_transposed_convolution(int8)
    if not signed:
        quantize.take_unsigned_pixels(int8)
    return int8


def _arena_bytes(graph: Graph) -> int:
    """For TFLite Micro: the activations, with room for its planner's gaps and its own records."""
    return -(-round(1.2 * graph.peak_activation_bytes(item_size=1) + 12_000) // 1024) * 1024


def _default_tile(tiles: Tiles, device: Target) -> int:
    tile = device.tile
    while device.arena_limit and tile > 4:
        graph = _graph(tiles, tiles.contract.aligned(tile))
        quantize.take_unsigned_pixels(graph)
        if _arena_bytes(graph) <= device.arena_limit:
            break
        tile -= 8 if tile > 16 else 4
    return tile
