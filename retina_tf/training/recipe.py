"""What a training procedure is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from retina_tf.data.patches import Cut, upright
from retina_tf.data.pipeline import Pairing
from retina_tf.data.repeats import RealPairing
from retina_tf.data.zca import Zca
from retina_tf.training import losses


@dataclass(frozen=True)
class Source:
    """One way from a sharp photograph to an example. A batch has as many from each."""

    pairing: Pairing
    cut: Cut = upright


@dataclass(frozen=True)
class Stage:
    share: float = 1.0  # of the steps
    natural: float = 0.0  # share of patches from natural photographs, where they are given
    vessels: float = 0.0  # share of retinal patches centred on a vessel, where masks are given
    rate: float = 1.0  # times the learning rate
    freeze: int = 0  # leading layers that stay as they are
    unfamiliar: float = 0.0  # the weight of unfamiliar_loss
    fringe: float = 0.0  # of its term for coloured fringes
    contrast: tuple[tuple[losses.Contrast, ...], ...] = ()  # for each source: green, then colour
    dots: float | None = None  # their share of the marks, in place of the sources' own
    texture: losses.Contrast | None = None  # for what real captures share


MIXED = Stage(natural=0.04, vessels=0.25)


@dataclass(frozen=True)
class Recipe:
    network: str
    sources: tuple[Source, ...]
    stages: tuple[Stage, ...]
    errors: Callable  # of each patch, from the targets and outputs
    steps: int
    batch_size: int
    tile: int  # side of a target, in input pixels
    learning_rate: float
    sides: tuple[int, ...]  # see sample_patches
    real: RealPairing | None = None  # the last source, where repeat captures are given
    tuning_steps: int = 3_000  # from a trained model
    bias_rate: float = 1.0  # times the learning rate, under SOAP
    zca: Zca | None = None  # fitted to each stage's patches, and applied to the target

    @property
    def keeps_lesions(self) -> bool:
        """Or else it aims at a sharpened target, which validation does not score."""
        return bool(self.stages[-1].contrast)

    def for_fine_tuning(self) -> "Recipe":
        """One short, gentle stage, which takes masks and natural photographs if there are any."""
        stage = replace(self.stages[-1], share=1, rate=1) if self.keeps_lesions else MIXED
        rate = self.learning_rate / 5
        return replace(self, stages=(stage,), steps=self.tuning_steps, learning_rate=rate)
