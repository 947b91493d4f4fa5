"""The `fundus` networks: two 3×3 layers at the input's resolution, around a chain at half of it.

Their result is added to the input pixel itself, not to an interpolation. Both are then whole grey
levels in int8, so the output is rounded once.
"""

import itertools

import keras
import numpy as np

from retina_tf.models import parts

REST = 0.08  # a new feature's value on a flat field


def build(scale: int, name: str, *, fine: int, coarse: int, depth: int) -> keras.Model:
    """`fine` and `coarse` count channels at the two resolutions, and `depth` the chain's layers."""
    halo, numbers = 2 * depth + 2, itertools.count(1)

    # The bound of relu6 is the int8 range, so strong edges saturate alike in float.
    def convolution(channels: int, side: int, **options: object) -> keras.Layer:
        options = {"activation": "relu6", "kernel_initializer": "he_normal"} | options
        return keras.layers.Conv2D(channels, side, name=f"conv{next(numbers)}", **options)

    def core(padded: keras.KerasTensor) -> keras.KerasTensor:
        detail = convolution(fine, 3)(keras.layers.Rescaling(parts.GAIN, name="amplify")(padded))
        x = convolution(coarse, 2, strides=2)(detail)
        for _ in range(depth):
            x = convolution(coarse, 3)(x)
        x = convolution(4 * fine, 1, activation=None)(x)
        detail = keras.layers.Cropping2D(2 * depth, name="skip")(detail)
        x = keras.layers.Add(name="join")([detail, keras.ops.depth_to_space(x, 2)])
        x = keras.layers.ReLU(max_value=6, name="joined")(x)
        x = convolution(3 * scale**2, 3, activation=None, kernel_initializer="zeros")(x)
        residual = keras.layers.Rescaling(1 / parts.GAIN, name="attenuate")(x)
        base = keras.layers.Cropping2D(halo, name="tile")(padded)
        if scale > 1:
            base = parts.fixed_convolution(base, np.tile(np.eye(3), (1, 1, 1, scale**2)), "enlarge")
        phases = keras.layers.Add(name="add")([base, residual])
        return keras.ops.depth_to_space(phases, scale) if scale > 1 else phases

    model = parts.framed(name, core, scale=scale, halo=halo, alignment=2)
    _start_linear(model)
    return model


def _start_linear(model: keras.Model) -> None:
    """Every ReLU starts open, and the chain near the identity. From random, most of it dies."""
    first, down, *chain, up, _ = parts.learned_layers(model)
    first.set_weights([parts.zero_sum(first.kernel), np.full(first.filters, REST)])
    for layer in (down, *chain, up):
        kernel = layer.kernel.numpy() * (0.7 if layer is down else 0.2)
        kernel += _identity(layer) if layer in chain else 0
        layer.set_weights([kernel, REST * ((layer is not up) - kernel.sum(axis=(0, 1, 2)))])


def _identity(layer: keras.Layer) -> np.ndarray:
    return np.pad(np.eye(layer.filters)[None, None], ((1, 1), (1, 1), (0, 0), (0, 0)))


def constraints(model: keras.Model) -> parts.Constraints:
    """Suits any model that starts with a convolution."""
    first = parts.learned_layers(model)[0]
    return [(first.kernel, parts.zero_sum)] if isinstance(first, keras.layers.Conv2D) else []


def take_over(source: keras.Model, model: keras.Model) -> None:
    """Make `model` compute what `source` does, though it is wider, deeper or of another scale."""
    (*old_chain, old_up, old_last), (*chain, up, last) = map(parts.learned_layers, (source, model))
    for old, new in zip(old_chain, chain, strict=False):
        _widen(new, *old.get_weights())
    for added in chain[len(old_chain) :]:
        added.set_weights([_identity(added), np.zeros(added.filters)])
    _widen(up, old_up.kernel.numpy(), old_up.bias.numpy(), phases=4)
    old_phases, phases = (_phase_centres(layer) for layer in (old_last, last))
    powers = min(len(old_phases), 2)  # a plane through the old phases gives the new ones
    line = np.vander(phases, powers) @ np.linalg.pinv(np.vander(old_phases, powers))
    line = np.eye(len(phases)) if len(phases) == len(old_phases) else line
    mix = np.kron(np.kron(line, line), np.eye(3)).T
    _widen(last, *(weights @ mix for weights in old_last.get_weights()))


def _widen(layer: keras.Layer, kernel: np.ndarray, bias: np.ndarray, phases: int = 1) -> None:
    """Put the weights in the layer's first channels, which do not read the other channels yet."""
    wide_kernel, wide_bias = layer.get_weights()
    each = len(bias) // phases
    kept = (np.arange(phases)[:, None] * (len(wide_bias) // phases) + np.arange(each)).ravel()
    wide_kernel[..., kept] = 0
    wide_kernel[:, :, : kernel.shape[2], kept], wide_bias[kept] = kernel, bias
    layer.set_weights([wide_kernel, wide_bias])


def _phase_centres(last: keras.Layer) -> np.ndarray:
    scale = round((last.filters / 3) ** 0.5)
    return (np.arange(scale) + 0.5) / scale
