"""Bicubic resampling with pixel centres aligned, in bounded memory and on every core.

The kernel and the borders are Pillow's. Pillow itself rounds 8-bit samples twice, and takes three
times as long on floats as these matrix products do.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view

from retina_tf.core import pixels
from retina_tf.core.threads import core_count, share

BAND = 512  # about as many input rows have their layers in memory at once
BAND_WIDTH = 4096  # and columns
CONTEXT = 16  # more pixels on each side of a band, for whatever makes its layers
BLOCK = 16  # output pixels a side in one product; more would wake BLAS's threads, which fight ours
Sampler = Callable[[int], np.ndarray]  # a band's nth strip of BLOCK rows, in float32


@dataclass(frozen=True)
class Layer:
    """HxWxC samples that cover an image at `zoom` times its resolution. Grey suits any C."""

    samples: np.ndarray
    zoom: int = 1
    overhang: float = 0  # samples that lie beyond the image's top and left edges
    antialias: bool = True


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """To (height, width), in the same sample type. Floats are clipped to 0-1."""
    return compose(np.atleast_3d(image), size).reshape(size + image.shape[2:])


def compose(
    image: np.ndarray,
    size: tuple[int, ...],
    layers_of: Callable[[np.ndarray], Sequence[Layer]] = lambda band: [Layer(band)],
    dtype: npt.DTypeLike | None = None,
    *,
    clip: bool = True,
    context: int = CONTEXT,
    alignment: int = 1,
) -> np.ndarray:
    """Resample the layers of an HxWxC image to `size`, add them, and round once.

    `layers_of` is given one band at a time, which has `context` more pixels on each side and starts
    on a multiple of `alignment`. Samples keep their units, whatever `dtype`.
    """
    output = np.empty((*size[:2], image.shape[2]), dtype or image.dtype)
    white = pixels.white(output.dtype)

    def fill(band: np.ndarray, samplers: list[Sampler], number: int) -> None:
        strip = band[number * BLOCK :][:BLOCK]
        total, *others = (sample(number)[: len(strip)] for sample in samplers)
        for other in others:
            total += other
        if clip:
            total.clip(0, white, out=total)
        strip[...] = total if output.dtype.kind == "f" else np.rint(total, out=total)

    down = _cuts(image.shape[0], size[0], BAND, context, alignment)
    across = _cuts(image.shape[1], size[1], BAND_WIDTH, context, alignment)
    for (ys, new_ys, rows), (xs, new_xs, columns) in itertools.product(down, across):
        samplers = [_sampler(n, rows, columns, image.shape[2]) for n in layers_of(image[ys, xs])]
        strips = range(math.ceil(rows.count / BLOCK))
        share(strips, [partial(fill, output[new_ys, new_xs], samplers)] * core_count())
        del samplers  # before the next band's layers are made
    return output


@dataclass(frozen=True)
class _Span:
    """Output pixels along one axis: where the first one starts, and each one's width."""

    start: float
    step: float
    count: int

    def within(self, layer: Layer) -> "_Span":
        return _Span(self.start * layer.zoom + layer.overhang, self.step * layer.zoom, self.count)


def _cuts(
    old: int, new: int, about: int, context: int, alignment: int
) -> Iterator[tuple[slice, slice, _Span]]:
    """Along one axis, each band's input, its output, and where that lies in that input."""
    step = old / new
    margin = context + math.ceil(2 * step)
    length = BLOCK * math.ceil(new / max(round(old / about), 1) / BLOCK)
    for first in range(0, new, length):
        start = max(int(first * step) - margin, 0) // alignment * alignment
        source = slice(start, int((first + length) * step) + margin)
        span = _Span(first * step - start, step, min(length, new - first))
        yield source, slice(first, first + length), span


def _sampler(layer: Layer, rows: _Span, columns: _Span, outputs: int) -> Sampler:
    height, width, channels = layer.samples.shape
    rows, columns = rows.within(layer), columns.within(layer)
    if all(span.step == 1 and span.start % 1 == 0 for span in (rows, columns)):
        aligned = layer.samples[int(rows.start) :, int(columns.start) :][:, : columns.count]
        return lambda number: aligned[number * BLOCK :][:BLOCK].astype(np.float32)
    tops, down = _matrices(rows, height, layer.antialias)
    lefts, across = _matrices(columns, width, layer.antialias)
    to_outputs = np.broadcast_to(np.eye(channels, dtype=np.float32), (channels, outputs))
    across = np.kron(across, to_outputs)  # a row's channels are interleaved
    shape = down.shape[1], across.shape[1]
    windows = sliding_window_view(layer.samples.reshape(height, -1), shape)

    def sample(number: int) -> np.ndarray:
        blocks = windows[tops[number], channels * lefts].astype(np.float32, copy=False)
        strip = np.empty((BLOCK, *across.shape[::2]), np.float32)
        np.matmul(down[number].T @ blocks, across, out=strip.swapaxes(0, 1))
        return strip.reshape(BLOCK, -1, outputs)[:, : columns.count]

    return sample


def _matrices(span: _Span, length: int, antialias: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each block of output pixels, the first sample that it reads, and its weights."""
    stretch = max(span.step, 1) if antialias else 1
    numbers = np.minimum(np.arange(math.ceil(span.count / BLOCK) * BLOCK), span.count - 1)
    centres = (span.start + (numbers + 0.5) * span.step - 0.5).reshape(-1, 1, BLOCK)
    taps = min(math.ceil((BLOCK - 1) * span.step + 4 * stretch), length)
    firsts = np.clip(np.floor(centres[..., :1] - 2 * stretch) + 1, 0, length - taps)
    weights = pixels.cubic(((firsts + np.arange(taps)[:, None] - centres) / stretch).astype("f"))
    return firsts.ravel().astype(int), weights / weights.sum(axis=1, keepdims=True)
