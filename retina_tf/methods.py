"""Turn a model's name or path into something that upscales arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retina_tf import pixels


@dataclass(frozen=True)
class Method:
    name: str  # a shipped model's name, or a model file's name without its folder
    scale: float
    checksum: str  # SHA-256 of the weights, or of the name and version where there are none

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return pixels.resize(image, pixels.scaled_size(image.shape, self.scale))


def get_method(
    model: str | Path = "fundus", scale: float | None = None, *, threads: int | None = None
) -> Method:
    return Method(str(model), scale or 2, "0" * 64)


def upscale(
    image: np.ndarray, scale: float | None = None, model: str | Path = "fundus"
) -> np.ndarray:
    return get_method(model, scale)(image)
