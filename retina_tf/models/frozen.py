"""A Keras model as a float TFLite file, which then runs without TensorFlow."""

import json
import re

import keras
import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.models.convert import stated, to_file
from retina_tf.models.probing import Probed, noise
from retina_tf.models.runner import KerasRunner
from retina_tf.models.tiles import Tiles
from retina_tf.runtime import Upscaler

FIXED_TILE = 128  # for a graph that holds its sizes
TOLERANCE = 1e-4  # a 40th of a level


def is_stock(model: keras.Model) -> bool:
    """Whether it is made only of Keras's own classes and functions."""
    config = json.dumps(keras.saving.serialize_keras_object(model))
    return not re.search(r'"module": (?!"keras[."])|"class_name": "Lambda"', config)


def to_tflite(probed: Probed) -> bytes | None:
    """Convert a model, and try the result against it.

    Args:
        probed: The model and its contract.

    Returns:
        A file for `runtime.Upscaler`, or None if LiteRT cannot give the model's own pixels.
    """
    in_keras = KerasRunner(probed)
    try:
        tiles = Tiles(probed, in_keras, probed.model.name)
        contract, is_resizable = tiles.contract, tiles.is_resizable()
        tile = tiles.small if is_resizable else contract.aligned(max(FIXED_TILE, tiles.small))
        statement = stated(contract, resizable=is_resizable, inset=tiles.inset)
        content = to_file(tiles.graph(tile), statement)
        in_litert, side = Upscaler(content), tile + 2 * (contract.halo or 0) + 9
        for image in noise(tiles.small + 5, side, contract.channels):
            if not np.allclose(in_litert(image), in_keras(image), atol=TOLERANCE):
                return None
    except (InputError, RuntimeError, ValueError):
        return None
    return content
