"""Run the kernel over images of any size. XLA sees only one tile shape, so it compiles once."""

import functools
from collections.abc import Callable

import tensorflow as tf

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.core.quiet import start_tensorflow
from retina_tf.core.threads import core_count
from retina_tf.upscaling.wls import first_doublings
from retina_tf.wls import kernel
from retina_tf.wls.kernel import TILE
from retina_tf.wls.settings import DEFAULT, Settings


def magnify(batch: tf.Tensor, factor: float, settings: Settings = DEFAULT) -> tf.Tensor:
    """Magnify an NHWC batch by a factor from 1 to 16, keeping its type.

    The factor and the number of channels must be known when a `tf.function` or `tf.data` pipeline
    is traced; the other sides need not be.

    Args:
        batch: Samples are uint8, uint16, or float in 0-1.
        factor: An output side is the input's times this, rounded.
        settings: `wls.DEFAULT`, `wls.PAPER`, `wls.NEDI`, or a changed copy of one.

    Returns:
        The larger batch. Floats are not clipped.
    """
    start_tensorflow()  # which refuses in a forked child
    batch = tf.convert_to_tensor(batch)
    if not 1 <= factor <= 16:
        raise InputError(f"the factor must be from 1 to 16, not {factor}")
    if batch.shape.rank != 4 or batch.shape[3] not in (1, 2, 3, 4):
        raise InputError(f"needs NHWC with 1 to 4 channels, not shape {batch.shape}")
    if factor == 1:
        return batch
    output = _magnifier(float(factor), settings, batch.shape[3], batch.dtype)(batch)
    return tf.ensure_shape(output, output_shape(batch.shape, factor))


def output_shape(shape: tuple, factor: float) -> tuple:
    height, width = (side and pixels.scaled_size((side, side), factor)[0] for side in shape[1:3])
    return shape[0], height, width, shape[3]


@functools.cache
def _magnifier(factor: float, s: Settings, channels: int, dtype: tf.DType) -> Callable:
    @tf.function(
        input_signature=[tf.TensorSpec((None, None, None, channels), dtype)], autograph=False
    )
    def run(batch: tf.Tensor) -> tf.Tensor:
        size = tf.cast(tf.shape(batch)[1:3], tf.float64) * factor
        doublings = first_doublings(factor, s.largest_step)
        for _ in range(doublings):
            batch = _step(batch, 2.0, 2 * tf.shape(batch)[1:3], s, tf.float32)
        rest = factor / 2**doublings
        return _step(batch, rest, tf.cast(tf.floor(size + 0.5), tf.int32), s, dtype)

    return run


def _step(
    batch: tf.Tensor, factor: float, size: tf.Tensor, s: Settings, dtype: tf.DType
) -> tf.Tensor:
    side, reach = kernel.input_side(s, factor), kernel.reach(s, factor)
    count, channels, grid = tf.shape(batch)[0], batch.shape[3], -(-size // TILE)
    compiled = _compiled(factor, s, dtype)

    def along(axis: int, number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """A tile's start in the input, the samples it takes from there, and its pixels' places."""
        length = tf.shape(batch)[axis + 1]
        places = tf.cast(number * TILE + tf.range(-1, TILE + 1), tf.float64)
        if s.lattice == "centres":
            places = (places + 0.5) * (length / size[axis]) - 0.5
        else:
            places /= factor
        places = tf.where(tf.abs(places - tf.round(places)) < 1e-9, tf.round(places), places)
        first = tf.cast(tf.floor(places[1]), tf.int32) - reach
        taken = tf.clip_by_value(first + tf.range(side), 0, length - 1)
        return taken[0], taken - taken[0], places - tf.cast(first, tf.float64)

    def tile(number: tf.Tensor) -> tf.Tensor:
        (top, rows, ys), (left, columns, xs) = (
            along(0, number // grid[1]),
            along(1, number % grid[1]),
        )
        region = batch[:, top : top + side, left : left + side]
        lacking = side - tf.shape(region)
        region = tf.pad(region, [[0, 0], [0, lacking[1]], [0, lacking[2]], [0, 0]])
        return compiled(
            tf.ensure_shape(region, (None, side, side, channels)), rows, columns, ys, xs
        )

    tiles = tf.map_fn(
        tile,
        tf.range(grid[0] * grid[1]),
        parallel_iterations=core_count() + 1,
        fn_output_signature=tf.TensorSpec((None, TILE, TILE, channels), dtype),
    )
    tiles = tf.reshape(tiles, (grid[0], grid[1], count, TILE, TILE * channels))
    whole = tf.reshape(tf.transpose(tiles, (2, 0, 3, 1, 4)), (count, grid[0] * TILE, -1))
    whole = whole[:, : size[0], : size[1] * channels]
    return tf.reshape(whole, (count, size[0], size[1], channels))


@functools.cache
def _compiled(factor: float, s: Settings, dtype: tf.DType) -> Callable:
    on_cpu = not tf.config.list_logical_devices("GPU")  # a GPU is quicker at solving every pixel

    @tf.function(jit_compile=True, autograph=False)
    def run(
        region: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor, ys: tf.Tensor, xs: tf.Tensor
    ) -> tf.Tensor:
        tiles = tf.gather(tf.gather(region, rows, axis=1), columns, axis=2)  # repeats the edge
        tiles = tf.cast(tiles, tf.float32) / pixels.white(region.dtype.as_numpy_dtype)
        output = kernel.magnify_tiles(tiles, ys, xs, s, factor, on_cpu=on_cpu)
        if dtype.is_integer:
            output = tf.round(tf.clip_by_value(output, 0, 1) * dtype.max)
        return tf.cast(output, dtype)

    return run
