"""The paper's scheme: each output pixel straight from its 4 or 16 neighbours, at any factor."""

import math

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

CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]
RING = [(y, x) for y in range(-1, 3) for x in range(-1, 3) if (y, x) not in CORNERS]


def reach(s: Settings, factor: float) -> int:
    """Input pixels of context."""
    return s.window // 2 + math.ceil((s.ratio or factor) * (2 if s.neighbours == 16 else 1)) + 3


def correction(luma: Tensor, ys: Tensor, xs: Tensor, s: Settings, factor: float) -> Tensor:
    """What to add to bicubic at `ys` and `xs`. The outermost row and column lack their context."""
    luma = ops.cast(luma, ys.dtype)  # float64 where there is one: λ is tiny beside an edge's G
    plain = bicubic(luma[..., None], ys, xs)[..., 0]
    rows_between, columns_between = (places != ops.floor(places) for places in (ys, xs))
    output = plain
    for between in ((True, True), (True, False), (False, True)):  # interior, then aligned
        kind = (rows_between == between[0])[:, None] & (columns_between == between[1])
        output = _solve(luma, output, kind, between, ys, xs, s, factor)
    return ops.cast(output - plain, "float32")


def _solve(
    luma: Tensor,
    output: Tensor,
    kind: Tensor,
    between: tuple[bool, bool],
    ys: Tensor,
    xs: Tensor,
    s: Settings,
    factor: float,
) -> Tensor:
    side, out_side = luma.shape[1], output.shape[1]
    samples, recovered = ops.reshape(luma, (-1,)), ops.reshape(output, (-1,))
    dy, dx = np.meshgrid(*(window_offsets(s.window, b) for b in between), indexing="ij")
    dy, dx = np.int32(dy).reshape(-1, 1), np.int32(dx).reshape(-1, 1)
    ratio = s.ratio or factor

    def surroundings(index: Tensor) -> tuple[Tensor, Tensor, Tensor, list[tuple]]:
        """The sample before each pixel, its distance from that, and each neighbour.

        A neighbour is its value and its offset from the pixel. The four nearest come first.
        """
        y, x = ops.take(ys, index // out_side % out_side), ops.take(xs, index % out_side)
        origin = (index // out_side**2 * side + _floor(y)) * side + _floor(x)
        fy, fx = y - ops.floor(y), x - ops.floor(x)
        places = CORNERS + RING if s.neighbours == 16 else CORNERS
        beside = []
        if s.neighbours == 4 and not all(between):  # two samples, and two interior pixels
            a, b = map(int, between)
            places = [(0, 0), (a, b)]
            beside = [
                (take(recovered, index + k * (b * out_side + a)), k * b / factor, k * a / factor)
                for k in (-1, 1)
            ]
        own = [(take(samples, origin + a * side + b), a - fy, b - fx) for a, b in places]
        return origin, fy, fx, own + beside

    def solve(index: Tensor) -> Tensor:
        origin, fy, fx, neighbours = surroundings(index)
        centres, zero = origin + dy * side + dx, ops.zeros_like(fy)
        values = [value for value, _, _ in neighbours]
        seen = [
            _bilinear(samples, centres, side, zero + ratio * ey, zero + ratio * ex)
            for _, ey, ex in neighbours
        ]
        distances = (ops.cast(dy, fy.dtype) - fy) ** 2 + (ops.cast(dx, fx.dtype) - fx) ** 2
        weights = window_weights(values, seen, distances, s)
        misses = [value - take(samples, centres) for value in seen]
        return estimate(values, misses, weights, s.regularisation)

    everywhere = ops.reshape(ops.arange(ops.shape(recovered)[0], dtype="int32"), ops.shape(output))
    nearest = [value for value, _, _ in surroundings(everywhere)[3][:4]]
    return solve_where(kind & is_edge(nearest, s.threshold), solve, output, sparse=True)


def _bilinear(samples: Tensor, centres: Tensor, side: int, dy: Tensor, dx: Tensor) -> Tensor:
    """Equation 8: a training window's point, which at a fractional factor is between samples."""
    ty, tx, origin = (
        dy - ops.floor(dy),
        dx - ops.floor(dx),
        centres + _floor(dy) * side + _floor(dx),
    )
    return sum(
        take(samples, origin + a * side + b) * (ty if a else 1 - ty) * (tx if b else 1 - tx)
        for a, b in CORNERS
    )


def _floor(x: Tensor) -> Tensor:
    return ops.cast(ops.floor(x), "int32")
