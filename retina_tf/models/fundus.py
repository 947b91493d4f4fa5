"""The `fundus` networks: a chain of 3×3 convolutions at the input's resolution.

The chain's result is added to the input pixel itself, not to an interpolation. Both are then
whole grey levels in int8, so the output is rounded once.
"""

import keras
import numpy as np

from retina_tf.models import parts

SIZES = {  # channels, and each hidden layer's dilation
    "fundus": (32, (1, 1, 2, 2)),
    "fundus-large": (48, (1, 1, 2, 2, 3, 1)),
}


def build(scale: int, name: str = "fundus") -> keras.Model:
    channels, dilations = SIZES[name]
    halo = sum(dilations) + 1

    def core(padded: keras.KerasTensor) -> keras.KerasTensor:
        x = keras.layers.Rescaling(parts.GAIN, name="amplify")(padded)
        for number, dilation in enumerate(dilations, 1):
            # The bound of relu6 is the int8 range, so strong edges saturate alike in float.
            x = keras.layers.Conv2D(
                channels,
                3,
                dilation_rate=dilation,
                activation="relu6",
                kernel_initializer="he_normal",
                name=f"conv{number}",
            )(x)
        last = f"conv{len(dilations) + 1}"
        x = keras.layers.Conv2D(3 * scale**2, 3, kernel_initializer="zeros", name=last)(x)
        residual = keras.layers.Rescaling(1 / parts.GAIN, name="attenuate")(x)
        repeat = np.tile(np.eye(3), scale**2)[None, None]
        tile = keras.layers.Cropping2D(halo, name="tile")(padded)
        base = parts.fixed_convolution(tile, repeat, "enlarge")
        return keras.ops.depth_to_space(keras.layers.Add(name="add")([base, residual]), scale)

    model = parts.framed(name, halo, core)
    first = model.get_layer("conv1").kernel
    first.assign(parts.zero_sum(first))
    return model


def constraints(model: keras.Model) -> parts.Constraints:
    return [(model.get_layer("conv1").kernel, parts.zero_sum)]
