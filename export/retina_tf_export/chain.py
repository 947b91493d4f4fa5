"""A Keras model restated in the one form that is exported.

Every network is an enlargement by a fixed kernel plus a chain of convolutions that sees only
detail. Unit conversions are folded into the weights, so no operator is spent on them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import keras
import numpy as np
import tensorflow as tf

from retina_tf.core import pixels
from retina_tf.models import parts, srcnn

PIXELS = (0.0, 1.0)
RESIDUAL = (-128 / 255, 127 / 255)  # in whole grey levels, so adding it rounds nothing
FEATURES = (0.0, 6.0)
ACTIVATIONS = {"relu": tf.nn.relu, "relu6": tf.nn.relu6, "linear": tf.identity}

Store = Callable[[tf.Tensor, tuple[float, float]], tf.Tensor]  # a tensor and its int8 range
Shuffle = Callable[[tf.Tensor, int], tf.Tensor]


@dataclass(frozen=True)
class Layer:
    kernel: np.ndarray
    bias: np.ndarray
    dilation: int
    activation: str

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.nn.conv2d(x, self.kernel, 1, "VALID", dilations=self.dilation)
        return ACTIVATIONS[self.activation](tf.nn.bias_add(x, self.bias))


@dataclass(frozen=True)
class Chain:
    geometry: parts.Geometry
    enlarge: np.ndarray  # kernel from RGB to each phase of RGB
    enlarge_first: bool  # whether the layers run on the luma of the enlarged image
    layers: tuple[Layer, ...]

    def __call__(
        self,
        padded: tf.Tensor,
        store: Store = lambda x, _: x,
        shuffle: Shuffle = tf.nn.depth_to_space,
    ) -> tf.Tensor:
        scale, halo = self.geometry.scale, self.geometry.halo
        x, layers = store(padded, PIXELS), list(self.layers)
        base = x if self.enlarge_first else _crop(x, halo)
        base = store(tf.nn.conv2d(base, self.enlarge, 1, "VALID"), PIXELS)
        if self.enlarge_first:
            spare = (halo - len(self.enlarge) // 2) * scale - self.reach
            x = _crop(shuffle(base, scale), spare)
            base = _crop(x, self.reach)
            x, layers[0] = _lumas_in_a_row(x, layers[0])
            x = store(x, PIXELS)
        for layer in layers:
            x = store(layer(x), RESIDUAL if layer is layers[-1] else FEATURES)
        total = store(base + x, PIXELS)
        return total if self.enlarge_first else shuffle(total, scale)

    @property
    def reach(self) -> int:
        return sum(len(layer.kernel) // 2 * layer.dilation for layer in self.layers)

    @property
    def multiply_adds(self) -> int:
        """For each input pixel, leaving the halo aside."""
        layers = sum(layer.kernel.size for layer in self.layers)
        return self.enlarge.size + layers * (self.geometry.scale**2 if self.enlarge_first else 1)


def from_keras(model: keras.Model) -> Chain:
    layers = [
        Layer(*conv.get_weights(), conv.dilation_rate[0], conv.activation.__name__)  # type: ignore
        for conv in parts.learned_layers(model)
    ]
    on_luma = model.name == "srcnn"
    first, *middle, last = _minus_input(layers) if on_luma else layers
    first = replace(first, kernel=first.kernel * parts.GAIN)
    last = replace(last, kernel=last.kernel / parts.GAIN, bias=last.bias / parts.GAIN)
    enlarge = model.get_layer("enlarge").get_weights()[0]
    return Chain(parts.geometry(model), enlarge, on_luma, (first, *middle, last))


def _minus_input(layers: list[Layer]) -> list[Layer]:
    """SRCNN's layers, changed to give its output minus its input, for each of R, G and B."""
    *hidden, last = layers
    carries = all(
        np.array_equal(layer.kernel[..., 0], srcnn.carrier(layer.kernel.shape)[..., 0])
        for layer in hidden
    )
    if not carries:  # trained elsewhere: add a channel that does
        for index, layer in enumerate(layers):
            extra = ((0, 0), (0, 0), (int(index > 0), 0), (int(layer is not last), 0))
            kernel, bias = np.pad(layer.kernel, extra), np.pad(layer.bias, extra[3])
            if layer is not last:
                kernel += srcnn.carrier(kernel.shape)
                bias[0] = srcnn.PEDESTAL if index == 0 else 0
            layers[index] = replace(layer, kernel=kernel, bias=bias)
        *hidden, last = layers
    lift = sum(layer.bias[0] for layer in hidden)
    kernel = last.kernel - srcnn.carrier(last.kernel.shape)
    return [*hidden, replace(last, kernel=kernel.repeat(3, 3), bias=(last.bias + lift).repeat(3))]


def _lumas_in_a_row(rgb: tf.Tensor, on_luma: Layer) -> tuple[tf.Tensor, Layer]:
    """Each pixel's neighbours in its row as channels, and the layer as one column over them.

    Kernels work on four or more channels at a time, so most of the work on one would be padding.
    """
    side = on_luma.kernel.shape[1]
    gather = np.einsum("xo,c->xco", np.eye(side, dtype=np.float32), pixels.LUMA)[None]
    column = tf.reshape(on_luma.kernel, (side, 1, side, -1))
    return tf.nn.conv2d(rgb, gather, 1, "VALID"), replace(on_luma, kernel=column)


def _crop(x: tf.Tensor, margin: int) -> tf.Tensor:
    return x[:, margin:-margin, margin:-margin] if margin else x
