"""Estimate a camera's noise and compression from its own pictures."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import scipy.fft
import scipy.optimize
import tensorflow as tf

from retina_tf.core import pixels
from retina_tf.data.cameras import Camera
from retina_tf.data.patches import Turned, from_mosaic, sample_patches, to_mosaic
from retina_tf.data.steps import Blur, Jpeg, Noise, Range, Round
from retina_tf.datasets import Photograph

MOST_PICTURES = 24
SIDE, PATCHES = 48, 100  # that the statistics come from
SCENE = Turned((1, 1), degrained=True)  # or the sharp photographs' own grain would hide as much
SPREAD = (0.8, 1.2)  # of the noise around its estimate, since exposures differ
COLOURS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, -1, 0], [0, -1, 1], [1, 1, 1]], "f")
# The steps of JPEG's standard luma table at quality 50, for its lowest frequencies.
JPEG_STEPS = {(0, 1): 11, (1, 0): 12, (1, 1): 12, (0, 2): 10, (2, 0): 14}


def known_camera(
    noise: Range | None,
    jpeg: Range | None,
    captures: Sequence[Photograph],
    sharp: Sequence[Photograph],
) -> Camera:
    """What the user states comes before what the captures show."""
    if not captures:
        return Camera(noise, jpeg)
    seen = estimate_camera(captures, sharp)
    return Camera(noise, jpeg or seen.jpeg, None if noise else seen.measured)


def estimate_camera(captures: Sequence[Photograph], sharp: Sequence[Photograph]) -> Camera:
    """Add noise and JPEG to `sharp` photographs until their fine detail is like the captures'.

    Measuring the captures alone would take the retina's texture for noise, and miss the noise
    that compression has smeared.
    """
    captures, sharp = (x[:: -(-len(x) // MOST_PICTURES)] for x in (captures, sharp))
    seen, scene = _patches(captures), _patches(sharp, sides=(950,), cuts=[SCENE])
    qualities = [jpeg_quality(capture.read()[0]) for capture in captures]
    found = sorted(quality for quality in qualities if quality)
    is_jpeg = 2 * len(found) > len(qualities)
    jpeg, typical = ((found[0], found[-1]), found[len(found) // 2]) if is_jpeg else (None, None)
    seen_means, scene_means = (x.mean(axis=(1, 2), keepdims=True) + 1 for x in (seen, scene))
    scene = (scene + 1) * seen_means / scene_means - 1  # as bright, since noise depends on that
    wanted = _detail(seen)
    fits = [_fit_noise(scene, wanted, typical, shot) for shot in (False, True)]
    return Camera(jpeg=jpeg, measured=min(fits, key=lambda fit: fit[0])[1])


def jpeg_quality(image: np.ndarray) -> int | None:
    """From the steps that JPEG leaves in 8×8 blocks, so also after saving in another format."""
    top, left = (max(side - 512, 0) // 16 * 8 for side in image.shape[:2])
    luma = 255 * pixels.to_float(image[top : top + 512, left : left + 512]) @ pixels.LUMA
    blocks = np.lib.stride_tricks.sliding_window_view(luma, (8, 8))[::8, ::8].reshape(-1, 8, 8)
    rows, columns = np.transpose(list(JPEG_STEPS))
    coefficients = scipy.fft.dctn(blocks, axes=(1, 2), norm="ortho")[:, rows, columns]

    def regularity(quality: int) -> float:
        percent = 5000 // quality if quality < 50 else 200 - 2 * quality
        counts = coefficients / ((np.array([*JPEG_STEPS.values()]) * percent + 50) // 100)
        counts = counts[np.abs(counts) > 0.5]  # zero is a multiple of any step
        return np.cos(2 * np.pi * counts).sum() / (len(counts) + 20)

    best = max(range(10, 94), key=regularity)
    return best if regularity(best) > 0.25 else None


def _patches(photographs: Sequence[Photograph], **options: Any) -> np.ndarray:
    """From dark to bright. The field's rim is avoided, since it would pass for noise."""
    patches = sample_patches(photographs, size=SIDE, count=2 * PATCHES, **options)
    patches = np.random.default_rng(0).permutation(patches)  # so that every photograph has a part
    blocks = patches[..., 1].reshape(-1, SIDE // 8, 8, SIDE // 8, 8).mean(axis=(2, 4))
    is_on_rim = blocks.min(axis=(1, 2)) < np.median(blocks, axis=(1, 2)) / 2
    patches = patches[np.argsort(is_on_rim, kind="stable")[:PATCHES]]
    return patches[np.argsort(patches.mean(axis=(1, 2, 3)))].astype(np.float32)


def _fit_noise(
    scene: np.ndarray, wanted: np.ndarray, quality: int | None, shot: bool
) -> tuple[float, Noise]:
    """The misfit, and the noise."""
    mosaic = tf.constant(to_mosaic(scene))
    store, seed = Jpeg((quality, quality)) if quality else Round(), tf.constant([0, 0])

    def noise(values: np.ndarray, spread: Range = (1, 1)) -> Noise:
        red, green, blue, shared, blur = map(float, values)
        return Noise(spread, shot, (shared, shared), Blur((blur, blur)), (red, green, blue))

    def misfit(logs: np.ndarray) -> np.ndarray:
        captured = store(noise(np.exp(logs))(mosaic, seed), seed).numpy()
        return _detail(from_mosaic(captured, PATCHES)) - wanted

    def slopes(logs: np.ndarray) -> np.ndarray:  # by steps too long for rounding to hide
        return scipy.optimize.approx_fprime(logs, misfit, 0.1)

    start = np.log([5, 5, 5, 0.3, 0.5])
    # The shared part stops a step short of the whole.
    bounds = np.log([0.1, 0.1, 0.1, 0.01, 0.25]), np.log([60, 60, 60, 0.9, 2])
    fit = scipy.optimize.least_squares(misfit, start, slopes, bounds, ftol=0.01, max_nfev=12)
    return fit.cost, noise(np.exp(fit.x), SPREAD)


def _detail(patches: np.ndarray) -> np.ndarray:
    """Log strengths, in three bands and several colours, of the darker and the brighter half."""
    strengths = []
    for patch in patches:
        pyramid = [patch, *(cv2.GaussianBlur(patch, (0, 0), sigma) for sigma in (0.6, 1.1, 2))]
        bands = np.diff(pyramid, axis=0).reshape(3, -1, 3).swapaxes(1, 2)
        strengths.append(np.abs(COLOURS @ bands).mean(axis=2))
    halves = np.sort(np.reshape(strengths, (2, len(patches) // 2, -1)), axis=1)
    quieter = halves[:, : len(patches) // 3]  # the other patches hold vessels
    return np.log(quieter.mean(axis=1) + 0.05).ravel()
