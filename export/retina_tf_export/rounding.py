"""Round a convolution's weights to int8. Kernels are [output, row, column, input]."""

import numpy as np


def steps_of(kernel: np.ndarray) -> np.ndarray:
    """Of each output channel's grid."""
    return np.maximum(np.abs(kernel).max(axis=(1, 2, 3)), 1e-7) / 127


def keeping_sums(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levels and steps, such that each input channel's taps keep their sum.

    Plain rounding breaks a zero sum, and brightness then leaks into the detail.
    """
    steps = steps_of(kernel)
    taps = (kernel / steps[:, None, None, None]).reshape(len(kernel), -1, kernel.shape[3])
    floors = np.floor(taps)
    owed = np.rint((taps - floors).sum(axis=1, keepdims=True))
    ranks = np.argsort(np.argsort(floors - taps, axis=1), axis=1)
    levels = np.clip(floors + (ranks < owed), -127, 127).reshape(kernel.shape)
    is_mean = np.isclose(
        kernel.sum(axis=(1, 2, 3)), 1, atol=1e-5
    )  # which must keep a level exactly
    steps[is_mean] = 1 / levels[is_mean].sum(axis=(1, 2, 3))
    return levels, steps


def fitted(kernel: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levels and steps that best give the float output on inputs of that `covariance`.

    Weights on inputs that never vary are dropped. Each further weight's rounding error is handed
    to those not yet rounded, as in optimal brain quantization (Frantar and Alistarh 2022).
    """
    weights, variances = kernel.reshape(len(kernel), -1).astype(np.float64), np.diag(covariance)
    weights[:, variances <= 1e-9 * variances.max()] = 0
    steps = steps_of(weights.reshape(kernel.shape))
    damped = covariance + (0.01 * variances.mean() + 1e-12) * np.eye(len(covariance))
    shares = np.linalg.cholesky(np.linalg.inv(damped)).T
    levels = weights / steps[:, None]
    for index, share in enumerate(shares):
        rounded = np.clip(np.rint(levels[:, index]), -127, 127)
        levels[:, index:] -= np.outer(levels[:, index] - rounded, share[index:] / share[index])
    return np.rint(levels).reshape(kernel.shape), steps
