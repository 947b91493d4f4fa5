"""Bicubic sampling at given coordinates, from operations that every accelerator has."""

from keras import ops

from retina_tf.wls.solve import Tensor


def bicubic(images: Tensor, ys: Tensor, xs: Tensor) -> Tensor:
    """Sample NHW or NHWC images on the grid of `ys` and `xs`."""
    # Taking whole rows is far quicker than taking columns.
    across = _rows(ops.swapaxes(images, 1, 2), xs)
    return _rows(ops.swapaxes(across, 1, 2), ys)


def _rows(images: Tensor, places: Tensor) -> Tensor:
    floors = ops.floor(places)
    t = ops.reshape(ops.cast(places - floors, images.dtype), (-1,) + (1,) * (len(images.shape) - 2))
    before, first, second, after = (
        ops.take(images, ops.clip(ops.cast(floors, "int32") + k, 0, images.shape[1] - 1), axis=1)
        for k in (-1, 0, 1, 2)
    )
    bend = (1 - t) * (first - before) + t * (second - after) + (2 * t - 1) * (second - first)
    return first + t * (second - first) + 0.5 * t * (1 - t) * bend
