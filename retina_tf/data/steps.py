"""Small seeded steps for tf.data. Each maps an HxWx3 image in grey levels of 0-255 to another.

A step is called with the image and a stateless seed, and the same seed makes the same choices
on any image. A `Range` is drawn from uniformly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import tensorflow as tf

from retina_tf.core import pixels

Step = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
Range = tuple[float, float]


def draw(bounds: Range, seed: tf.Tensor, shape: tuple[int, ...] = ()) -> tf.Tensor:
    return tf.random.stateless_uniform(shape, seed, *bounds)


def split(seed: tf.Tensor, count: int) -> list[tf.Tensor]:
    return tf.unstack(tf.random.split(seed, count))


@dataclass(frozen=True)
class Chain:
    steps: tuple[Step, ...] = ()

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        for step, its_seed in zip(self.steps, split(seed, len(self.steps)), strict=True):
            image = step(image, its_seed)
        return image


def chain(*steps: Step) -> Chain:
    """Apply the steps in order."""
    return Chain(steps)


@dataclass(frozen=True)
class OneOf:
    choices: tuple[tuple[float, Step], ...]  # weight and step

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        choice_seed, seed = split(seed, 2)
        ends = np.cumsum([weight for weight, _ in self.choices], dtype=np.float32)
        index = tf.reduce_sum(tf.cast(draw((0, ends[-1]), choice_seed) >= ends, tf.int32))
        return tf.switch_case(index, [lambda s=step: s(image, seed) for _, step in self.choices])


def one_of(*choices: tuple[float, Step]) -> OneOf:
    """Apply one of several pairs (weight, step), chosen by weight."""
    return OneOf(choices)


def sometimes(chance: float, step: Step) -> OneOf:
    """Apply the step with that probability."""
    return one_of((chance, step), (1 - chance, Chain()))


@dataclass(frozen=True)
class Exposure:
    """Scale the brightness, and each channel's by a further share of up to `tint`."""

    gain: Range
    tint: float

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        gain_seed, tint_seed = split(seed, 2)
        tint = draw((1 - self.tint, 1 + self.tint), tint_seed, (3,))
        return image * (draw(self.gain, gain_seed) * tint)


@dataclass(frozen=True)
class Stretch:
    """Multiply the contrast, about a new mean level. A negative gain inverts."""

    gain: Range

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        gain_seed, level_seed = split(seed, 2)
        detail = image - tf.reduce_mean(image, axis=(0, 1))
        stretched = detail * draw(self.gain, gain_seed) + draw((60, 180), level_seed)
        return tf.clip_by_value(stretched, 0, 255)


@dataclass(frozen=True)
class Grey:
    weights: tuple[float, ...] = tuple(pixels.LUMA)  # of R, G and B

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        return tf.tensordot(image, np.outer(self.weights, np.ones(3)).astype(np.float32), 1)


@dataclass(frozen=True)
class Round:
    """Store as 8 bits."""

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(tf.floor(image + 0.5), 0, 255)


@dataclass(frozen=True)
class Blur:
    """Blur with a Gaussian of `sigma` pixels."""

    sigma: Range

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        sigma = tf.maximum(draw(self.sigma, seed), 1e-3)
        reach = 3 * self.sigma[1] + 1

        def weights(distance: np.ndarray) -> tf.Tensor:
            gaussian = tf.exp(tf.maximum(-0.5 * (distance / sigma) ** 2, -30))  # no denormals
            return gaussian * (np.abs(distance) <= reach)

        return _resample(image, 1, weights)


@dataclass(frozen=True)
class Downscale:
    """Reduce by a whole factor, with centres aligned.

    `kernel`, such as `area`, `antialiased_cubic` or `plain_cubic`, gives the weight of a pixel from
    its distance, in input pixels, and the factor.
    """

    factor: int
    kernel: Callable[[np.ndarray, int], np.ndarray]

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        return _resample(image, self.factor, lambda distance: self.kernel(distance, self.factor))


def antialiased_cubic(distance: np.ndarray, factor: int) -> np.ndarray:
    """As Pillow and MATLAB reduce."""
    return pixels.cubic(distance / factor)


def plain_cubic(distance: np.ndarray, factor: int) -> np.ndarray:
    """As OpenCV's INTER_CUBIC reduces: with aliasing."""
    return pixels.cubic(distance, a=-0.75)


def area(distance: np.ndarray, factor: int) -> np.ndarray:
    """As a sensor bins."""
    return np.abs(distance) < factor / 2


