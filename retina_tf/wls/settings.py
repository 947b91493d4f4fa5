"""The magnifier's choices. Values are in grey levels of 0-255, whatever the sample type."""

from dataclasses import dataclass, replace
from typing import Literal

from retina_tf.upscaling.wls import LARGEST_STEP


@dataclass(frozen=True)
class Settings:
    # What a new pixel is blended from: two cubics that cross at it, or the paper's 4 or 16 samples.
    neighbours: Literal["cubics", 4, 16] = "cubics"
    # Whether pixel centres align, as in every other method, or the first samples, as in the paper.
    lattice: Literal["centres", "samples"] = "centres"
    weights: Literal["non-local", "gaussian", "uniform"] = "non-local"
    h: float = 150.0  # of non-local weights, in grey levels
    radius: float = 3.0  # of Gaussian weights, in input pixels
    window: int = 6  # training windows are centred on this many samples a side
    regularisation: float = 5.0  # λ
    threshold: float = 8.0  # pixels whose four nearest vary no more than this are left to bicubic
    ratio: float | None = None  # l, for 4 and 16 neighbours; by default the step's factor
    largest_step: float = LARGEST_STEP  # a larger factor starts with steps of 2

    def __post_init__(self) -> None:
        choices = {
            "neighbours": ("cubics", 4, 16),
            "lattice": ("centres", "samples"),
            "weights": ("non-local", "gaussian", "uniform"),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}")
        if self.window < 2 or self.window % 2 or self.regularisation <= 0 or self.largest_step < 2:
            raise ValueError("needs an even window, regularisation above 0 and steps of at least 2")


DEFAULT = Settings()
PAPER = Settings(neighbours=4, lattice="samples", h=180, window=8, regularisation=0.01)
NEDI = replace(PAPER, weights="uniform", ratio=2, largest_step=2)  # Li and Orchard 2001
