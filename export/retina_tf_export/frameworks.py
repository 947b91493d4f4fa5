"""Convert a model, for images of any size, to ONNX or to a SavedModel, and run the result."""

import importlib.util
import tempfile
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.core.quiet import stderr_hidden
from retina_tf.models.probing import Probed, Run
from retina_tf.runtime import Contract, Runner
from retina_tf.runtime.tiling import Network
from retina_tf_export.targets import ONNX, SAVED_MODEL_FILES


class Converted(Runner):
    """Gives the model each frame whole, so that a check covers its own padding."""

    dtype, inset = np.dtype(np.float32), True

    def __init__(self, files: dict[str, bytes], on_batch: Run, contract: Contract) -> None:
        super().__init__(threads=1)
        self.files, self.on_batch = files, on_batch
        self.contract = Contract(contract.scale, None, channels=contract.channels)

    def new_network(self) -> Network:
        return lambda window: self.on_batch(window[None])[0]


def convert(probed: Probed, target: str, label: str) -> Converted:
    if target == "onnx" and not all(map(importlib.util.find_spec, ("tf2onnx", "onnxruntime"))):
        raise InputError(
            "target onnx: needs tf2onnx and onnxruntime; install retina-tf's onnx extra"
        )
    images = tf.TensorSpec((None, None, None, probed.contract.channels), name="image")
    try:
        with stderr_hidden():
            files, on_batch = _CONVERTERS[target](probed, images)
    except OSError:
        raise
    except Exception as error:  # each converter has its own, of many lines
        raise InputError(f"{label}: has a layer that cannot go to {target}") from error
    return Converted(files, on_batch, probed.contract)


def _of_any_size(probed: Probed) -> Callable[[tf.Tensor], tf.Tensor]:
    """As the runtime does, it repeats the last row and column up to the model's alignment."""
    contract = probed.contract

    def upscale(image: tf.Tensor) -> tf.Tensor:
        if contract.alignment == 1:
            return tf.cast(probed.model(image), tf.float32)
        sides = tf.shape(image)[1], tf.shape(image)[2]
        for axis, side in enumerate(sides, 1):
            aligned = (side + contract.alignment - 1) // contract.alignment * contract.alignment
            image = tf.gather(image, tf.minimum(tf.range(aligned), side - 1), axis=axis)
        larger = tf.cast(probed.model(image), tf.float32)
        return larger[:, : sides[0] * contract.scale, : sides[1] * contract.scale]

    return upscale


def _to_onnx(probed: Probed, images: tf.TensorSpec) -> tuple[dict[str, bytes], Run]:
    import onnxruntime

    from retina_tf_export.onnx_file import onnx_file

    content = onnx_file(_of_any_size(probed), images)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return {ONNX: content}, lambda batch: session.run(None, {images.name: batch})[0]


def _to_saved_model(probed: Probed, images: tf.TensorSpec) -> tuple[dict[str, bytes], Run]:
    archive = keras.export.ExportArchive()
    archive.track(probed.model)
    archive.add_endpoint("serve", _of_any_size(probed), [images])
    with tempfile.TemporaryDirectory() as scratch:
        place = str(Path(scratch, SAVED_MODEL_FILES[0]).parent)
        archive.write_out(place, verbose=False)
        loaded = tf.saved_model.load(place)
        files = {name: Path(scratch, name).read_bytes() for name in SAVED_MODEL_FILES}
    return files, lambda batch: loaded.serve(batch).numpy()


_CONVERTERS = {"onnx": _to_onnx, "savedmodel": _to_saved_model}
