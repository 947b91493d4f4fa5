"""Run a network over a frame of any size, tile by tile, with no seams."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

Network = Callable[[np.ndarray], np.ndarray]


def upscale_tiles(
    frame: np.ndarray,
    networks: Sequence[Network],
    *,
    scale: int,
    halo: int,
    tile: tuple[int, int],
) -> np.ndarray:
    """Upscale an HxWxC frame, with one thread for each of `networks`.

    A network takes a tile with `halo` pixels around it and gives the tile alone, enlarged. Beyond
    the frame, its edge is repeated. If any tile fails, so does the frame.
    """
    height, width, channels = frame.shape
    output = np.empty((height * scale, width * scale, channels), frame.dtype)
    corners = list(itertools.product(range(0, height, tile[0]), range(0, width, tile[1])))
    pending = iter(corners)  # shared, so that a thread that is held up takes fewer

    def work(network: Network) -> None:
        network = _remembering_flat(network)
        for top, left in pending:
            window = _window(frame, top - halo, left - halo, tile[0] + 2 * halo, tile[1] + 2 * halo)
            place = output[top * scale :, left * scale :][: tile[0] * scale, : tile[1] * scale]
            place[...] = network(window)[: place.shape[0], : place.shape[1]]

    with ThreadPoolExecutor(len(networks)) as pool:
        others = [pool.submit(work, network) for network in networks[1 : len(corners)]]
        work(networks[0])
        for other in others:
            other.result()
    return output


def even_tile(size: tuple[int, ...], longest: int) -> tuple[int, int]:
    """The smallest tile that covers the frame in as few as a square of side `longest` does."""
    height, width = (-(-side // -(-side // longest)) for side in size[:2])
    return height, width


def _window(frame: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    inside = frame[max(top, 0) : top + height, max(left, 0) : left + width]
    if inside.shape[:2] == (height, width):
        return inside
    above, before = max(-top, 0), max(-left, 0)
    below, after = height - above - inside.shape[0], width - before - inside.shape[1]
    return np.pad(inside, ((above, below), (before, after), (0, 0)), "edge")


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
