"""Choose int8 weights and ranges. The converter then only has to write them down."""

from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf

from retina_tf.data.pipeline import Example
from retina_tf.training import losses
from retina_tf.training.fit import fit, make_optimizer
from retina_tf_export.chain import FEATURES, Chain


def store_int8(x: tf.Tensor, bounds: tuple[float, float]) -> tf.Tensor:
    return tf.quantization.fake_quant_with_min_max_args(x, *bounds)


def equalize(chain: Chain, inputs: tf.Tensor) -> Chain:
    """Rescale each channel to fill the int8 range on `inputs`, and the next layer back.

    Only for a network that was not trained with that bound.
    """
    features: list[np.ndarray] = []

    def note(x: tf.Tensor, bounds: tuple[float, float]) -> tf.Tensor:
        if bounds == FEATURES:
            features.append(np.max(x, axis=(0, 1, 2)))
        return x

    chain(inputs, note)
    layers = list(chain.layers)
    for index, peaks in enumerate(features):
        this, following = layers[index : index + 2]
        gains = FEATURES[1] / np.maximum(peaks, peaks.max() / 16 + 1e-6)
        layers[index] = replace(
            this, kernel=this.kernel * gains, bias=this.bias * gains, activation="relu6"
        )
        layers[index + 1] = replace(following, kernel=following.kernel / gains[:, None])
    return replace(chain, layers=tuple(layers))


def round_kernel(kernel: tf.Tensor) -> tf.Tensor:
    """Round to each output channel's int8 grid so that each input channel's taps keep their sum.

    Plain rounding breaks a zero sum, and brightness then leaks into the detail.
    """
    step = tf.maximum(tf.reduce_max(tf.abs(kernel), axis=(0, 1, 2)), 1e-12) / 127
    taps = tf.reshape(kernel / step, (-1, *kernel.shape[2:]))
    floors = tf.floor(taps)
    owed = tf.round(tf.reduce_sum(taps - floors, axis=0))
    ranks = tf.argsort(tf.argsort(floors - taps, axis=0), axis=0)
    rounded = floors + tf.cast(tf.cast(ranks, tf.float32) < owed, tf.float32)
    return tf.reshape(tf.clip_by_value(rounded, -127, 127), kernel.shape) * step


def rounded(chain: Chain, teacher: Chain) -> Chain:
    """With int8 weights, under which a flat field comes out as it does from `teacher`."""
    enlarge = round_kernel(chain.enlarge).numpy()
    layers = [replace(layer, kernel=round_kernel(layer.kernel).numpy()) for layer in chain.layers]
    side, channels = 2 * chain.reach + 1, layers[0].kernel.shape[2]
    x = wanted = tf.fill((1, side, side, channels), 128 / 255)
    for layer in teacher.layers:
        wanted = layer(wanted)
    for layer in layers[:-1]:
        x = store_int8(layer(x), FEATURES)
    # Under half a level is rounded away, so a smaller offset is left for the detail's sake.
    offset = (layers[-1](x) - wanted).numpy().ravel()
    excess = offset - np.clip(offset, -0.3 / 255, 0.3 / 255)
    layers[-1] = replace(layers[-1], bias=layers[-1].bias - excess)
    return replace(chain, enlarge=enlarge / enlarge.sum(axis=(0, 1, 2)), layers=tuple(layers))


def fine_tune(chain: Chain, teacher: Chain, batches: tf.data.Dataset, steps: int) -> Chain:
    """Train `chain`, with its weights and features rounded, to give what `teacher` gives."""
    # In units of each output channel's largest weight, so that one learning rate suits all.
    units = [np.abs(layer.kernel).max(axis=(0, 1, 2)) + 1e-12 for layer in chain.layers]
    kernels = [keras.Variable(x.kernel / unit) for x, unit in zip(chain.layers, units, strict=True)]
    biases = [keras.Variable(x.bias / unit) for x, unit in zip(chain.layers, units, strict=True)]
    first_sums = kernels[0].numpy().mean(axis=(0, 1))

    def keep_sums(kernel: tf.Tensor) -> tf.Tensor:
        return kernel - tf.reduce_mean(kernel, axis=(0, 1)) + first_sums

    def student(as_int8: bool) -> Chain:
        layers = []
        for layer, kernel, bias, unit in zip(chain.layers, kernels, biases, units, strict=True):
            weights = kernel * unit
            if as_int8:
                weights += tf.stop_gradient(round_kernel(weights) - weights)
            layers.append(replace(layer, kernel=weights, bias=bias * unit))
        return replace(chain, layers=tuple(layers))

    def store_features(x: tf.Tensor, bounds: tuple[float, float]) -> tf.Tensor:
        return store_int8(x, bounds) if bounds == FEATURES else x

    def loss_of(batch: Example) -> tf.Tensor:
        wanted = teacher(batch["input"])
        errors = losses.patch_errors(wanted, student(True)(batch["input"], store_features))
        return tf.reduce_mean(errors / (losses.patch_errors(batch["target"], wanted) + 0.3))

    optimizer = make_optimizer("soap", 1e-3, steps)
    optimizer.build(kernels + biases)
    list(fit(loss_of, batches, optimizer, kernels + biases, steps, [(kernels[0], keep_sums)]))
    tuned = student(False).layers
    layers = (replace(x, kernel=np.array(x.kernel), bias=np.array(x.bias)) for x in tuned)
    return replace(chain, layers=tuple(layers))
