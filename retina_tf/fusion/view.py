"""A capture as the reference would have seen it: on its grid, with its light and contrast."""

import cv2
import numpy as np

from retina_tf.core.pixels import scaled_size
from retina_tf.fusion import fields
from retina_tf.fusion.capture import CLIPPED, Capture, luma_of
from retina_tf.fusion.fields import blur

LIGHT = 1.5  # cells: anything broader is the reference's own
CONTRAST = 5.0  # cells over which contrast is compared
FOCUS = 6.0  # and sharpness
ODD = 6  # times the usual ratio of two captures' energies: only one shows what is there
LEAD = 0.4  # the power of its extra contrast that a clearer capture keeps
BANDS = (0.6, 1.3), (1.3, 3)  # of the half-size luma


class Guide:
    """The reference's luma at half size, where captures are compared."""

    def __init__(self, reference: Capture) -> None:
        self.reference, self.cells = reference, fields.cells_of(reference.shape)
        self.shape = fields.shape_at(reference.shape, min(reference.shape) / 2)
        self.unit = max(min(reference.shape) / fields.FINE_SIDE, 1)
        self.luma = fields.reduced(reference.luma(), self.shape)
        self.colour = fields.reduced(reference.levels(), self.cells)
        self.lit = fields.enlarged(reference.lit, self.shape)
        self.noise = fields.noise_in(self.luma, self.lit)
        self.energies = self.energies_of(self.luma, self.noise)

    def energies_of(self, luma: np.ndarray, noise: float) -> list[np.ndarray]:
        """In each cell, of the vessels' edges and of their bodies. Noise's is taken off."""
        energies = []
        for sigmas in np.multiply(BANDS, self.unit):
            energy = self.in_cells(fields.band(luma, *sigmas) ** 2)
            from_noise = (noise * fields.noise_passed(*sigmas)) ** 2
            energies.append(np.maximum(energy - from_noise, 0.1 * energy))
        return energies

    def in_cells(self, plane: np.ndarray) -> np.ndarray:
        return fields.reduced(plane, self.cells)


class View:
    """Only the capture's own samples and half-size planes are kept."""

    def __init__(self, guide: Guide, capture: Capture, places: np.ndarray) -> None:
        self.capture, self.places, self.shape = capture, places, guide.reference.shape
        moved = self._moved()
        half, colour = fields.reduced(moved, guide.shape), fields.reduced(moved, guide.cells)
        luma = luma_of(half)
        halved = fields.spread(places, guide.shape)
        shown = guide.lit * capture.lit_at(halved) * ((luma < CLIPPED) | (guide.luma >= CLIPPED))
        shared = guide.in_cells(shown)
        # A rim must count neither as shade nor, further in, as contrast.
        whole, inner = (fields.shrunk(shared, by) ** 4 + 1e-9 * shared for by in (1, 2))
        self.noise = fields.noise_in(luma, shown)
        edges, bodies = guide.energies_of(luma, self.noise)
        lows = np.dstack([luma_of(guide.colour), luma_of(colour)])
        trust = np.ones_like(shared)
        for _ in range(3):  # glints and lashes drop out of the estimates
            self.shared = inner * fields.shrunk(trust, 1)
            gain = _ratio(guide.energies[1], bodies, self.shared, CONTRAST)
            ours, theirs = np.moveaxis(fields.local_fit(lows, whole * trust, LIGHT), 2, 0)
            matched = _relit(luma, gain, ours - gain * theirs)
            self.departure = blur((matched - guide.luma) * shown, 0.7 * guide.unit)
            relief = np.minimum((lows[..., 0] - ours) ** 2, (gain * (lows[..., 1] - theirs)) ** 2)
            trust = _trust(guide.in_cells(self.departure**2), blur(relief, 1), shared)
        self.cover = np.clip(2 * blur(shown, 3 * guide.unit) - 1, 0, 1) * shown
        self.contrast = 1 / gain
        self.sharpness = gain / _ratio(guide.energies[0], edges, self.shared, FOCUS)
        ours, theirs = (fields.local_fit(c, whole * trust, LIGHT) for c in (guide.colour, colour))
        clarity = self.contrast * (luma_of(ours) + 5) / (luma_of(theirs) + 5)
        gain *= clarity.clip(1, 1.4) ** LEAD  # so that a hazy reference fades lesions less
        self._gain = gain[..., None] * _tint(ours, theirs, colour - theirs, self.shared)
        self._offset = ours - self._gain * theirs

    def places_in(self, window: tuple[slice, slice] = np.s_[:, :], zoom: int = 1) -> np.ndarray:
        """The map for each pixel of a window of the reference, enlarged by `zoom`."""
        spans = (part.indices(side) for part, side in zip(window, self.shape, strict=True))
        rows, columns = (np.arange(zoom * start, zoom * stop) for start, stop, _ in spans)
        return fields.sampled(self.places, scaled_size(self.shape, zoom), rows, columns)

    def levels(self) -> np.ndarray:
        return _relit(self._moved(), self._gain, self._offset)

    def _moved(self) -> np.ndarray:
        return fields.warped(self.capture.levels(), self.places_in(), cv2.INTER_CUBIC)

    def relit(self, samples: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Samples of the capture, which lie at those x and y of the reference."""
        at = fields.rescaled(places, self.shape, self._gain.shape)
        return samples * fields.warped(self._gain, at) + fields.warped(self._offset, at)

    def typical(self, field: np.ndarray) -> float:
        return float(np.exp(np.average(np.log(field), weights=self.shared + 1e-12)))


def _ratio(ours: np.ndarray, theirs: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """Of amplitudes, from energies. Where there is little to compare, the whole frame decides."""
    ratios = (ours + 1e-6) / (theirs + 1e-6)
    usual = np.median(ratios[weight >= weight.max() / 2])
    weight = weight / (1 + (np.maximum(ratios / usual, usual / ratios) / ODD) ** 3)
    above, below = (energy * weight + 1e-12 for energy in (ours, theirs))
    above, below = (blur(part, sigma) + 0.02 * part.mean() for part in (above, below))
    return np.sqrt(above / below)


def _relit(image: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return image * fields.enlarged(gain, image.shape) + fields.enlarged(offset, image.shape)


def _trust(misfit: np.ndarray, relief: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Some misfit is excused where both captures have `relief`, as at the optic disc."""
    usual = float(np.median(misfit[shared >= shared.max() / 2])) + 0.05
    return 1 / (1 + (misfit / (6 * usual + 0.2 * relief)) ** 2) + 1e-6


def _tint(
    ours: np.ndarray, theirs: np.ndarray, detail: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Each channel's gain, by the two mean colours. It leaves the luma of `detail` as it is."""
    ours, theirs, detail = (
        np.average(cells, (0, 1), weight + 1e-12, keepdims=True)
        for cells in (ours + 5, theirs + 5, np.abs(detail) + 1e-3)
    )
    return ours / theirs * luma_of(detail) / luma_of(detail * ours / theirs)
