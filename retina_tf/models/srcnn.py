"""SRCNN (Dong et al. 2016): 9×9×64, 5×5×32 and 5×5×1 on the bicubically enlarged luma.

A new model starts as the identity: channel 0 of each layer carries the luma through untouched,
and the other channels see only detail. Training keeps it so. It converges in minutes, and int8
export can leave the carrier out and spend all 8 bits on detail.
"""

import math
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import scipy.io

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.core.pixels import CUBIC_REACH
from retina_tf.models import parts

LAYERS = ((64, 9), (32, 5), (1, 5))  # channels and kernel side
REACH = sum(side // 2 for _, side in LAYERS)  # in output pixels
PEDESTAL = 0.25 * parts.GAIN  # lifts the carrier, so that ReLU spares bicubic's undershoot


def build(scale: int, name: str = "srcnn") -> keras.Model:
    context = math.ceil(REACH / scale)

    def core(padded: keras.KerasTensor) -> keras.KerasTensor:
        phases = parts.fixed_convolution(padded, _bicubic_kernel(scale), "enlarge")
        enlarged = keras.ops.depth_to_space(phases, scale)
        enlarged = keras.layers.Cropping2D(context * scale - REACH, name="trim")(enlarged)
        luma = parts.fixed_convolution(enlarged, pixels.LUMA.reshape(1, 1, 3, 1), "luma")
        x = keras.layers.Rescaling(parts.GAIN, name="amplify")(luma)
        for number, (channels, side) in enumerate(LAYERS, 1):
            hidden = number < len(LAYERS)
            x = keras.layers.Conv2D(
                channels,
                side,
                activation="relu" if hidden else None,
                kernel_initializer="he_normal" if hidden else "zeros",
                name=f"conv{number}",
            )(x)
        restored = keras.layers.Rescaling(1 / parts.GAIN, name="attenuate")(x)
        chroma = keras.layers.Subtract(name="chroma")([enlarged, luma])
        chroma = keras.layers.Cropping2D(REACH, name="tile")(chroma)
        return keras.layers.Add(name="add")([chroma, restored])

    model = parts.framed(name, core, scale=scale, halo=CUBIC_REACH + context)
    first = model.get_layer("conv1").kernel
    first.assign(4 * first)  # spread over 81 taps, a retina's grain is otherwise too faint to see
    for variable, project in constraints(model):
        variable.assign(project(variable))
    model.get_layer("conv3").bias.assign([-PEDESTAL])
    return model


def constraints(model: keras.Model) -> parts.Constraints:
    first, second, third = parts.learned_layers(model)

    def pin(variable: keras.Variable, value: np.ndarray, *where: object) -> Callable:
        pinned = np.zeros(variable.shape, bool)
        for index in where:
            pinned[index] = True  # type: ignore[call-overload]
        return lambda weights: keras.ops.where(pinned, value.astype(np.float32), weights)

    reads, writes = np.s_[:, :, 0], np.s_[..., 0]
    pin_first = pin(first.kernel, carrier(first.kernel.shape), writes)
    return [
        (first.kernel, lambda kernel: pin_first(parts.zero_sum(kernel))),
        (first.bias, pin(first.bias, np.array(PEDESTAL), 0)),
        (second.kernel, pin(second.kernel, carrier(second.kernel.shape), reads, writes)),
        (second.bias, pin(second.bias, np.array(0), 0)),
        (third.kernel, pin(third.kernel, carrier(third.kernel.shape), reads)),
    ]


def take_over(source: keras.Model, model: keras.Model) -> None:
    """The learned layers are the same at every scale."""
    for old, new in zip(*map(parts.learned_layers, (source, model)), strict=True):
        new.set_weights(old.get_weights())


def carrier(shape: tuple[int, ...]) -> np.ndarray:
    """The kernel that copies channel 0 to channel 0."""
    kernel = np.zeros(shape, np.float32)
    kernel[shape[0] // 2, shape[1] // 2, 0, 0] = 1
    return kernel


def load_published(path: str | Path, scale: int) -> keras.Model:
    """Our SRCNN with its authors' 9-5-5 weights.

    Args:
        path: Their MATLAB file, such as `x2.mat`.
        scale: The factor that the file is for.

    Returns:
        A Keras model, as from `load_model`.

    Raises:
        InputError: If the file does not hold such weights.
    """
    model = build(scale)
    try:
        stored = scipy.io.loadmat(path)
        for layer in parts.learned_layers(model):
            side, _, inputs, outputs = layer.kernel.shape
            taps = stored[f"weights_{layer.name}"].reshape(inputs, side, side, outputs)
            bias = stored[f"biases_{layer.name}"].ravel()
            layer.set_weights([taps.transpose(2, 1, 0, 3), bias * parts.GAIN])  # column-major
    except (KeyError, ValueError, scipy.io.matlab.MatReadError) as error:
        raise InputError(f"{path}: not the weights of a 9-5-5 SRCNN ({error})") from error
    return model


def _bicubic_kernel(scale: int) -> np.ndarray:
    """5×5 taps from RGB to every phase of RGB, in the order that depth_to_space reads."""
    phases = (np.arange(scale) + 0.5) / scale - 0.5
    taps = pixels.cubic(np.arange(-CUBIC_REACH, CUBIC_REACH + 1)[:, None] - phases)
    return np.einsum("yp,xq,cd->yxcpqd", taps, taps, np.eye(3)).reshape(5, 5, 3, -1)
