"""Spare a network the black around a photograph.

The frame is cut into strips, and the strips' lit stretches are laid end to end in windows of one
size, since to change an interpreter's size costs a tenth of running it.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from retina_tf.core.pixels import CUBIC_REACH
from retina_tf.core.threads import share
from retina_tf.runtime import tiling
from retina_tf.runtime.contract import Contract
from retina_tf.runtime.tiling import Network

BLACK = 4  # of 255: the most that JPEG and a sensor's noise leave in most cameras' surround
LEAST_SAVING = 0.05  # which pays for the halo of strips, since they are lower than tiles
WINDOW_TILES = 2  # a window is at most as large as this many
STEP = 8  # of the windows' width, so that one camera's photographs share it


class Piece(NamedTuple):
    """Columns of the strip that starts at row `top`."""

    top: int
    left: int
    right: int


class Surround:
    """Which parts of an HxWxC frame need the network.

    An 8-bit pixel does not if no sample within bicubic's reach of it is above `BLACK`. It is then
    repeated as it is, so the faintest writing stays. Deeper types are left exact: there, all within
    the halo must be 0.
    """

    def __init__(self, frame: np.ndarray, contract: Contract, tile: int) -> None:
        self._frame, self._contract, self._halo = frame, contract, contract.halo or 0
        self._area = tile**2
        # Lower strips follow the rim more closely, but have more halo.
        highest = min(round(4 * math.sqrt(len(frame))), tile)
        self._height = contract.aligned(tiling.even_tile(len(frame), highest))
        self._lit: list[Piece] = []
        self._black: list[Piece] = []
        for top in range(0, len(frame), self._height):
            edges = [0, *self._edges(top), frame.shape[1]]
            pieces = [*map(partial(Piece, top), edges, edges[1:])]
            self._lit += pieces[1::2]
            self._black += [piece for piece in pieces[::2] if piece.left < piece.right]

    def is_worth_skipping(self) -> bool:
        """Whether `upscale` is quicker than plain tiles."""
        black = self._height * sum(piece.right - piece.left for piece in self._black)
        return black >= LEAST_SAVING * math.prod(self._frame.shape[:2])

    def tile_count(self) -> int:
        """How many tiles' worth of work there is."""
        return math.ceil(self._length() * self._height / self._area)

    def upscale(self, networks: Sequence[Network]) -> np.ndarray:
        """With one thread for each of `networks`. The pixels do not depend on how many."""
        output = tiling.output_for(self._frame, self._contract.scale)
        count = len(networks) * math.ceil(self.tile_count() / WINDOW_TILES / len(networks))
        width = STEP * math.ceil(self._length() / max(count, 1) / STEP)
        width = self._contract.aligned(max(width, STEP)) + 2 * self._halo

        def fill(network: Network, work: list[Piece] | Piece) -> None:
            if isinstance(work, Piece):
                self._repeat(work, output)
            else:
                self._run(network, work, width, output)

        share([*self._packed(width), *self._black], [partial(fill, n) for n in networks])
        return output

    def _edges(self, top: int) -> list[int]:
        """The first column of each lit stretch of a strip, and the one after its last."""
        is_deep, step = self._frame.dtype != np.uint8, self._contract.alignment
        reach = self._halo if is_deep else CUBIC_REACH
        rows = self._frame[max(top - reach, 0) : top + self._height + reach]
        is_lit = rows.any(axis=0) if is_deep else rows.max(axis=0) > BLACK
        if not (lit := np.flatnonzero(is_lit) // rows.shape[2]).size:
            return []
        gaps = np.flatnonzero(np.diff(lit) > 4 * (self._halo + step))  # others save too little
        lefts, rights = lit[[0, *gaps + 1]] - reach, lit[[*gaps, -1]] + reach + step
        edges = np.column_stack([lefts, rights]).ravel() // step * step
        return edges.clip(0, rows.shape[1]).tolist()

    def _length(self) -> int:
        """Of the lit pieces end to end, with the halos between them."""
        widths = (self._taken(piece) for piece in self._lit)
        return max(sum(widths) - 2 * self._halo, 0)

    def _taken(self, piece: Piece) -> int:
        return self._contract.aligned(piece.right - piece.left + 2 * self._halo)

    def _packed(self, width: int) -> Iterator[list[Piece]]:
        """Each window's pieces. One that does not fit goes on in the next window."""
        pieces: list[Piece] = []
        room = width
        for top, left, right in self._lit:
            while left < right:
                fitting = (room - 2 * self._halo) // (step := self._contract.alignment) * step
                if fitting <= 0:
                    yield pieces
                    pieces, room = [], width
                    continue
                pieces.append(Piece(top, left, min(right, left + fitting)))
                left, room = pieces[-1].right, room - self._taken(pieces[-1])
        if pieces:
            yield pieces

    def _run(self, network: Network, pieces: list[Piece], width: int, output: np.ndarray) -> None:
        frame, halo = self._frame, self._halo
        window = np.zeros((self._height + 2 * halo, width, frame.shape[2]), frame.dtype)
        starts = np.cumsum([0, *map(self._taken, pieces)]).tolist()
        for (top, left, _), start, end in zip(pieces, starts, starts[1:], strict=False):
            tiling.copy_window(frame, top - halo, left - halo, window[:, start:end])
        result = network(window)
        for piece, start in zip(pieces, starts, strict=False):
            place = self._place(piece, output, self._contract.scale)
            place[...] = result[: len(place), start * self._contract.scale :][:, : place.shape[1]]

    def _repeat(self, piece: Piece, output: np.ndarray) -> None:
        scale, given = self._contract.scale, self._place(piece, self._frame, 1)
        place = self._place(piece, output, scale)
        widened = given.repeat(scale, axis=1) if given.any() else 0
        for phase in range(scale):
            place[phase::scale] = widened

    def _place(self, piece: Piece, image: np.ndarray, scale: int) -> np.ndarray:
        top, left, right = (scale * edge for edge in piece)
        return image[top : top + scale * self._height, left:right]
