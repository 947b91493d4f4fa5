"""Named ways to make a low-resolution input from an HxWxC reference, in grey levels.

These follow Pillow and OpenCV, as published protocols do, and share no step with training.
"""

from collections.abc import Callable

import cv2
import numpy as np

from retina_tf import evaluation
from retina_tf.core import pixels
from retina_tf.core.resampling import resize

Condition = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]


def _reduce(image: np.ndarray, scale: int, interpolation: int) -> np.ndarray:
    size = image.shape[1] // scale, image.shape[0] // scale
    return np.atleast_3d(cv2.resize(image, size, interpolation=interpolation))


def _add_noise(
    image: np.ndarray, sigma: np.ndarray | float, rng: np.random.Generator
) -> np.ndarray:
    return image + sigma * rng.standard_normal(image.shape, np.float32)


def clean(image: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    return resize(image / 255, (image.shape[0] // scale, image.shape[1] // scale)) * 255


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
    captured = _add_noise(_reduce(image, scale, cv2.INTER_AREA), 1.5, rng)
    bgr = pixels.from_float(captured[..., ::-1] / 255, np.uint8)
    _, stored = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 80])
    decoded = np.asarray(cv2.imdecode(stored, cv2.IMREAD_UNCHANGED), np.float32)
    return np.atleast_3d(decoded)[..., ::-1]


CONDITIONS: dict[str, Condition] = {
    n: globals()[n.replace("-", "_")] for n in evaluation.CONDITIONS
}
