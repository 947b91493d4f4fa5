"""What photographs hold too little of to teach: bold spots, lettering and very heavy noise.

A network trained on photographs alone distorts and moves the first, and turns the rest into blocks.
"""

import tensorflow as tf

from retina_tf.data import steps
from retina_tf.training.core import Core
from retina_tf.training.losses import bicubic, patch_errors

SIDE = 24  # in input pixels


def unfamiliar_loss(core: Core, seed: tf.Tensor, fringe: float) -> tf.Tensor:
    """The error on a blob, how far it moves, and how far harsh detail is from bicubic's.

    `fringe` is the further weight of that in the colour of lettering.
    """
    blob_seed, harsh_seed = steps.split(seed, 2)
    level, blob, target = _blob(core, blob_seed)
    harsh, is_lettering = _harsh(SIDE + 2 * core.halo, harsh_seed)
    output, on_harsh = tf.split(core(tf.concat([level + blob, harsh], 0)), 2)
    output -= level
    inner = blob[:, core.halo : -core.halo, core.halo : -core.halo]
    # As moments about the input's centroid, in output pixels; the output's own mass can be zero.
    centroids = core.scale * _moments(inner) / tf.reduce_sum(inner, (1, 2))
    shifts = _moments(output) - centroids * tf.reduce_sum(output, (1, 2))
    shifts /= tf.reduce_sum(target, (1, 2))
    plain = tf.clip_by_value(bicubic(harsh, core.scale, core.halo), 0, 1)
    tint = on_harsh - plain - tf.reduce_mean(on_harsh - plain, axis=3, keepdims=True)
    return (
        tf.where(is_lettering, fringe, 0.0) * tf.reduce_mean(tf.sqrt(patch_errors(0.0, tint) + 1))
        + 0.1 * tf.reduce_mean(tf.sqrt(patch_errors(target, output) + 0.1))
        + 0.5 * tf.reduce_mean(tf.sqrt(shifts**2 + 0.02**2))
        + 0.02 * tf.reduce_mean(tf.sqrt(patch_errors(plain, on_harsh) + 1))
    )


def _blob(core: Core, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """A level, and a noise-free Gaussian to add to it, at the input's and the output's size."""
    draws = iter(tf.unstack(tf.random.stateless_uniform((9, 1, 1, 1, 1), seed)))

    def between(low: float, high: float) -> tf.Tensor:
        return low + (high - low) * next(draws)

    top, left, sigma = between(-1, 1), between(-1, 1), between(1, 3.6)
    tint = tf.concat([between(0.6, 1.5), tf.ones_like(sigma), between(0.3, 1)], axis=3)
    height = tf.minimum(tf.where(between(0, 1) < 0.6, 1.0, tint) * between(0.08, 0.9), 0.94)
    peak = height * tf.where(between(0, 1) < 0.5, 1.0, -1.0)

    def drawn(places: tf.Tensor) -> tf.Tensor:
        distances = (places[:, None, None] - top) ** 2 + (places[:, None] - left) ** 2
        return peak * tf.exp(-tf.minimum(distances / (2 * sigma**2), 30))

    blob = drawn(_centred_places(SIDE + 2 * core.halo))
    blob = tf.where(between(0, 1) < 0.5, blob, tf.round(blob * 255) / 255)
    return 0.5 - peak / 2, blob, drawn(_centred_places(SIDE * core.scale) / core.scale)


def _harsh(side: int, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Noise of 20 to 60 levels, or strokes of one colour on another; and whether it is those."""
    choice_seed, noise_seed, colour_seed, ink_seed = steps.split(seed, 4)
    grain = steps.Noise((20, 60), shared=(0, 1))(tf.zeros((side, side, 3)), noise_seed) / 255
    paper, ink = tf.unstack(steps.draw((0, 1), colour_seed, (2, 3)))
    is_white = steps.draw((0, 1), ink_seed) < 0.6
    paper, ink = tf.where(is_white, paper**3, paper), tf.where(is_white, 1.0, ink)
    field = steps.Blur((1, 2.5))(grain, noise_seed)[..., :1]
    cover = tf.clip_by_value(3 * field / tf.math.reduce_std(field) - 1, 0, 1)
    noisy = tf.clip_by_value(0.5 + grain, 0, 1)
    is_lettering = steps.draw((0, 1), choice_seed) >= 0.5
    return tf.where(is_lettering, paper + cover * (ink - paper), noisy)[None], is_lettering


def _centred_places(count: int) -> tf.Tensor:
    return tf.range(count, dtype=tf.float32) - (count - 1) / 2


def _moments(images: tf.Tensor) -> tf.Tensor:
    """Down and across, for each channel of each image."""
    places = _centred_places(images.shape[1])[:, None]
    moments = [tf.reduce_sum(tf.reduce_sum(images, axis) * places, 1) for axis in (2, 1)]
    return tf.stack(moments)
