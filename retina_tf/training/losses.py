"""Losses on float batches in 0-1, measured in grey levels."""

import math
from dataclasses import dataclass

import tensorflow as tf

from retina_tf.data.marks import CELL


def patch_errors(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(output - target), axis=(1, 2, 3)) * 255**2


def patch_psnr(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """With the error that rounding to 8 bits will add."""
    return 10 / math.log(10) * tf.math.log(255**2 / (patch_errors(target, output) + 1 / 12))


def mse(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(patch_errors(target, output))


def log_mse(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """Mean PSNR, in effect, so that noisy patches do not drown clean ones."""
    return tf.reduce_mean(_log_errors(target, output))


def harm(target: tf.Tensor, output: tf.Tensor, by_bicubic: tf.Tensor) -> tf.Tensor:
    """As `log_mse`, but only by how much a patch is worse than with bicubic."""
    return tf.reduce_mean(tf.nn.relu(_log_errors(target, output) - _log_errors(target, by_bicubic)))


def _log_errors(target: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    return tf.math.log(patch_errors(target, output) + 0.3)


def kept_contrast(response: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
    """For each cell, the share of its mark that is in `response`."""

    def cell_sums(image: tf.Tensor) -> tf.Tensor:
        cells = image.shape[1] // CELL
        rows = tf.reduce_sum(tf.reshape(image, (-1, cells, CELL, cells, CELL * 3)), axis=4)
        return tf.reduce_sum(rows, axis=2)  # both axes at once are several times slower

    return cell_sums(response * marks) / cell_sums(marks * marks)


@dataclass(frozen=True)
class Contrast:
    """Penalises keeping less of a mark than bicubic does, or more than all of it.

    Error alone rewards erasing faint lesions along with the noise.
    """

    weight: float
    channels: tuple[float, float, float]  # how much R, G and B count
    margin: float  # a patch's marks should on average keep this much more than with bicubic
    slack: float  # and a single mark may fall this far short of that

    def __call__(self, response: tf.Tensor, by_bicubic: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
        kept, kept_by_bicubic = (
            kept_contrast(x * self.channels, marks * self.channels) for x in (response, by_bicubic)
        )
        lost = tf.minimum(kept_by_bicubic + self.margin, 1) - kept
        faults = tf.reduce_mean(lost, axis=(1, 2)), lost - self.slack, kept - 1.08
        return self.weight * tf.add_n([tf.reduce_mean(tf.nn.relu(f) ** 2) for f in faults])
