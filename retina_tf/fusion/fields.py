"""Smooth quantities, such as light and displacement, kept on a coarse grid over a capture."""

import functools

import cv2
import numpy as np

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


def local_fit(field: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth HxWxC values by an HxW weight. Planes are fitted, as a mean would lag at an edge."""
    weight = weight[..., None].astype(float)
    total = np.atleast_3d(blur(weight, sigma)) + 1e-30

    def mean(values: np.ndarray) -> np.ndarray:
        return np.atleast_3d(blur(values * weight, sigma)) / total

    y, x = np.indices(weight.shape[:2])[..., None]
    level, mid_x, mid_y = mean(field), mean(x), mean(y)
    xx, yy = mean(x * x) - mid_x**2 + 0.1, mean(y * y) - mid_y**2 + 0.1
    xy = mean(x * y) - mid_x * mid_y
    across, down = solved(
        xx, xy, yy, mean(field * x) - level * mid_x, mean(field * y) - level * mid_y
    )
    return (level + across * (x - mid_x) + down * (y - mid_y)).astype(np.float32)


def solved(
    xx: np.ndarray, xy: np.ndarray, yy: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each cell, the inverse of a symmetric 2 × 2 matrix times a vector."""
    determinant = xx * yy - xy * xy
    return (yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def band(plane: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    return blur(plane, fine) - blur(plane, coarse)


def noise_in(plane: np.ndarray, mask: np.ndarray) -> float:
    """Its deviation, if it is white. Second differences both ways hold hardly any retina."""
    grain = cv2.Sobel(plane, -1, 2, 2)[::3, ::3][mask[::3, ::3] > 0.5]
    return float(np.median(np.abs(grain))) / (6 * 0.6745) if grain.size else 0


@functools.cache
def noise_passed(fine: float, coarse: float) -> float:
    """The share of white noise's deviation that `band` lets through."""
    impulse = np.pad(np.ones((1, 1)), round(6 * coarse))
    return float(np.linalg.norm(band(impulse, fine, coarse)))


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
