"""Losses on float batches in 0-1, measured in grey levels."""

import math
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from retina_tf.core import pixels
from retina_tf.data.marks import CELL

FLOOR = 0.25  # of a squared error, below which a patch counts for ever less


def bicubic(images: tf.Tensor, scale: int, halo: int) -> tf.Tensor:
    """The baseline, on the tiles alone. `tf.image.resize` takes several times as long."""
    side = images.shape[1]
    centres = halo + (np.arange((side - 2 * halo) * scale) + 0.5) / scale - 0.5
    weights = pixels.cubic(centres[:, None] - np.arange(side)).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    wide = tf.reshape(images, (-1, side, side * 3)) @ np.kron(weights.T, np.eye(3, dtype="f"))
    return tf.reshape(weights @ wide, (-1, len(centres), len(centres), 3))


def patch_errors(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(output - target), axis=(1, 2, 3)) * 255**2


def patch_psnr(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """With the error that rounding to 8 bits will add."""
    return 10 / math.log(10) * tf.math.log(255**2 / (patch_errors(target, output) + 1 / 12))


def log_errors(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """PSNR in effect, so that noisy patches do not drown clean ones; a third of it in green alone.

    Lesions are read in green, whose error is otherwise the smallest of the three.
    """
    side = target.shape[1]
    columns = tf.reduce_sum(tf.reshape(tf.square(output - target), (-1, side, side * 3)), axis=1)
    errors = tf.reduce_sum(tf.reshape(columns, (-1, side, 3)), axis=1) * (255 / side) ** 2 + FLOOR
    return (2 * tf.math.log(tf.reduce_mean(errors, axis=1)) + tf.math.log(errors[:, 1])) / 3


def log_grain(output: tf.Tensor, scale: int) -> tf.Tensor:
    """Of the energy in green that is finer than about three input pixels."""
    green = tf.nn.avg_pool2d(tf.split(output, 3, axis=3)[1], scale, scale, "VALID")
    fine = green - tf.nn.avg_pool2d(green, 3, 1, "SAME")
    return tf.math.log(tf.reduce_mean(fine**2) * 255**2 + 0.01)


def kept_contrast(response: tf.Tensor, marks: tf.Tensor, scale: int) -> tuple[tf.Tensor, tf.Tensor]:
    """For each cell, the share of its mark that is in `response`: in green, and in red and blue."""
    cell, cells = CELL * scale, marks.shape[1] // (CELL * scale)

    def cell_sums(image: tf.Tensor) -> tf.Tensor:  # several axes at once are several times slower
        rows = tf.reduce_sum(tf.reshape(image, (-1, cell, cells * cell * 3)), axis=1)
        channels = tf.reduce_sum(tf.reshape(rows, (-1, cell, 3)), axis=1)
        return tf.reshape(channels @ [[0.0, 1], [1, 0], [0, 1]], (-1, cells**2, 2))

    green, colour = tf.unstack(cell_sums(response * marks) / cell_sums(marks * marks), axis=2)
    return green, colour


def kept_texture(
    output: tf.Tensor, by_bicubic: tf.Tensor, target: tf.Tensor, scale: int
) -> tf.Tensor:
    """For each patch, the target's green texture that is in `output`, over that in bicubic's.

    Texture is what lies between Gaussians of σ 0.75 and 3 input pixels.
    """
    places = np.arange(target.shape[1], dtype=np.float32) / scale
    gaussians = (
        np.exp(-np.minimum((places[:, None] - places) ** 2 / (2 * s**2), 30)) for s in (0.75, 3)
    )
    fine, coarse = (weights / weights.sum(axis=1, keepdims=True) for weights in gaussians)
    greens = (tf.unstack(image, axis=3)[1] for image in (output, by_bicubic, target))
    ours, bicubics, wanted = (fine @ x @ fine.T - coarse @ x @ coarse.T for x in greens)
    floor = 0.01 / 255**2  # for a patch without any
    return (tf.reduce_mean(ours * wanted, (1, 2)) + floor) / (
        tf.reduce_mean(bicubics * wanted, (1, 2)) + floor
    )


@dataclass(frozen=True)
class Contrast:
    """Penalises keeping less of a mark than bicubic does, or more than all of it.

    Error alone rewards erasing faint lesions along with the noise.
    """

    weight: float
    margin: float  # a patch's marks should on average keep this much more than with bicubic
    slack: float  # and a single mark may fall this far short of that

    def __call__(self, kept: tf.Tensor, kept_by_bicubic: tf.Tensor) -> tf.Tensor:
        lost = tf.minimum(kept_by_bicubic + self.margin, 1) - kept
        faults = tf.reduce_mean(lost), lost - self.slack, kept - 1.08
        return self.weight * tf.add_n([tf.reduce_mean(tf.nn.relu(f) ** 2) for f in faults])
