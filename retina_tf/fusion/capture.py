"""One frame, and what can be told of it alone: where it is lit, and how good it is."""

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.fusion import fields
from retina_tf.fusion.align import Pattern
from retina_tf.fusion.fields import blur

THUMBNAIL_SIDE = 500
CLIPPED = 250  # levels
DETAIL = 0.7, 1.6  # the band of a thumbnail that shows its focus
HARSH = 0.25  # of the brightness around it: more than a vessel differs by


class Capture:
    """Levels run to 255, whatever the samples' type and however few of their bits are in use."""

    def __init__(self, image: np.ndarray, bits: int | None = None) -> None:
        self.image, self.bits, self.shape = image, bits, image.shape[:2]
        planes = np.atleast_3d(image)
        self.colour, self._alpha = np.split(planes, [3 if planes.shape[2] >= 3 else 1], axis=2)
        gain = pixels.dim_gain(self.colour, bits)
        self.to_levels = 255 * gain / pixels.white(image.dtype)
        thumbnail = fields.reduced(self.luma(), fields.shape_at(self.shape, THUMBNAIL_SIDE))
        self._lit = self._lit_part(thumbnail)
        self._patterns: dict[int, Pattern] = {}
        inner = fields.shrunk(self._lit, min(self._lit.shape) // 80)  # beyond a soft rim
        self._clear = _clear_part(thumbnail, inner)
        exposure = 1 if bits else 1 / gain  # a dark frame must not pass for one of fewer bits
        self.brightness, self.quality = _rated(thumbnail * exposure, self._clear)
        burnt = self.levels(np.s_[::8, ::8]).max(axis=2) >= CLIPPED  # in any channel
        flaws = 2 * burnt.mean() + 4 * (inner - self._clear).mean()
        self.quality /= 1 + flaws / (self._lit.mean() + 1e-6)

    def levels(self, window: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
        return np.multiply(self.colour[window], self.to_levels, dtype=np.float32)

    def luma(self) -> np.ndarray:
        return luma_of(self.levels())

    @property
    def lit(self) -> np.ndarray:
        """1 within the camera's field and 0 outside, at a thumbnail's size."""
        return self._lit.astype(np.float32)

    def lit_at(self, places: np.ndarray) -> np.ndarray:
        """Also 0 beyond the frame."""
        at = fields.rescaled(places, self.shape, self._lit.shape)
        return cv2.remap(self.lit, at, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]

    def pattern(self, side: int) -> Pattern:
        if side not in self._patterns:
            self._patterns[side] = Pattern(self.luma(), side, self._clear.astype(np.float32))
        return self._patterns[side]

    def forget_patterns(self) -> None:
        self._patterns.clear()

    def _lit_part(self, thumbnail: np.ndarray) -> np.ndarray:
        is_lit = thumbnail > max(0.15 * float(np.percentile(thumbnail[::4, ::4], 95)), 2)
        square = np.ones((9, 9), np.uint8)
        lit = cv2.morphologyEx(is_lit.astype(np.uint8), cv2.MORPH_CLOSE, square)  # dark vessels
        lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, square)  # lettering
        if self._alpha.size:
            opacity = fields.reduced(pixels.to_float(self._alpha[..., 0]), lit.shape)
            lit[opacity <= 0.9 * opacity.max()] = 0
        return fields.shrunk(lit, 3)


def luma_of(levels: np.ndarray) -> np.ndarray:
    """As `pixels.luma`, but several times as fast on a whole frame."""
    return cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY) if levels.shape[2] == 3 else levels[..., 0]


def _clear_part(thumbnail: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Without glints and lashes, which have more contrast than the retina has."""
    if not lit.any():
        return lit
    half = fields.shape_at(lit.shape, min(lit.shape) / 2)
    level, weight = (fields.reduced(plane, half) for plane in (thumbnail, lit.astype(np.float32)))
    around = blur(level * weight, 3) / (blur(weight, 3) + 1e-6)
    contrast = np.abs(level - around) / (around + 1) * (weight == 1)
    is_mild = contrast < max(HARSH, 12 * float(np.median(contrast[weight > 0])))
    return lit & fields.enlarged(fields.shrunk(is_mild.astype(np.uint8), 3), lit.shape)


def _rated(thumbnail: np.ndarray, clear: np.ndarray) -> tuple[float, float]:
    """The brightness, and a quality that grows with focus, light and clear area."""
    inner = fields.shrunk(clear, 3)[::2, ::2].astype(np.float32)
    if not inner.any():
        return 0, 0
    brightness = float(np.average(thumbnail[::2, ::2], weights=inner))
    energies = fields.band(thumbnail, *DETAIL)[::2, ::2] ** 2 * inner
    total, area = (cv2.blur(plane, (31, 31))[inner > 0][::7] for plane in (energies, inner))
    energy = float(np.median(total / area))
    from_noise = (fields.noise_in(thumbnail, clear) * fields.noise_passed(*DETAIL)) ** 2
    focus = np.sqrt(max(energy - from_noise, 0.01 * energy) / (brightness + 1e-6))
    return brightness, float(focus * np.sqrt(inner.mean()))
