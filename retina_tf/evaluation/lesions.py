"""Whether faint lesions survive, and whether any are made up. Planes are HxW, best the green."""

from dataclasses import dataclass

import numpy as np

from retina_tf.evaluation.fidelity import levels
from retina_tf.fusion.fields import band

CELL = 40
DOT_SIGMA, LINE_SIGMA, LINE_REACH = 1.5, 1.0, 13
DEPTH = np.array([8, 10, 4], np.float32)  # levels of R, G and B that blood takes from a mark


@dataclass(frozen=True)
class Marks:
    """Shapes that peak at 1: dots like microaneurysms, and lines like capillaries."""

    dots: np.ndarray
    lines: np.ndarray

    def plant(self, reference: np.ndarray) -> np.ndarray:
        """In grey levels."""
        depth = DEPTH if reference.shape[2] == 3 else DEPTH[1:2]
        planted = (self.dots + self.lines)[..., None] * -depth
        planted += levels(reference)
        return np.maximum(planted, 0, out=planted)


def scatter_marks(allowed: np.ndarray, rng: np.random.Generator) -> Marks:
    """One mark in each cell of a grid that lies wholly where `allowed`."""
    shapes = np.zeros((2, *allowed.shape), np.float32)
    grid = np.arange(CELL) + 1j * np.arange(CELL)[:, None] - CELL / 2 * (1 + 1j)
    for row, column in np.ndindex(allowed.shape[0] // CELL, allowed.shape[1] // CELL):
        cell = np.s_[row * CELL : (row + 1) * CELL, column * CELL : (column + 1) * CELL]
        if allowed[cell].all():
            z = (grid - complex(*rng.uniform(-3, 3, 2))) * np.exp(1j * rng.uniform(0, np.pi))
            line = (z.imag / LINE_SIGMA) ** 2 / 2 + (z.real / LINE_REACH) ** 8
            kind = (row + column) % 2
            dot = abs(z / DOT_SIGMA) ** 2 / 2
            shapes[kind][cell] = np.exp(-np.minimum(line if kind else dot, 30))
    return Marks(*shapes)


def kept_contrast(planted: np.ndarray, response: np.ndarray, shapes: np.ndarray) -> float:
    """The share of the marks' contrast that comes through; NaN with no marks.

    `planted` is what planting changed in the reference, and `response` what it changed in the
    output, with the same noise.
    """
    total = np.sum(planted * shapes, dtype=np.float64)
    return float(np.sum(response * shapes, dtype=np.float64) / total) if total else np.nan


def false_dots(reference: np.ndarray, plane: np.ndarray, region: np.ndarray | None = None) -> float:
    """The strength, in grey levels, of the worst dot-sized errors: the 99.9th percentile."""
    errors = band(levels(plane) - levels(reference), DOT_SIGMA, 2 * DOT_SIGMA)
    strengths = np.abs(errors, out=errors)[... if region is None else region]
    return float(np.percentile(strengths, 99.9, overwrite_input=True)) if strengths.size else np.nan
