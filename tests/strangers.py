"""Keras upscalers as other people write them."""

import keras
import numpy as np
from keras import layers

import retina_tf


def seeded(build):
    def make():
        keras.utils.set_random_seed(0)
        return build()

    make.__name__ = build.__name__
    return make


def around(change, image, scale=2):
    """Interpolation plus a little of `change`, so that random weights give a picture."""
    enlarged = layers.UpSampling2D(scale, interpolation="bilinear")(image)
    return keras.Model(image, layers.Add()([enlarged, layers.Rescaling(0.1)(change)]))


@seeded
def appended():
    """Keeps the name, and swaps red and blue."""
    model, swap = retina_tf.load_model("fundus"), layers.Conv2D(3, 1)
    output = swap(model.output)
    swap.kernel.assign(np.eye(3)[None, None, ::-1])
    return keras.Model(model.input, output, name=model.name)


@seeded
def nested_with_a_skip():
    image = keras.Input((None, None, 3))
    change = layers.Conv2D(3, 3, padding="same")(retina_tf.load_model("fundus")(image))
    return around(change, image)


@seeded
def u_net():
    image = keras.Input((None, None, 3))
    fine = layers.Conv2D(8, 3, padding="same", activation="leaky_relu")(image)
    x = layers.Conv2D(8, 3, strides=2, padding="same", activation="gelu")(fine)
    x = layers.BatchNormalization()(layers.SeparableConv2D(8, 3, padding="same")(x))
    x = layers.UpSampling2D(4)(layers.PReLU(shared_axes=[1, 2])(layers.MaxPool2D()(x)))
    x = layers.Concatenate()([fine, x])
    return around(layers.Conv2DTranspose(3, 4, 2, padding="same", activation="swish")(x), image)


@seeded
def grey_of_a_fixed_size():
    image = keras.Input((32, 32, 1))
    x = layers.Conv2D(8, 5, padding="same", activation="tanh")(image)
    return around(keras.ops.depth_to_space(layers.Conv2D(9, 3, padding="same")(x), 3), image, 3)


@seeded
def unpadded():
    steps = [layers.Conv2D(6, 5, activation="relu"), layers.Conv2DTranspose(3, 2, 2)]
    return keras.Sequential([keras.Input((None, None, 3)), *steps, layers.Activation("sigmoid")])


@seeded
def globally_pooled():
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(12, 3, padding="same")(image)
    x *= layers.GlobalAveragePooling2D(keepdims=True)(x)
    return around(keras.ops.depth_to_space(x, 2), image)


def whole(model, image):
    """What the model itself makes of a float RGB image."""
    if model.input_shape[3] == 1:
        model = keras.models.clone_model(model, keras.Input((None, None, 1)), lambda layer: layer)
        return np.dstack([model(plane[None])[0] for plane in np.dsplit(image, 3)]).clip(0, 1)
    return np.clip(model(image[None])[0], 0, 1)
