"""The weighted least-squares estimate, for many pixels at once. Pixels are the last axis."""

from collections.abc import Callable, Sequence
from typing import Any

from keras import ops

from retina_tf.wls.settings import Settings

Tensor = Any  # of the Keras backend
CHUNK = 256  # pixels solved at a time on a CPU


def window_weights(
    nearest: Sequence[Tensor], training: Sequence[Tensor], squared_distances: Tensor, s: Settings
) -> Tensor:
    """Equations 4 and 5: how much each training window counts, as (windows, pixels)."""
    if s.weights == "non-local":
        unlike = sum((seen - value) ** 2 for seen, value in zip(training, nearest, strict=True))
        exponents = unlike / s.h**2
    else:
        spread = 1 / s.radius**2 if s.weights == "gaussian" else 0.0
        exponents = ops.broadcast_to(squared_distances * spread, ops.shape(training[0]))
    return ops.exp(-ops.minimum(exponents, 60))  # never all zero


def estimate(
    neighbours: Sequence[Tensor], misses: Sequence[Tensor], weights: Tensor, regularisation: float
) -> Tensor:
    """Equations 1 and 7, with coefficients that sum to one.

    `misses` holds, for each neighbour, its value in every training window minus that window's
    centre. The error of coefficients b is then b'Gb, where G = D'WD + λI, and its minimum under
    the constraint lies along the solution of Gb = 1.
    """
    count, total = len(neighbours), ops.sum(weights, axis=0)
    gram = {
        (i, j): ops.sum(weights * misses[i] * misses[j], axis=0) / total + regularisation * (i == j)
        for i in range(count)
        for j in range(i, count)
    }
    # Elimination leaves G = LDL', which gives 1'G⁻¹x and 1'G⁻¹1 without substituting back.
    ones, values, blend, norm = [1.0] * count, list(neighbours), 0.0, 0.0
    for k in range(count):
        pivot = ops.maximum(gram[k, k], regularisation)  # as it is without rounding error
        blend, norm = blend + ones[k] * values[k] / pivot, norm + ones[k] * ones[k] / pivot
        for i in range(k + 1, count):
            factor = gram[k, i] / pivot
            ones[i], values[i] = ones[i] - factor * ones[k], values[i] - factor * values[k]
            for j in range(i, count):
                gram[i, j] = gram[i, j] - factor * gram[k, j]
    return blend / norm


def is_edge(nearest: Sequence[Tensor], threshold: float) -> Tensor:
    mean = sum(nearest) / len(nearest)
    variance = sum((value - mean) ** 2 for value in nearest) / len(nearest)
    return variance > threshold + 1e-3  # whole levels often give exactly the threshold


def solve_where(
    wanted: Tensor, solve: Callable[[Tensor], Tensor], otherwise: Tensor, *, sparse: bool
) -> Tensor:
    """`solve` maps flat indices to values. If `sparse`, it runs on little but the wanted ones.

    Shapes stay static: the wanted indices are packed to the front, and a loop takes as many
    chunks as hold them.
    """
    shape, flags = ops.shape(wanted), ops.reshape(wanted, (-1,))
    size = ops.shape(flags)[0]
    indices = ops.arange(size, dtype="int32")
    if not sparse:
        return ops.where(wanted, ops.reshape(solve(indices), shape), otherwise)
    counts = ops.cumsum(ops.cast(flags, "int32"))
    ranks = ops.where(flags, counts - 1, size)
    packed = ops.scatter_update(ops.zeros((size + CHUNK,), "int32"), ranks[:, None], indices)

    def solve_chunk(start: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        solved = solve(ops.slice(packed, (start,), (CHUNK,)))
        return start + CHUNK, ops.slice_update(values, (start,), solved)

    empty = ops.zeros((size + CHUNK,), otherwise.dtype)
    _, values = ops.while_loop(lambda start, _: start < counts[-1], solve_chunk, (0, empty))
    return ops.where(wanted, ops.reshape(take(values, ranks), shape), otherwise)


def take(values: Tensor, index: Tensor) -> Tensor:
    """From a flat tile. Only pixels that are discarded reach beyond it."""
    return ops.take(values, ops.clip(index, 0, ops.shape(values)[0] - 1), axis=0)


def window_offsets(window: int, is_between: bool) -> range:
    """Along one axis, the training centres around a pixel, from the sample at or before it."""
    return range(1 - window // 2, window // 2 + is_between)
