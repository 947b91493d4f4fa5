"""Run a network over a frame of any size, tile by tile, with no seams."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from retina_tf.core.threads import share
from retina_tf.runtime.contract import Contract

Network = Callable[[np.ndarray], np.ndarray]


class Span(NamedTuple):
    """A tile along one axis, in input pixels. Beyond the frame, a window repeats its edge."""

    window: slice  # that the network is given
    kept: slice  # of the frame
    skipped: int  # at the start of the network's output


def haloed_spans(length: int, tile: int, halo: int) -> list[Span]:
    """For a network that takes a tile with its halo, and gives the tile alone."""
    return [
        Span(slice(start - halo, start + tile + halo), slice(start, min(start + tile, length)), 0)
        for start in range(0, length, tile)
    ]


def inset_spans(length: int, side: int, contract: Contract) -> list[Span]:
    """For a network that pads for itself and gives the whole window of `side` pixels.

    The outer windows end where the frame does, so that it pads there as it would for the frame.
    """
    last, halo = contract.aligned(length) - side, contract.halo or 0
    if last < 0:  # too small a frame goes against each end of the window in turn
        starts, ends = [0, last], [length // 2, length]
    else:
        starts = [*range(0, last, max(side - 2 * halo, 1)), last]
        ends = [*(start + side - halo for start in starts[:-1]), length]
    return [
        Span(slice(start, start + side), slice(first, end), first - start)
        for start, first, end in zip(starts, [0, *ends], ends, strict=False)
        if first < end
    ]


def even_tile(length: int, longest: int) -> int:
    """The shortest tile that covers `length` in as few as one of `longest` does."""
    return -(-length // -(-length // longest))


def upscale_tiles(
    frame: np.ndarray,
    networks: Sequence[Network],
    scale: int,
    rows: list[Span],
    columns: list[Span],
) -> np.ndarray:
    """Upscale an HxWxC frame, with one thread for each of `networks`.

    If any tile fails, so does the frame.
    """
    output = output_for(frame, scale)

    def fill(network: Network, tile: tuple[Span, Span]) -> None:
        row, column = tile
        place = output[_times(row.kept, scale), _times(column.kept, scale)]
        top, left = row.skipped * scale, column.skipped * scale
        result = network(_window(frame, row.window, column.window))
        place[...] = result[top : top + place.shape[0], left : left + place.shape[1]]

    share(itertools.product(rows, columns), [partial(fill, _remembering_flat(n)) for n in networks])
    return output


def output_for(frame: np.ndarray, scale: int) -> np.ndarray:
    """Not yet filled."""
    height, width, channels = frame.shape
    return np.empty((height * scale, width * scale, channels), frame.dtype)


def copy_window(frame: np.ndarray, top: int, left: int, window: np.ndarray) -> None:
    """Fill `window` from that place in the frame. Beyond the frame, it repeats the edge."""
    above, before = max(-top, 0), max(-left, 0)
    inside = frame[top + above : top + window.shape[0], left + before : left + window.shape[1]]
    below, after = above + inside.shape[0], before + inside.shape[1]
    middle = window[above:below]  # np.pad takes twice as long
    middle[:, before:after] = inside
    middle[:, :before], middle[:, after:] = inside[:, :1], inside[:, -1:]
    window[:above], window[below:] = middle[0], middle[-1]


def _times(span: slice, scale: int) -> slice:
    return slice(span.start * scale, span.stop * scale)


def _window(frame: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    height, width = rows.stop - rows.start, columns.stop - columns.start
    if min(rows.start, columns.start) >= 0 and frame[rows, columns].shape[:2] == (height, width):
        return frame[rows, columns]
    window = np.empty((height, width, frame.shape[2]), frame.dtype)
    copy_window(frame, rows.start, columns.start, window)
    return window


def _remembering_flat(network: Network) -> Network:
    """Runs once for all the windows of one flat colour, as a photograph's surround often is."""
    flat_window = flat_result = np.empty(0)

    def run(window: np.ndarray) -> np.ndarray:
        nonlocal flat_window, flat_result
        if (window[::16, ::16] != window[0, 0]).any():  # nearly always, and quick to tell
            return network(window)
        if not np.array_equal(window, flat_window):
            flat_window, flat_result = window, network(window)
        return flat_result

    return run
