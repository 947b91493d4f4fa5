"""The frame that our networks are built in, from stock Keras layers only.

A model repeats the image's edge by its halo, runs unpadded convolutions, and clips to 0-1.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

import keras
import numpy as np
from keras import KerasTensor, ops

# Convolutions see pixels times this, which makes the faint detail of a retina about 1.
GAIN = 25.0
# Weights that training keeps in a subspace, each with the projection onto it.
Constraints = list[tuple[keras.Variable, Callable]]


def framed(
    name: str,
    core: Callable[[KerasTensor], KerasTensor],
    *,
    scale: int,
    halo: int,
    alignment: int = 1,
    channels: int = 3,
) -> keras.Model:
    """For any size of image. `core` turns a tile with its halo into the tile, enlarged."""
    image = padded = keras.Input((None, None, channels), name="image")
    # Stock layers have no edge padding and cannot read a size, so they count a row's ones instead.
    ones = {
        1: ops.ones_like(image[0, :, 0, 0], "int32"),
        2: ops.ones_like(image[0, 0, :, 0], "int32"),
    }
    for axis, line in ones.items():
        aligned = ops.repeat(line[..., ::alignment], alignment)
        places = ops.cumsum(ops.pad(aligned, [(halo, halo)], constant_values=1)) - (halo + 1)
        padded = ops.take(padded, ops.minimum(ops.maximum(places, 0), ops.sum(line) - 1), axis)
    upscaled = core(keras.layers.Identity(name="padded")(padded))
    upscaled = keras.layers.ReLU(max_value=1.0, name="clip")(upscaled)
    if alignment > 1:
        for axis, line in ones.items():
            upscaled = ops.take(upscaled, ops.cumsum(ops.repeat(line, scale)) - 1, axis)
    return keras.Model(image, upscaled, name=name)


def learned_layers(layer: keras.Layer) -> list[keras.Layer]:
    """Those that training sets, first to last."""
    if isinstance(layer, keras.Model):
        return [inner for part in layer.layers for inner in learned_layers(part)]
    return [layer] if layer.trainable_weights else []


def own_classes(model: keras.Model) -> AbstractContextManager:
    """Within it, a copy of `model` can be built though its custom layers are not registered."""
    classes = {type(layer).__name__: type(layer) for layer in (model, *model.layers)}
    return keras.saving.custom_object_scope(classes)


def fixed_convolution(x: KerasTensor, kernel: np.ndarray, name: str) -> KerasTensor:
    layer = keras.layers.Conv2D(
        kernel.shape[3], kernel.shape[:2], use_bias=False, trainable=False, name=name
    )
    y = layer(x)
    layer.set_weights([kernel])
    return y


def zero_sum(kernel: KerasTensor) -> KerasTensor:
    """Make each input channel's taps sum to zero, so that the layer is blind to brightness."""
    return kernel - ops.mean(kernel, axis=(0, 1), keepdims=True)
