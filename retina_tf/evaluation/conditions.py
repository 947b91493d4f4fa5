"""Named ways to make a low-resolution input from an HxWxC reference, in grey levels.

These follow Pillow and OpenCV, as published protocols do, and share no step with training. Only a
camera's measured noise is training's own.
"""

import zlib
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.quiet import start_tensorflow
from retina_tf.core.resampling import compose
from retina_tf.datasets import Photograph
from retina_tf.datasets.options import Range

Condition = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]


def seeded(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode(errors="replace")))


def _reduce(image: np.ndarray, scale: int, interpolation: int) -> np.ndarray:
    size = image.shape[1] // scale, image.shape[0] // scale
    return np.atleast_3d(cv2.resize(image, size, interpolation=interpolation))


def _add_noise(
    image: np.ndarray, sigma: np.ndarray | float, rng: np.random.Generator
) -> np.ndarray:
    return image + sigma * rng.standard_normal(image.shape, np.float32)


def clean(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    size = image.shape[0] // scale, image.shape[1] // scale
    return compose(image, size, clip=False).clip(0, 255)


def aliased(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    return _reduce(image, scale, cv2.INTER_CUBIC)


def noisy(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    return _add_noise(clean(image, scale, rng), 3, rng)


def aliased_noisy(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    return _add_noise(aliased(image, scale, rng), 3, rng)


def lowlight(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    binned = _reduce(cv2.GaussianBlur(image, (0, 0), 0.4 * scale), scale, cv2.INTER_AREA)
    return _add_noise(binned, np.sqrt(1 + 0.35 * binned), rng)


def jpeg(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    return _compress(_add_noise(_reduce(image, scale, cv2.INTER_AREA), 1.5, rng), 80)


def _compress(image: np.ndarray, quality: int) -> np.ndarray:
    bgr = pixels.from_float(image[..., ::-1] / 255, np.uint8)
    _, stored = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    decoded = np.asarray(cv2.imdecode(stored, cv2.IMREAD_UNCHANGED), np.float32)
    return np.atleast_3d(decoded)[..., ::-1]


def of_camera(
    noise: Range | None,
    jpeg: Range | None,
    captures: Sequence[Photograph],
    sharp: Sequence[Photograph],
) -> tuple[str, Condition]:
    """In words, and as a condition, the camera that `train` adapts to with the same options."""
    start_tensorflow()
    from retina_tf.data.estimation import known_camera

    camera = known_camera(noise, jpeg, captures, sharp)

    def condition(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
        low = clean(image, scale, rng)
        if camera.measured:
            noisy = np.asarray(camera.measured(pixels.to_rgb(low), rng.integers(2**31, size=2)))
            low = noisy if low.shape[2] == 3 else noisy[..., 1:2]
        else:
            low = _add_noise(low, rng.uniform(*camera.noise or (1.5, 1.5)), rng)
        return _compress(low, round(rng.uniform(*camera.jpeg))) if camera.jpeg else low

    return str(camera), condition


CONDITIONS: dict[str, Condition] = {
    condition.__name__.replace("_", "-"): condition
    for condition in (clean, aliased, noisy, aliased_noisy, lowlight, jpeg)
}
