"""Brightness profiles across edges and vessels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

MOST_POINTS = 2000
ALONG = np.arange(-2, 3)  # parallel lines are averaged, since noise makes an edge look sharp


@dataclass(frozen=True)
class Crossings:
    points: np.ndarray  # Nx2, as row and column
    normals: np.ndarray  # Nx2, of length 1

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Crossings":
        return Crossings(self.points[chosen], self.normals[chosen])

    def profiles(self, plane: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Values at `distances` along each normal."""
        tangents = self.normals[:, ::-1] * (1, -1)
        across = self.points[:, None] + distances[..., None] * self.normals[:, None]
        places = across + np.multiply.outer(ALONG, tangents)[:, :, None]
        values = ndimage.map_coordinates(plane, np.moveaxis(places, -1, 0), order=3, mode="nearest")
        return values.mean(axis=0)


def thinned(count: int) -> slice:
    """Evenly spread points, few enough to measure quickly."""
    return slice(None, None, count // MOST_POINTS + 1)
