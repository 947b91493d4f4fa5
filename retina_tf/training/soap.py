"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each layer's gradient covariance.

Neighbouring pixels are so alike that Adam crawls on these small networks; rotating first undoes
that, at little cost when the layers are this narrow.
"""

import math

import keras
import numpy as np
from keras import ops

BETA_1, BETA_2 = 0.95, 0.99
LARGEST_AXIS = 300  # a kernel's taps and input channels share one basis up to this size


class Soap(keras.optimizers.Optimizer):
    """Call `refresh` every few steps."""

    def __init__(self, learning_rate: object, bias_rate: float = 1.0) -> None:
        super().__init__(learning_rate=learning_rate, name="soap")
        self.bias_rate = bias_rate

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.momenta, self.energies = self.add_optimizer_variables(variables, ["mean", "energy"])
        self.covariances, self.bases = (
            [[self.add_variable((n, n), start) for n in _axes(v.shape)] for v in variables]
            for start in ("zeros", "identity")
        )

    def update_step(self, gradient: object, variable: keras.Variable, learning_rate: float) -> None:
        index = self._get_variable_index(variable)
        momentum, energy, bases = self.momenta[index], self.energies[index], self.bases[index]
        axes = _axes(variable.shape)

        def rotate(tensor: object, side: int) -> object:
            if not axes:
                return tensor
            tensor = ops.reshape(tensor, axes)
            for basis in bases:  # each product moves the axis that it used to the end
                tensor = ops.tensordot(tensor, basis, ((0,), (side,)))
            return ops.reshape(tensor, variable.shape)

        for axis, covariance in enumerate(self.covariances[index]):
            rows = ops.reshape(ops.moveaxis(ops.reshape(gradient, axes), axis, 0), (axes[axis], -1))
            seen = ops.matmul(rows, ops.transpose(rows))
            self.assign_add(covariance, (seen - covariance) * (1 - BETA_2))
        self.assign_add(momentum, (gradient - momentum) * (1 - BETA_1))
        self.assign_add(energy, (ops.square(rotate(gradient, 0)) - energy) * (1 - BETA_2))
        step = ops.cast(self.iterations + 1, "float32")
        rate = learning_rate * ops.sqrt(1 - BETA_2**step) / (1 - BETA_1**step)
        # A layer with many inputs takes smaller steps, or its ReLUs die.
        rate *= min(1, LARGEST_AXIS / math.prod(variable.shape[:-1])) if axes else self.bias_rate
        # The clip covers the steps after a refresh, when the energies are of the former basis.
        direction = ops.clip(rotate(momentum, 0) / (ops.sqrt(energy) + 1e-8), -3, 3)
        self.assign_sub(variable, rate * rotate(direction, 1))

    def refresh(self) -> None:
        for covariances, bases in zip(self.covariances, self.bases, strict=True):
            for covariance, basis in zip(covariances, bases, strict=True):
                basis.assign(np.linalg.eigh(covariance.numpy())[1])


def _axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in which a kernel is rotated; none for a bias."""
    if len(shape) == 1:
        return ()
    inputs = math.prod(shape[:-1])
    return (inputs, shape[-1]) if inputs <= LARGEST_AXIS else (inputs // shape[-2], *shape[-2:])
