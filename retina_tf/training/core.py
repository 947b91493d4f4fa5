"""A model as training sees it: from RGB tiles with their halo to the tiles alone, enlarged."""

import keras
import numpy as np
import scipy.optimize
import tensorflow as tf

from retina_tf.models import parts
from retina_tf.models.probing import TOLERANCE, Probed, noise

LARGEST_HALO = 16  # for a model that sees further, or the whole image
LEVEL_ENOUGH = 2e-6  # an eighth of a 16-bit level, and about where float32's rounding begins


class Core:
    def __init__(self, probed: Probed) -> None:
        self.model, self.contract = probed.model, probed.contract
        self.scale = self.contract.scale
        seen = LARGEST_HALO if self.contract.halo is None else self.contract.halo
        self.halo = max(min(seen, LARGEST_HALO), 1)
        self._run = self._cropped
        self._skip_the_frame()

    def __call__(self, images: tf.Tensor) -> tf.Tensor:
        if self.contract.channels == 3:
            return self._run(images)
        return tf.concat([self._run(plane) for plane in tf.split(images, 3, axis=3)], axis=3)

    def flat_offset(self) -> tf.Tensor:
        """What the network adds to a flat field, at each place within its stride."""
        side = 2 * self.halo + self.contract.alignment
        flat = tf.fill((2, side, side, 3), 0.5)  # under AVX2, oneDNN crawls over a batch of one
        return self(flat)[:1] - 0.5

    def level(self, biases: list[keras.Variable]) -> None:
        """Shift `biases` as little as possible, so that a flat field comes out as it went in."""
        offset = tf.function(self.flat_offset, autograph=False)
        ends = np.cumsum([bias.shape[0] for bias in biases])

        def offset_at(values: np.ndarray) -> np.ndarray:
            for bias, part in zip(biases, np.split(values, ends[:-1]), strict=True):
                bias.assign(part)
            return offset().numpy().ravel()

        values = np.concatenate([bias.numpy() for bias in biases]).astype(np.float64)
        for _ in range(6):  # Newton's steps; more than two are needed only if a ReLU switches
            if np.abs(excess := offset_at(values)).max() < LEVEL_ENOUGH:
                return
            slopes = scipy.optimize.approx_fprime(values, offset_at, 2e-3)
            values -= np.linalg.lstsq(slopes, excess, rcond=3e-3)[0]
        offset_at(values)

    def _cropped(self, images: tf.Tensor) -> tf.Tensor:
        side = images.shape[1]
        places = np.minimum(np.arange(self.contract.aligned(side)), side - 1)
        output = self.model(tf.gather(tf.gather(images, places, axis=1), places, axis=2))
        kept = slice(self.halo * self.scale, (side - self.halo) * self.scale)
        return tf.cast(output[:, kept, kept], tf.float32)

    def _skip_the_frame(self) -> None:
        """Spare the work on the halo's outputs, if `parts.framed` has all of the model inside."""
        try:
            ends = self.model.get_layer("padded").output, self.model.get_layer("clip").input
            inside = keras.Model(*ends)
        except (ValueError, AttributeError):
            return
        images = noise(64, 64, self.contract.channels)
        output, whole = np.clip(inside(images), 0, 1), np.asarray(self.model(images))
        margin = (whole.shape[1] - output.shape[1]) // 2
        whole = whole[:, margin:-margin, margin:-margin]
        is_same = whole.shape == output.shape and np.abs(whole - output).max() <= TOLERANCE
        if is_same and parts.learned_layers(inside) == parts.learned_layers(self.model):
            self._run = keras.models.clone_model(
                inside, clone_function=lambda layer: layer, call_function=_call_quickly
            )
            self.halo = margin // self.scale


def _call_quickly(layer: keras.Layer, *inputs: object, **options: object) -> object:
    """The gradient of Keras's crop takes a tenth of a step; that of `tf.slice` next to nothing."""
    if not isinstance(layer, keras.layers.Cropping2D):
        return layer(*inputs, **options)
    (top, bottom), (left, right) = layer.cropping
    lost = (0, top + bottom, left + right, 0)
    crop = keras.layers.Lambda(
        lambda x: tf.slice(x, (0, top, left, 0), (-1, *np.subtract(x.shape[1:], lost[1:]))),
        output_shape=layer.compute_output_shape,
    )
    return crop(*inputs)
