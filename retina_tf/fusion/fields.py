"""Smooth quantities, such as light and displacement, kept on a coarse grid over a capture."""

import cv2
import numpy as np

from retina_tf.fusion.align import blur

FINE_SIDE = 1000  # a capture with a longer shorter side shows the same retina in more pixels
CELL = 8  # pixels a side, at up to that size
Shape = tuple[int, ...]


def shape_at(shape: Shape, side: float) -> tuple[int, int]:
    """With the shorter side at most `side`."""
    reduction = min(side / min(shape[:2]), 1)
    return max(round(shape[0] * reduction), 2), max(round(shape[1] * reduction), 2)


def cells_of(shape: Shape) -> tuple[int, int]:
    return shape_at(shape, min(*shape[:2], FINE_SIDE) / CELL)


def reduced(image: np.ndarray, shape: Shape) -> np.ndarray:
    """The mean of each new pixel's area. Channels stay, even if there is one."""
    small = cv2.resize(image, shape[1::-1], interpolation=cv2.INTER_AREA)
    return small.reshape(*shape[:2], *image.shape[2:])


def enlarged(field: np.ndarray, shape: Shape) -> np.ndarray:
    return cv2.resize(field, shape[1::-1]).reshape(*shape[:2], *field.shape[2:])


def sampled(field: np.ndarray, shape: Shape, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """At some rows and columns of a grid of `shape`. Unlike `enlarged`, slopes reach the edge."""
    for axis, places in ((1, columns), (0, rows)):
        at = (places + 0.5) * field.shape[axis] / shape[axis] - 0.5
        before = np.clip(np.floor(at), 0, field.shape[axis] - 2).astype(int)
        part = (at - before).astype(np.float32).reshape(-1, *[1] * (field.ndim - axis - 1))
        slopes = np.diff(field, axis=axis).take(before, axis)
        slopes *= part
        field = np.add(field.take(before, axis), slopes, out=slopes)
    return field


def spread(field: np.ndarray, shape: Shape) -> np.ndarray:
    return sampled(field, shape, np.arange(shape[0]), np.arange(shape[1]))


def grid(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The x and y of each crossing."""
    return np.dstack(np.meshgrid(columns, rows)).astype(np.float32)


def local_mean(field: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """Of HxW or HxWxC values, by an HxW weight."""
    total = blur(weight, sigma) + 1e-12
    if field.ndim == 3:
        weight, total = weight[..., None], total[..., None]
    return blur(field * weight, sigma).reshape(field.shape) / total


def band(plane: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    return blur(plane, fine) - blur(plane, coarse)


def shrunk(mask: np.ndarray, by: int) -> np.ndarray:
    return cv2.erode(mask, np.ones((2 * by + 1, 2 * by + 1), np.uint8))


def warped(image: np.ndarray, places: np.ndarray, kind: int = cv2.INTER_LINEAR) -> np.ndarray:
    """`image` at each x and y of `places`. Its edge repeats."""
    moved = cv2.remap(image, places, None, kind, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return moved.reshape(*places.shape[:2], *image.shape[2:])


def rescaled(places: np.ndarray, old: Shape, new: Shape) -> np.ndarray:
    """The same points' x and y, once their image is resized from one shape to the other."""
    x, y = new[1] / old[1], new[0] / old[0]
    return cv2.transform(places, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]]))
