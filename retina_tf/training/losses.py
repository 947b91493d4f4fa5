"""Losses on float batches in 0-1, measured in grey levels."""

import math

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
    return tf.reduce_mean(tf.math.log(patch_errors(target, output) + 0.3))


def kept_contrast(response: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
    """For each cell, the share of its mark that is in `response`."""

    def cell_sums(image: tf.Tensor) -> tf.Tensor:
        cells = image.shape[1] // CELL
        return tf.reduce_sum(tf.reshape(image, (-1, cells, CELL, cells, CELL * 3)), axis=(2, 4))

    return cell_sums(response * marks) / cell_sums(marks * marks)


def contrast_loss(kept: tf.Tensor, kept_by_bicubic: tf.Tensor) -> tf.Tensor:
    """Penalise keeping less of a mark than bicubic does, or more than all of it.

    Error alone rewards erasing faint lesions along with the noise.
    """
    lost = tf.minimum(kept_by_bicubic + 0.01, 1) - kept
    # A patch's marks are held to bicubic on average; a single one has some slack.
    faults = tf.reduce_mean(lost, axis=(1, 2)), lost - 0.15, kept - 1.08
    return tf.add_n([tf.reduce_mean(tf.square(tf.nn.relu(fault))) for fault in faults])
