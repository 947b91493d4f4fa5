"""Faint dots and lines, like microaneurysms and capillaries, to plant in a reference."""

import math

import tensorflow as tf

from retina_tf.data.steps import draw, split

CELL = 40  # one mark to a cell, so that each is measured alone


def random_marks(side: int, seed: tf.Tensor) -> tf.Tensor:
    """Grey levels to add to an RGB patch whose side is a multiple of CELL."""
    cells = side // CELL
    seeds = iter(split(seed, 10))

    def each(low: float, high: float) -> tf.Tensor:
        return draw((low, high), next(seeds), (cells, 1, cells, 1))

    offsets = tf.range(CELL, dtype=tf.float32) - CELL / 2
    y, x = offsets[:, None, None] + each(-4, 4), offsets + each(-4, 4)
    angle, is_dot = each(0, math.pi), each(0, 1) < 0.5
    across, along = x * tf.cos(angle) + y * tf.sin(angle), y * tf.cos(angle) - x * tf.sin(angle)
    sigma = tf.exp(each(math.log(0.75), math.log(1.8))) * tf.where(is_dot, 1.5, 1.0)
    fading = tf.where(is_dot, 0.5 * (along / sigma) ** 2, (along / each(8, 15)) ** 6)
    shape = tf.exp(-tf.minimum(0.5 * (across / sigma) ** 2 + fading, 30))
    depth = each(7, 14) * tf.where(each(0, 1) < 0.7, -1.0, 1.0)
    colour = tf.stack([each(0.4, 1.2), tf.ones_like(depth), each(0.1, 0.8)], axis=-1)
    return tf.reshape((shape * depth)[..., None] * colour, (side, side, 3))
