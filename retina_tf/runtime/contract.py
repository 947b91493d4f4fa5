"""All that running a model needs to know of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Contract:
    scale: int
    halo: int | None  # input pixels of context on each side of a tile; None if it needs them all
    alignment: int = 1  # tiles start on its multiples, since the model has strides
    channels: int = 3  # or 1, and then colour is upscaled one channel at a time

    def aligned(self, length: int) -> int:
        """Rounded up to a multiple of the alignment."""
        return -(-length // self.alignment) * self.alignment
