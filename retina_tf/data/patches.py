"""Decode each photograph once and cut reference patches from it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.threads import core_count
from retina_tf.datasets import Photograph, field_of_view

SMALLEST = 32  # pixels a side, of a photograph to train on
# From an image, a centre's row and column, and a side, to the patch.
Cut = Callable[[np.ndarray, np.ndarray, int, np.random.Generator], np.ndarray]


def upright(image: np.ndarray, centre: np.ndarray, size: int, rng: object = None) -> np.ndarray:
    """The image's own pixels, mirrored where it is too small."""
    top, left = np.clip(centre - size / 2, 0, np.maximum(np.subtract(image.shape[:2], size), 0))
    patch = image[int(top) :, int(left) :][:size, :size]
    return np.pad(patch, [(0, size - len(patch)), (0, size - patch.shape[1]), (0, 0)], "symmetric")


@dataclass(frozen=True)
class Turned:
    """Cuts at any angle, and at a magnification drawn evenly from a logarithmic scale."""

    zoom: tuple[float, float]
    degrained: bool = False

    def __call__(
        self, image: np.ndarray, centre: np.ndarray, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        zoom, angle = np.exp(rng.uniform(*np.log(self.zoom))), rng.uniform(0, 360)
        side = round(size / min(zoom, 1))  # warping cannot reduce without aliasing
        window = upright(image, centre, math.ceil(1.42 * size / zoom) + 8)
        window = degrain(window) if self.degrained else window.astype(np.float32)
        matrix = cv2.getRotationMatrix2D([len(window) / 2] * 2, angle, max(zoom, 1))
        matrix[:, 2] = matrix[:, 2] + (side - len(window)) / 2
        turned = cv2.warpAffine(window, matrix, (side, side), flags=cv2.INTER_LANCZOS4)
        return to_bytes(resized(turned, size))


def degrain(image: np.ndarray) -> np.ndarray:
    """8-bit RGB as floats, without the grain that a network would otherwise learn to keep."""
    luma = image @ pixels.LUMA
    chroma = cv2.GaussianBlur(image - luma[..., None], (0, 0), 1)
    fine = np.rint(luma * 256).astype(np.uint16)  # 8 bits would leave contours
    smooth = cv2.fastNlMeansDenoising(fine, [1.5 * 256], None, 5, 7, cv2.NORM_L1)
    return chroma + smooth[..., None] / np.float32(256)


def resized(square: np.ndarray, size: int) -> np.ndarray:
    kernel = cv2.INTER_AREA if size < len(square) else cv2.INTER_LANCZOS4
    return cv2.resize(square, (size, size), interpolation=kernel)


def to_bytes(levels: np.ndarray) -> np.ndarray:
    return pixels.from_float(levels / 255, np.uint8)


def read_bytes(photograph: Photograph) -> tuple[np.ndarray, np.ndarray | None]:
    """As `photograph.read`, in 8 bits."""
    image, vessels = photograph.read()
    if image.dtype != np.uint8:
        image = pixels.from_float(pixels.to_float(image) * pixels.dim_gain(image), np.uint8)
    return image, vessels


def sample_patches(
    photographs: Sequence[Photograph],
    *,
    size: int,
    count: int,
    sides: Sequence[int] = (),
    cuts: Sequence[Cut] = (upright,),
    vessel_share: float = 0.0,
    seed: int = 0,
) -> np.ndarray:
    """About `count` 8-bit patches, centred in the field of view, as many from each photograph.

    A photograph is first reduced so that its shorter side is each of `sides` in turn, which hides
    its own compression and varies the magnification. The patches take turns among `cuts`. Where
    there is a mask, `vessel_share` of them are centred on a vessel.
    """
    each = len(cuts) * -(-count // (len(photographs) * max(len(sides), 1) * len(cuts)))

    def sample(index: int) -> np.ndarray:
        rng = np.random.default_rng([seed, index])
        image, vessels = read_bytes(photographs[index])
        shorter, patches = min(image.shape[:2]), []
        for side in sides or [shorter]:
            height, width = pixels.scaled_size(image.shape, min(max(side, size) / shorter, 1))
            reduced = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
            on_vessels = 0 if vessels is None else rng.binomial(each, vessel_share)
            centres = choose(field_of_view(reduced), each - on_vessels, rng)
            if vessels is not None:
                centres = np.vstack([centres, choose(vessels, on_vessels, rng)])
            for number, centre in enumerate(centres * (height, width)):
                patches.append(cuts[number % len(cuts)](reduced, centre, size, rng))
        return np.stack(patches)

    with ThreadPoolExecutor(min(core_count(), 4)) as pool:
        return np.concatenate(list(pool.map(sample, range(len(photographs)))))


def to_mosaic(patches: np.ndarray) -> np.ndarray:
    """A square number of patches side by side in one image."""
    rows = np.split(patches, math.isqrt(len(patches)))
    return np.vstack([np.hstack(list(row)) for row in rows])


def from_mosaic(mosaic: np.ndarray, count: int) -> np.ndarray:
    side = math.isqrt(count)
    return np.stack([patch for row in np.vsplit(mosaic, side) for patch in np.hsplit(row, side)])


def choose(allowed: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random allowed places, as shares of the height and width."""
    places = np.flatnonzero(allowed if allowed.any() else ~allowed)
    chosen = np.unravel_index(rng.choice(places, count), allowed.shape)
    return np.column_stack(chosen) / allowed.shape
