"""Resume a run that 0.3.0 left unfinished. Its checkpoint holds weights but not their network."""

from dataclasses import replace

import keras
import numpy as np

from retina_tf.models import fundus, parts
from retina_tf.models.probing import Probed
from retina_tf.runtime.contract import Contract
from retina_tf.training.record import Record
from retina_tf.training.settings import Start

DILATIONS = {32: (1, 1, 2, 2), 48: (1, 1, 2, 2, 3, 1)}  # by channels


def unfinished_network(record: Record, start: Start) -> Start:
    """`start`, with the network that the checkpoint is of."""
    model, scale = start.probed.model, start.probed.contract.scale
    if record.is_finished or record.fits(model):
        return start
    channels = len(record.weights[0])
    halo = sum(DILATIONS[channels]) + 1

    def core(padded: keras.KerasTensor) -> keras.KerasTensor:
        x = keras.layers.Rescaling(parts.GAIN)(padded)
        for number, rate in enumerate(DILATIONS[channels], 1):
            options = {"dilation_rate": rate, "activation": "relu6", "name": f"conv{number}"}
            x = keras.layers.Conv2D(channels, 3, **options)(x)
        x = keras.layers.Conv2D(3 * scale**2, 3, name=f"conv{number + 1}")(x)
        repeat = np.tile(np.eye(3), (1, 1, 1, scale**2))
        base = parts.fixed_convolution(keras.layers.Cropping2D(halo)(padded), repeat, "enlarge")
        return keras.ops.depth_to_space(base + keras.layers.Rescaling(1 / parts.GAIN)(x), scale)

    model = parts.framed(model.name, core, scale=scale, halo=halo)
    probed = Probed(model, Contract(scale, halo))
    return replace(start, probed=probed, constraints=fundus.constraints(model), is_trained=False)
