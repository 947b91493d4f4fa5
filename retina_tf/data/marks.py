"""Faint dots and lines, like microaneurysms and capillaries, to plant in a reference."""

import math
from dataclasses import dataclass

import tensorflow as tf

from retina_tf.data.steps import Range, draw, split

CELL = 20  # input pixels; one mark to a cell, so that each is measured alone


@dataclass(frozen=True)
class Marks:
    width: Range  # a line's σ, in input pixels; a dot's is half as much again
    depth: Range  # grey levels of green
    dots: float = 0.5  # their share

    def __call__(self, side: int, scale: int, seed: tf.Tensor) -> tf.Tensor:
        """Grey levels to add to an RGB reference whose side is a multiple of CELL × `scale`."""
        cells = side // (CELL * scale)
        seeds = iter(split(seed, 10))

        def each(low: float, high: float) -> tf.Tensor:
            return draw((low, high), next(seeds), (cells, 1, cells, 1))

        offsets = tf.range(CELL * scale, dtype=tf.float32) / scale - CELL / 2
        y, x = offsets[:, None, None] + each(-2, 2), offsets + each(-2, 2)
        angle, is_dot = each(0, math.pi), each(0, 1) < self.dots
        across, along = x * tf.cos(angle) + y * tf.sin(angle), y * tf.cos(angle) - x * tf.sin(angle)
        sigma = tf.exp(each(*map(math.log, self.width))) * tf.where(is_dot, 1.5, 1.0)
        fading = tf.where(is_dot, 0.5 * (along / sigma) ** 2, (along / each(4.5, 8)) ** 6)
        shape = tf.exp(-tf.minimum(0.5 * (across / sigma) ** 2 + fading, 30))
        depth = each(*self.depth) * tf.where(each(0, 1) < 0.7, -1.0, 1.0)
        colour = tf.stack([each(0.4, 1.3), tf.ones_like(depth), each(0.1, 0.8)], axis=-1)
        return tf.reshape((shape * depth)[..., None] * colour, (side, side, 3))
