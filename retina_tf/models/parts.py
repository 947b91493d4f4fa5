"""The frame that every network is built in, from stock Keras layers only.

A model repeats the image's edge by its halo, runs unpadded convolutions, and clips to 0-1. The
middle part, its core, is what trains and what exports: it turns a tile plus halo into the tile.
"""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np

# Convolutions see pixels times this, which makes the faint detail of a retina about 1.
GAIN = 25.0
# Weights that training keeps in a subspace, each with the projection onto it.
Constraints = list[tuple[keras.Variable, Callable]]


@dataclass(frozen=True)
class Geometry:
    scale: int
    halo: int  # input pixels of context on each side of a tile


def framed(
    name: str, halo: int, core: Callable[[keras.KerasTensor], keras.KerasTensor]
) -> keras.Model:
    image = padded = keras.Input((None, None, 3), name="image")
    # TensorFlow has no edge padding, but mirroring only what is already a copy of the edge is.
    done = 0
    while done < halo:
        width = min(done + 1, halo - done)
        sides = ((0, 0), (width, width), (width, width), (0, 0))
        padded = keras.ops.pad(padded, sides, mode="symmetric")
        done += width
    upscaled = core(keras.layers.Identity(name="padded")(padded))
    return keras.Model(image, keras.layers.ReLU(max_value=1.0, name="clip")(upscaled), name=name)


def core_of(model: keras.Model) -> keras.Model:
    """The part between padding and clipping. It shares the model's weights."""
    return keras.Model(model.get_layer("padded").output, model.get_layer("clip").input)


def geometry(model: keras.Model) -> Geometry:
    side = 64
    scale = model.compute_output_shape((1, side, side, 3))[1] // side
    kept = core_of(model).compute_output_shape((1, side, side, 3))[1] // scale
    return Geometry(scale, (side - kept) // 2)


def learned_layers(model: keras.Model) -> list[keras.layers.Conv2D]:
    """The convolutions that training sets, first to last, whether or not they are frozen."""
    return [layer for layer in model.layers if layer.name.startswith("conv")]


def fixed_convolution(x: keras.KerasTensor, kernel: np.ndarray, name: str) -> keras.KerasTensor:
    layer = keras.layers.Conv2D(
        kernel.shape[3], kernel.shape[:2], use_bias=False, trainable=False, name=name
    )
    y = layer(x)
    layer.set_weights([kernel])
    return y


def zero_sum(kernel: keras.KerasTensor) -> keras.KerasTensor:
    """Make each input channel's taps sum to zero, so that the layer is blind to brightness."""
    return kernel - keras.ops.mean(kernel, axis=(0, 1), keepdims=True)


def flat_offset(core: keras.Model, halo: int) -> keras.KerasTensor:
    """What the network adds to one pixel of a flat field."""
    return core(keras.ops.full((1, 2 * halo + 1, 2 * halo + 1, 3), 0.5)) - 0.5


def level(model: keras.Model) -> None:
    """Shift the last bias so that a flat field comes out at the level it went in."""
    offset = keras.ops.convert_to_numpy(flat_offset(core_of(model), geometry(model).halo))
    bias = learned_layers(model)[-1].bias
    bias.assign_sub(GAIN * offset.reshape(bias.shape[0], -1).mean(axis=1))


def take_over(source: keras.Model, model: keras.Model) -> None:
    """Make `model` compute what `source` does, though it may be wider and deeper.

    At another scale, a last layer of another shape starts afresh.
    """
    (*old_hidden, old_last), (*hidden, last) = map(learned_layers, (source, model))
    pairs = list(zip(old_hidden, hidden, strict=False))
    if old_last.filters == last.filters:
        pairs.append((old_last, last))
    for old, new in pairs:
        kernel, bias = new.get_weights()
        inputs, outputs = old.kernel.shape[2:]
        kernel[..., :outputs] = 0  # old channels do not read the new ones yet
        kernel[:, :, :inputs, :outputs], bias[:outputs] = old.get_weights()
        new.set_weights([kernel, bias])
    for added in hidden[len(old_hidden) :]:
        identity = np.pad(np.eye(added.filters)[None, None], ((1, 1), (1, 1), (0, 0), (0, 0)))
        added.kernel.assign(identity)
