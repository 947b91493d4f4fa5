"""The `fundus` network: a short chain of 3×3 convolutions at the input's resolution.

The chain's result is added to the input pixel itself, not to an interpolation. Both are then
whole grey levels in int8, so the output is rounded once.
"""

from collections.abc import Callable

import keras
import numpy as np

from retina_tf.models import parts

HIDDEN = ((32, 1), (32, 1), (32, 2), (32, 2))  # channels and dilation


def build(scale: int) -> keras.Model:
    halo = sum(dilation for _, dilation in HIDDEN) + 1

    def core(padded: keras.KerasTensor) -> keras.KerasTensor:
        x = keras.layers.Rescaling(parts.GAIN, name="amplify")(padded)
        for number, (channels, dilation) in enumerate(HIDDEN, 1):
            # The bound of relu6 is the int8 range, so strong edges saturate alike in float.
            x = keras.layers.Conv2D(
                channels,
                3,
                dilation_rate=dilation,
                activation="relu6",
                kernel_initializer="he_normal",
                name=f"conv{number}",
            )(x)
        last = f"conv{len(HIDDEN) + 1}"
        x = keras.layers.Conv2D(3 * scale**2, 3, kernel_initializer="zeros", name=last)(x)
        residual = keras.layers.Rescaling(1 / parts.GAIN, name="attenuate")(x)
        repeat = np.tile(np.eye(3), scale**2)[None, None]
        tile = keras.layers.Cropping2D(halo, name="tile")(padded)
        base = parts.fixed_convolution(tile, repeat, "enlarge")
        return keras.ops.depth_to_space(keras.layers.Add(name="add")([base, residual]), scale)

    model = parts.framed("fundus", halo, core)
    first = model.get_layer("conv1").kernel
    first.assign(parts.zero_sum(first))
    return model


def constraints(model: keras.Model) -> list[tuple[keras.Variable, Callable]]:
    """Weights that training keeps in a subspace, each with the projection onto it."""
    return [(model.get_layer("conv1").kernel, parts.zero_sum)]
