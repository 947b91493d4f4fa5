"""The default scheme: the paper's method on a cubic base.

On the doubled lattice, two lines of known pixels cross at each new one: the diagonals at an
interior pixel, then a row and a column at an aligned one. Each line gives a cubic estimate, and
weighted least squares blends the two.
"""

import numpy as np
from keras import ops

from retina_tf.wls.resample import bicubic
from retina_tf.wls.settings import Settings
from retina_tf.wls.solve import (
    Tensor,
    estimate,
    is_edge,
    solve_where,
    window_offsets,
    window_weights,
)

Line = list[Tensor]  # four values, at -3, -1, 1 and 3 steps
STEPS = (-3, -1, 1, 3)


def reach(s: Settings) -> int:
    """Input pixels of context: the windows, their cubics, the second pass and the resampling."""
    return s.window // 2 + 3 + 2 + 2


def correction(luma: Tensor, ys: Tensor, xs: Tensor, s: Settings, *, sparse: bool) -> Tensor:
    """What to add to bicubic at `ys` and `xs`: solved on the doubled lattice, then resampled."""
    inner = s.window // 2 + 3  # nothing nearer the tile's edge than this has its context
    outer = inner + 2

    def line(image: Tensor, margin: int, start: tuple[int, int], way: tuple[int, int]) -> Line:
        places = ((start[0] + k * way[0], start[1] + k * way[1]) for k in (-1, 0, 1, 2))
        return [_shifted(image, margin, dy, dx) for dy, dx in places]

    down, across = (1, 0), (0, 1)
    diagonals = [line(luma, inner, (0, 0), (1, 1)), line(luma, inner, (0, 1), (1, -1))]
    plain = _cubic([_cubic(line(luma, inner, (0, dx), down)) for dx in (-1, 0, 1, 2)])
    interior = _solve(luma, (1, 1), diagonals, plain, inner, s, sparse)
    changes = {(1, 1): _shifted(interior - plain, 2, 0, 0)}
    column, row = (line(luma, outer, (0, 0), way) for way in (down, across))
    for phase, lines, plain in (
        (down, [column, line(interior, 2, (0, -1), across)], _cubic(column)),
        (across, [line(interior, 2, (-1, 0), down), row], _cubic(row)),
    ):
        changes[phase] = _solve(luma, phase, lines, plain, outer, s, sparse) - plain
    changes[0, 0] = ops.zeros_like(plain)
    rows = [ops.stack([changes[dy, 0], changes[dy, 1]], axis=3) for dy in (0, 1)]
    side = 2 * plain.shape[1]
    doubled = ops.reshape(ops.stack(rows, axis=2), (-1, side, side))
    return bicubic(doubled, 2 * (ys - outer), 2 * (xs - outer))


def _solve(
    luma: Tensor,
    phase: tuple[int, int],
    lines: list[Line],
    plain: Tensor,
    margin: int,
    s: Settings,
    sparse: bool,
) -> Tensor:
    """One of the three new pixels of each input pixel that is `margin` inside the tile."""
    side, inside = luma.shape[1], plain.shape[1]
    ways = ((1, 1), (1, -1)) if phase == (1, 1) else ((1, 0), (0, 1))
    dy, dx = np.meshgrid(*(window_offsets(s.window, bool(p)) for p in phase), indexing="ij")
    offsets = np.int32(dy * side + dx).reshape(-1, 1)
    distances = np.float32((dy - phase[0] / 2) ** 2 + (dx - phase[1] / 2) ** 2).reshape(-1, 1)
    nearest = [value for line in lines for value in line[1:3]]
    known = ops.reshape(ops.stack([*map(_cubic, lines), *nearest]), (6, -1))
    samples = ops.reshape(luma, (-1,))

    def solve(index: Tensor) -> Tensor:
        image, y, x = index // inside**2, index // inside % inside, index % inside
        centres = (image * side + y + margin) * side + x + margin + offsets
        # The distance ratio is 2: a step between new pixels is a whole input pixel in training.
        seen = [[ops.take(samples, centres + k * (a * side + b)) for k in STEPS] for a, b in ways]
        first, second, *near = ops.unstack(ops.take(known, index, axis=1))
        weights = window_weights(near, [v for line in seen for v in line[1:3]], distances, s)
        misses = [_cubic(line) - ops.take(samples, centres) for line in seen]
        return estimate([first, second], misses, weights, s.regularisation)

    return solve_where(is_edge(nearest, s.threshold), solve, plain, sparse=sparse)


def _cubic(line: Line) -> Tensor:
    return (9 * (line[1] + line[2]) - line[0] - line[3]) / 16


def _shifted(image: Tensor, margin: int, dy: int, dx: int) -> Tensor:
    end = image.shape[1] - margin
    return image[:, margin + dy : end + dy, margin + dx : end + dx]