@dataclass(frozen=True)
class Noise:
    """Add Gaussian noise of `sigma` grey levels; with `shot`, that much at level 100."""

    sigma: Range
    shot: bool = False
    shared: Range = (0, 0)  # the share of its variance that the channels have in common
    texture: Step = Chain()  # filters the noise, to correlate neighbours
    channels: tuple[float, float, float] = (1, 1, 1)  # times sigma, for R, G and B
    power: Range = (0, 0)  # of the brightness, with which it grows; `shot` adds a half
    logarithmic: bool = False  # whether sigma is drawn evenly from a logarithmic scale

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        sigma_seed, shared_seed, noise_seed, texture_seed, power_seed = split(seed, 5)
        white = tf.random.stateless_normal((*image.shape[:2], 4), noise_seed)
        shared = draw(self.shared, shared_seed)
        noise = white[..., :3] * tf.sqrt(1 - shared) + white[..., 3:] * tf.sqrt(shared)
        if self.logarithmic:
            sigma = self.sigma[0] * (self.sigma[1] / self.sigma[0]) ** draw((0, 1), sigma_seed)
        else:
            sigma = draw(self.sigma, sigma_seed)
        power = draw(self.power, power_seed) + self.shot / 2
        growth = tf.exp(power * tf.math.log((tf.maximum(image, 0) + 3) / 103))
        return image + _unit(self.texture(noise, texture_seed)) * (sigma * self.channels) * growth


@dataclass(frozen=True)
class LumaChroma:
    """A texture for noise: cameras smooth its luma and its colour apart, the colour more."""

    luma: Step
    chroma: Step
    colour: Range  # the chroma's strength over the luma's

    def __call__(self, noise: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        luma_seed, chroma_seed, colour_seed = split(seed, 3)
        luma = Grey()(noise, seed)
        chroma = _unit(self.chroma(noise - luma, chroma_seed)) * draw(self.colour, colour_seed)
        return _unit(self.luma(luma, luma_seed)) + chroma


@dataclass(frozen=True)
class Demosaic:
    """Keep the one colour that each site of a Bayer sensor sees, and interpolate the other two."""

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        sites = np.eye(3, dtype=np.float32)[np.sum(np.indices(image.shape[:2]) % 2, axis=0)]
        sums, counts = (
            _resample(x, 1, lambda distance: np.maximum(2 - np.abs(distance), 0))
            for x in (image * sites, sites)
        )
        return tf.where(sites > 0, image, sums / counts)


@dataclass(frozen=True)
class Sharpen:
    """An unsharp mask, as cameras apply."""

    amount: Range

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        amount_seed, blur_seed = split(seed, 2)
        return image + draw(self.amount, amount_seed) * (image - Blur((0.7, 1.5))(image, blur_seed))


@dataclass(frozen=True)
class Jpeg:
    """Compress and decompress. The blocks start anywhere, as they do in a crop."""

    quality: Range
    full_chroma: bool = False  # or at half the resolution

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        quality_seed, start_seed = split(seed, 2)
        numbers = [draw(self.quality, quality_seed), draw((0, 16), start_seed, (2,))]
        given = [tf.cast(x, tf.uint8) for x in (Round()(image, seed), *numbers)]
        decoded = tf.numpy_function(self._through, given, tf.uint8, stateful=False)
        return tf.ensure_shape(tf.cast(decoded, tf.float32), image.shape)

    def _through(self, image: np.ndarray, quality: int, start: np.ndarray) -> np.ndarray:
        """By OpenCV, since TensorFlow's operator for a varying quality always halves the chroma."""
        top, left = start
        options = [cv2.IMWRITE_JPEG_QUALITY, int(quality)]
        if self.full_chroma:
            options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        padded = cv2.copyMakeBorder(image[..., ::-1], top, 0, left, 0, cv2.BORDER_REFLECT)
        decoded = cv2.imdecode(cv2.imencode(".jpg", padded, options)[1], cv2.IMREAD_COLOR_RGB)
        return np.asarray(decoded)[top:, left:]


def _unit(noise: tf.Tensor) -> tf.Tensor:
    return noise * tf.math.rsqrt(tf.reduce_mean(noise**2))


def _resample(image: tf.Tensor, factor: int, weights: Callable) -> tf.Tensor:
    """Filter both axes by matrix products, which on a patch are quicker than convolutions."""
    planes = tf.transpose(image, (2, 0, 1))
    for side in image.shape[1::-1]:
        centres = (np.arange(side // factor) + 0.5) * factor - 0.5
        matrix = tf.cast(weights(np.float32(np.arange(side)[:, None] - centres)), tf.float32)
        planes = tf.transpose(planes @ (matrix / tf.reduce_sum(matrix, axis=0)), (0, 2, 1))
    return tf.transpose(planes, (1, 2, 0))
