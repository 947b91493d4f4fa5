"""Bold, smooth, noise-free spots, such as a leak in an angiogram or a reflection.

Photographs hold so few that a network trained on them alone distorts one and moves it.
"""

import keras
import tensorflow as tf

from retina_tf.models.parts import Geometry
from retina_tf.training.losses import patch_errors

BLOBS, SIDE = 2, 32  # in each step; the side is in input pixels


def blob_loss(core: keras.Model, geometry: Geometry, seed: tf.Tensor) -> tf.Tensor:
    """The error on random Gaussian blobs, plus how far their centroids move."""
    draws = iter(tf.unstack(tf.random.stateless_uniform((9, BLOBS, 1, 1, 1), seed)))

    def between(low: float, high: float) -> tf.Tensor:
        return low + (high - low) * next(draws)

    top, left, sigma = between(-0.5, 0.5), between(-0.5, 0.5), between(1, 4.2)
    tint = tf.concat([between(0.6, 1.5), tf.ones_like(sigma), between(0.3, 1)], axis=3)
    colour = tf.where(between(0, 1) < 0.6, 1.0, tint)
    peak = colour * between(0.08, 0.95) * tf.where(between(0, 1) < 0.5, 1.0, -1.0)

    def drawn(places: tf.Tensor) -> tf.Tensor:  # on zero, since the network is blind to brightness
        distances = (places[:, None, None] - top) ** 2 + (places[:, None] - left) ** 2
        return peak * tf.exp(-tf.minimum(distances / (2 * sigma**2), 30))

    blobs = drawn(_centred_places(SIDE + 2 * geometry.halo))
    blobs = tf.where(between(0, 1) < 0.5, blobs, tf.round(blobs * 255) / 255)
    output, target = core(blobs), drawn(_centred_places(SIDE * geometry.scale) / geometry.scale)
    inner = blobs[:, geometry.halo : -geometry.halo, geometry.halo : -geometry.halo]
    mass = tf.reduce_sum(target, (1, 2))
    # As moments about the input's centroid, in output pixels; the output's own mass can be zero.
    centroids = geometry.scale * _moments(inner) / tf.reduce_sum(inner, (1, 2))
    shifts = (_moments(output) - centroids * tf.reduce_sum(output, (1, 2))) / mass
    error = tf.reduce_mean(tf.sqrt(patch_errors(target, output) + 0.1))
    return 0.2 * error + tf.reduce_mean(tf.sqrt(shifts**2 + 0.02**2))


def _centred_places(count: int) -> tf.Tensor:
    return tf.range(count, dtype=tf.float32) - (count - 1) / 2


def _moments(images: tf.Tensor) -> tf.Tensor:
    """Down and across, for each channel of each image."""
    places = _centred_places(images.shape[1])[:, None]
    moments = [tf.reduce_sum(tf.reduce_sum(images, axis) * places, 1) for axis in (2, 1)]
    return tf.stack(moments)
