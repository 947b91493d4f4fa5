"""Bicubic sampling at given coordinates, from operations that every accelerator has."""

from keras import ops

from retina_tf.wls.solve import Tensor


def bicubic(images: Tensor, ys: Tensor, xs: Tensor, *, on_cpu: bool = False) -> Tensor:
    """Sample NHWC images on the grid of `ys` and `xs`."""
    if on_cpu:  # which takes columns slowly; a GPU would round this product to 10 bits
        matrix = _rows(ops.eye(images.shape[2], dtype=images.dtype)[None], xs)[0]
        across = ops.einsum("nhwc,xw->nhxc", images, matrix)
    else:
        across = ops.swapaxes(_rows(ops.swapaxes(images, 1, 2), xs), 1, 2)
    rows = ops.reshape(across, (-1, across.shape[1], across.shape[2] * across.shape[3]))
    return ops.reshape(_rows(rows, ys), (-1, ys.shape[0], *across.shape[2:]))


def _rows(images: Tensor, places: Tensor) -> Tensor:
    floors = ops.floor(places)
    t = ops.reshape(ops.cast(places - floors, images.dtype), (-1,) + (1,) * (len(images.shape) - 2))
    before, first, second, after = (
        ops.take(images, ops.clip(ops.cast(floors, "int32") + k, 0, images.shape[1] - 1), axis=1)
        for k in (-1, 0, 1, 2)
    )
    bend = (1 - t) * (first - before) + t * (second - after) + (2 * t - 1) * (second - first)
    return first + t * (second - first) + 0.5 * t * (1 - t) * bend
