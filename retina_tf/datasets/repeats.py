"""Repeat captures of one eye, aligned as for fusion, and the same square of retina in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import scipy.fft

from retina_tf.core.errors import InputError
from retina_tf.datasets.photographs import Photograph
from retina_tf.fusion import choose, fields, register
from retina_tf.fusion.capture import Capture

MOST_CAPTURES = 8  # of one eye
LIGHT = 6.0  # anything broader than this Gaussian is illumination, which differs between captures
VESSELS = 1.5, LIGHT  # the band in which captures are compared
SAME_GRAIN = 0.8  # a correlation of the finest detail that only copies of one capture reach
CONTEXT = 5  # pixels around a square, for interpolation


@dataclass(frozen=True)
class Square:
    """A square of retina, as one capture shows it."""

    capture: Capture
    matrix: np.ndarray  # 2x3, from x and y in the square to those in the capture
    side: int

    def window(self, zoom: int = 1) -> tuple[slice, slice]:
        """Where an upright square is in the capture, once that is enlarged."""
        left, top = np.rint(self.matrix[:, 2]).astype(int)
        return tuple(slice(zoom * at, zoom * (at + self.side)) for at in (top, left))  # type: ignore[return-value]

    def levels(self, zoom: int = 1, aperture: float = 0) -> np.ndarray:
        """RGB floats up to 255, enlarged as by `interpolated`."""
        corners = self.matrix @ [[0, 0, self.side, self.side], [0, self.side] * 2, [1] * 4]
        left, top = np.maximum(corners.min(axis=1) - CONTEXT, 0).astype(int)
        right, bottom = (corners.max(axis=1) + CONTEXT).astype(int)
        around = interpolated(self.capture.levels(np.s_[top:bottom, left:right]), zoom, aperture)
        turn, shift = self.matrix[:, :2], self.matrix[:, 2] - (left, top)
        if np.array_equal(turn, np.eye(2)):
            x, y = zoom * shift.astype(int)
            return around[y : y + zoom * self.side, x : x + zoom * self.side]
        shift = zoom * shift + (zoom - 1) / 2 * (1 - turn.sum(axis=1))
        return cv2.warpAffine(
            around,
            np.column_stack([turn, shift]),
            (zoom * self.side,) * 2,
            flags=cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


class Eye:
    """The largest group of the photographs that are different captures of one retina.

    `leave_out` hears one line for each of the others. Captures are known by their paths.
    """

    def __init__(self, photographs: Sequence[Photograph], leave_out: Callable[[str], None]) -> None:
        paths, captures = [photograph.path for photograph in photographs], {}
        for number, photograph in enumerate(photographs[:MOST_CAPTURES]):
            try:
                captures[number] = Capture(photograph.read()[0])
            except (InputError, OSError) as error:
                leave_out(str(error))
        self.captures: dict[Path, Capture] = {}
        self._maps: dict[Path, np.ndarray] = {}
        if not captures:
            return
        group = choose.largest_group(captures)
        reference = captures[group.reference]
        self.shape, cells = reference.shape, fields.cells_of(reference.shape)
        itself = fields.rescaled(fields.grid(*map(np.arange, cells)), cells, self.shape)
        for number, capture in captures.items():
            if number in group.maps:
                places = register.polished(reference, capture, group.maps[number])
                self._add(paths[number], capture, places, leave_out)
            elif group.maps and capture is reference:
                self._add(paths[number], capture, itself, leave_out)
            else:
                leave_out(f"{paths[number]}: matches no other capture in its folder")
        for capture in captures.values():
            capture.forget_patterns()

    def squares(self, order: Sequence[Path], centre: np.ndarray, side: int) -> list[Square]:
        """The first capture's own pixels, then the same place in each other that shows all of it.

        `centre` is a row and column within `shape`. There are none if the first is not lit there.
        """
        rows, columns = (at + np.linspace(-0.5, 0.5, 9) * (side - 1) for at in centre)
        places = [fields.sampled(self._maps[path], self.shape, rows, columns) for path in order]
        own = places[0].reshape(-1, 2)
        corner = np.rint(own.mean(axis=0) - (side - 1) / 2)
        inside = np.column_stack([own - corner, np.ones(len(own))])
        # An affine map is too stiff to follow noise.
        matrices = [np.linalg.lstsq(inside, to.reshape(-1, 2))[0].T for to in places[1:]]
        matrices.insert(0, np.column_stack([np.eye(2), corner]))
        squares = [Square(self.captures[p], m, side) for p, m in zip(order, matrices, strict=True)]
        return list(filter(_is_lit, squares)) if _is_lit(squares[0]) else []

    def centres(self, step: int) -> np.ndarray:
        """The rows and columns of a grid, spread evenly about the middle."""
        axes = [np.arange(step / 2 + side % step / 2, side, step) for side in self.shape]
        return fields.grid(*axes).reshape(-1, 2)[:, ::-1]

    def _add(
        self, path: Path, capture: Capture, places: np.ndarray, leave_out: Callable[[str], None]
    ) -> None:
        earlier = list(self.captures)
        self.captures[path], self._maps[path] = capture, places
        if original := next((other for other in earlier if self._is_copy(path, other)), None):
            leave_out(f"{path}: a copy of {original.name}, not another capture")
            del self.captures[path], self._maps[path]

    def _is_copy(self, path: Path, other: Path) -> bool:
        likenesses = []
        for centre in self.centres(min(self.shape) // 4):
            if len(squares := self.squares([path, other], centre, 32)) == 2:
                greens = (square.levels()[..., 1] for square in squares)
                likenesses.append(_agreement(*(x - fields.blur(x, 0.7) for x in greens))[1])
        return bool(likenesses and np.median(likenesses) > SAME_GRAIN)


def interpolated(levels: np.ndarray, zoom: int, aperture: float = 0) -> np.ndarray:
    """Enlarged by its cosine series, which weakens neither detail nor noise.

    The blur of a square `aperture`, in pixels, is undone.
    """
    if zoom == 1:
        return levels
    series = scipy.fft.dctn(levels, axes=(0, 1), norm="forward")
    down, across = (np.sinc(aperture * np.arange(side) / (2 * side)) for side in levels.shape[:2])
    series /= np.outer(down, across)[..., None]
    return scipy.fft.idctn(series, s=zoom * np.array(levels.shape[:2]), axes=(0, 1), norm="forward")


def compare_vessels(given: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Of two squares' levels: the first's contrast over the other's, and their correlation."""
    return _agreement(*(fields.band(levels[..., 1], *VESSELS) for levels in (given, other)))


def relit(other: np.ndarray, given: np.ndarray, zoom: int = 1) -> np.ndarray:
    """`other` with the illumination of `given`."""
    difference = fields.reduced(given - other, (len(given) // zoom,) * 2)
    return other + fields.enlarged(fields.blur(difference, LIGHT), other.shape)


def _agreement(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    (own, shared), (_, theirs) = np.cov(first.ravel(), second.ravel()) + 1e-6 * np.eye(2)
    return float(np.sqrt(own / theirs)), float(shared / np.sqrt(own * theirs))


def _is_lit(square: Square) -> bool:
    steps = np.linspace(0, square.side - 1, 5)
    places = cv2.transform(fields.grid(steps, steps), square.matrix)
    return bool(square.capture.lit_at(places).min() > 0.99)
