"""The magnifier's choices. Values are in grey levels of 0-255, whatever the sample type."""

from dataclasses import dataclass, replace
from typing import Literal

from retina_tf.upscaling.wls import LARGEST_STEP


@dataclass(frozen=True)
class Settings:
    """How the magnifier works. `wls.DEFAULT`, `wls.PAPER` and `wls.NEDI` are presets.

    Attributes:
        neighbours: What a new pixel is blended from: "cubics", two that cross at it, or the
            paper's 4 or 16 samples.
        lattice: What stays in place: pixel "centres", as in every other method, or the first
            "samples", as in the paper.
        weights: How nearby windows are weighted: "non-local", "gaussian" or "uniform".
        h: The width of non-local weights, in grey levels of 0-255.
        radius: The width of Gaussian weights, in input pixels.
        window: Training windows are centred on this many samples a side. It must be even.
        regularisation: The paper's λ, above 0.
        threshold: A pixel whose four nearest have no more variance than this is left to bicubic.
        ratio: The paper's l, for 4 and 16 neighbours. The default is the step's factor.
        largest_step: A larger factor than this starts with steps of 2.
    """

    neighbours: Literal["cubics", 4, 16] = "cubics"
    lattice: Literal["centres", "samples"] = "centres"
    weights: Literal["non-local", "gaussian", "uniform"] = "non-local"
    h: float = 150.0
    radius: float = 3.0
    window: int = 6
    regularisation: float = 5.0
    threshold: float = 8.0
    ratio: float | None = None
    largest_step: float = LARGEST_STEP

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
