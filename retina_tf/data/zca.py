"""ZCA whitening of a whole image, as a convolution."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from retina_tf.core import pixels


@dataclass(frozen=True)
class Zca:
    size: int = 5
    epsilon: float = 2.0  # added to the eigenvalues, as a share of the largest; smaller is sharper

    def kernel(self, patches: np.ndarray) -> np.ndarray:
        """The centre row of the matrix that whitens the luma of `patches`, with unit flat gain."""
        luma = patches[:: max(1, len(patches) // 1000)] @ pixels.LUMA
        windows = np.lib.stride_tricks.sliding_window_view(luma, (self.size, self.size), (1, 2))
        samples = windows[:, :: self.size, :: self.size].reshape(-1, self.size**2)
        values, vectors = np.linalg.eigh(np.cov(samples.T))
        whitening = vectors / np.sqrt(values + self.epsilon * values[-1] + 1e-9) @ vectors.T
        row = whitening[self.size**2 // 2]
        return np.float32(row / row.sum()).reshape(self.size, self.size)


@dataclass(frozen=True, eq=False)
class Convolve:
    """The step that filters each channel with a square kernel."""

    kernel: np.ndarray

    def __call__(self, image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        reach = len(self.kernel) // 2
        padded = tf.pad(image, ((reach, reach), (reach, reach), (0, 0)), "SYMMETRIC")
        taps = np.tile(self.kernel[..., None, None], (1, 1, 3, 1))
        return tf.nn.depthwise_conv2d(padded[None], taps, (1, 1, 1, 1), "VALID")[0]
