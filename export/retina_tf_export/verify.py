"""Run a TFLite file against the Keras model that it came from."""

import keras
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from retina_tf.core import pixels
from retina_tf.core.quiet import stderr_hidden
from retina_tf.data.patches import from_mosaic, to_mosaic
from retina_tf.data.pipeline import Example
from retina_tf.evaluation.fidelity import psnr
from retina_tf.models import parts
from retina_tf.runtime.tiling import Network, upscale_tiles

MOST_LOSS = {"fundus": 0.1, "fundus-large": 0.1, "srcnn": 0.3}  # dB


def tflite_network(content: bytes) -> tuple[Network, np.dtype]:
    """One call of the file as it stands, and the type that it takes."""
    interpreter = Interpreter(model_content=content)
    with stderr_hidden():
        interpreter.allocate_tensors()
    (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()

    def network(window: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(given["index"], window[None])
        interpreter.invoke()
        return interpreter.get_tensor(taken["index"])[0]

    return network, np.dtype(given["dtype"])


def measure_loss(
    content: bytes, tile: int, model: keras.Model, checks: dict[str, Example]
) -> dict[str, float]:
    """Mean PSNR of the Keras model minus that of the file, in dB, with both rounded to 8 bits."""
    network, dtype = tflite_network(content)
    core, geometry = parts.core_of(model), parts.geometry(model)
    margin, losses = geometry.halo * geometry.scale, {}
    for name, check in checks.items():
        # Side by side in one frame: each patch has its halo, so its neighbours do not matter.
        inputs = check["input"].numpy()
        frame = pixels.from_float(to_mosaic(inputs), dtype)
        upscaled = upscale_tiles(frame, [network], **vars(geometry), tile=(tile, tile))
        patches = from_mosaic(upscaled, len(inputs))
        exported = pixels.to_float(patches[:, margin:-margin, margin:-margin])
        targets = check["target"].numpy() * 255
        before, after = (
            np.mean(list(map(psnr, targets, pixels.from_float(outputs, np.uint8))))
            for outputs in (core(inputs).numpy(), exported)
        )
        losses[name] = round(float(before - after), 4)
    return losses
