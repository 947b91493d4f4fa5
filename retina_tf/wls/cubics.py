"""The default scheme: the paper's method on a cubic base.

On the doubled lattice, two lines of known pixels cross at each new one: the diagonals at an
interior pixel, then a row and a column at an aligned one. Each line gives a cubic estimate, and
weighted least squares blends the two. Where the training windows show an edge to be smooth, no
direction is better than another and a longer kernel is, so the blend gives way to Lanczos.
"""

from collections.abc import Sequence

import numpy as np
from keras import ops

from retina_tf.wls.resample import bicubic
from retina_tf.wls.settings import Settings
from retina_tf.wls.solve import (
    Tensor,
    estimate,
    is_edge,
    solve_where,
    take,
    window_offsets,
    window_weights,
)

# Taps for the point midway between samples.
LINEAR = (0.5, 0.5)
CUBIC = (-1 / 16, 9 / 16, 9 / 16, -1 / 16)
LANCZOS = (0.0245, -0.1359, 0.6114, 0.6114, -0.1359, 0.0245)
# An edge is smooth, or sharp, when cubics make this share of linear interpolation's squared error.
SMOOTH, SHARP = 0.7, 1.1

# Planes are flat, so a neighbour is an offset.
Line = tuple[Tensor, int, int]  # a plane, the offset just before the new pixel, and the step


def halo(s: Settings) -> int:
    """Input pixels of context on the doubled lattice: windows, their cubics and the second pass."""
    return s.window // 2 + 3 + 2


def correction(luma: Tensor, ys: Tensor, xs: Tensor, s: Settings, *, on_cpu: bool) -> Tensor:
    """What to add to bicubic at `ys` and `xs`: solved on the doubled lattice, then resampled."""
    doubled = doubled_change(luma, s, on_cpu=on_cpu)
    return bicubic(doubled, 2 * (ys - halo(s)), 2 * (xs - halo(s)), on_cpu=on_cpu)[..., 0]


def doubled_change(luma: Tensor, s: Settings, *, on_cpu: bool) -> Tensor:
    """From square NHW tiles with their halo, what to add to bicubic within it, as NHW1."""
    side, samples, outer = luma.shape[1], ops.reshape(luma, (-1,)), halo(s)

    def change(phase: tuple[int, int], margin: int, *lines: Line) -> Tensor:
        return _change(samples, side, phase, margin, lines, s, on_cpu)

    in_interior = change((1, 1), outer - 2, (samples, 0, side + 1), (samples, 1, side - 1))
    interior = _separable(samples, side, (1, 1), CUBIC) + in_interior
    in_columns = change((1, 0), outer, (samples, 0, side), (interior, -1, 1))
    in_rows = change((0, 1), outer, (interior, -side, side), (samples, 0, 1))
    even, odd = (
        ops.reshape(ops.stack(pair, axis=1), (-1, side, 2 * side))
        for pair in ((ops.zeros_like(in_rows), in_rows), (in_columns, in_interior))
    )
    doubled = ops.reshape(ops.stack([even, odd], axis=2), (-1, 2 * side, 2 * side, 1))
    return doubled[:, 2 * outer : -2 * outer, 2 * outer : -2 * outer]


def _change(
    samples: Tensor,
    side: int,
    phase: tuple[int, int],
    margin: int,
    lines: Sequence[Line],
    s: Settings,
    on_cpu: bool,
) -> Tensor:
    """From bicubic, for one of the three new pixels of each input pixel that is `margin` inside."""
    dy, dx = np.meshgrid(*(window_offsets(s.window, bool(p)) for p in phase), indexing="ij")
    offsets = (dy * side + dx).astype(np.int32).reshape(-1, 1)
    distances = ((dy - phase[0] / 2) ** 2 + (dx - phase[1] / 2) ** 2).astype("f").reshape(-1, 1)
    nearest, cubics = _nearest(lines), [_midway(line, CUBIC) for line in lines]
    separable = [_separable(samples, side, phase, taps) for taps in (CUBIC, LANCZOS)]
    # The distance ratio is 2: a step between new pixels is a whole input pixel in training.
    training = [(samples, -step, 2 * step) for _, _, step in lines]
    cubic_misses = [_midway(line, CUBIC) - samples for line in training]
    linear_errors = sum((_midway(line, LINEAR) - samples) ** 2 for line in training)
    # A row for each window, since taking a row costs little more than taking one value.
    windows = ops.transpose(ops.stack([*_nearest(training), *cubic_misses, linear_errors]))

    def solve(index: Tensor) -> Tensor:
        def here(planes: Sequence[Tensor]) -> list[Tensor]:
            return [take(plane, index) for plane in planes]

        seen = ops.unstack(ops.moveaxis(take(windows, index + offsets), 2, 0))
        seen_nearest, misses, linear_error = seen[:4], seen[4:6], seen[6]
        weights = window_weights(here(nearest), seen_nearest, distances, s)
        directed = estimate(here(cubics), misses, weights, s.regularisation)
        cubic, linear = (
            ops.sum(weights * errors, axis=0) / ops.sum(weights, axis=0)
            for errors in (misses[0] ** 2 + misses[1] ** 2, linear_error)
        )
        sharpness = ops.clip((cubic / (linear + 1e-3) - SMOOTH) / (SHARP - SMOOTH), 0, 1)
        plain, long = here(separable)
        return long + sharpness * (directed - long) - plain

    inside = np.pad(np.ones((side - 2 * margin,) * 2, bool), margin).ravel()
    edges = ops.reshape(is_edge(nearest, s.threshold), (-1, side**2)) & inside
    return solve_where(ops.reshape(edges, (-1,)), solve, ops.zeros_like(samples), sparse=on_cpu)


def _shifted(plane: Tensor, offset: int) -> Tensor:
    if offset < 0:
        return ops.pad(plane[:offset], [(-offset, 0)])
    return ops.pad(plane[offset:], [(0, offset)])


def _nearest(lines: Sequence[Line]) -> list[Tensor]:
    return [_shifted(plane, start + k * step) for plane, start, step in lines for k in (0, 1)]


def _midway(line: Line, taps: Sequence[float]) -> Tensor:
    plane, start, step = line
    first = 1 - len(taps) // 2
    return sum(tap * _shifted(plane, start + k * step) for k, tap in enumerate(taps, first))


def _separable(samples: Tensor, side: int, phase: tuple[int, int], taps: Sequence[float]) -> Tensor:
    down = _midway((samples, 0, side), taps) if phase[0] else samples
    return _midway((down, 0, 1), taps) if phase[1] else down
