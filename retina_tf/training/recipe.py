"""What a training procedure is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from retina_tf.data.pipeline import Pairing
from retina_tf.data.zca import Zca
from retina_tf.training import losses


@dataclass(frozen=True)
class Stage:
    share: float = 1.0  # of the steps
    natural: float = 0.0  # share of patches from natural photographs, where they are given
    vessels: float = 0.0  # share of retinal patches centred on a vessel, where masks are given
    rate: float = 1.0  # times the learning rate
    freeze: int = 0  # leading layers that stay as they are
    contrast: losses.Contrast | None = None


MIXED = Stage(natural=0.05, vessels=0.3)


@dataclass(frozen=True)
class Recipe:
    network: str
    pairing: Pairing
    stages: tuple[Stage, ...]
    loss: Callable
    steps: int
    batch_size: int
    tile: int  # side of a target, in input pixels
    learning_rate: float
    tuning_steps: int = 3_000  # from a trained model
    bias_rate: float = 1.0  # times the learning rate, under SOAP
    harm: float = 0.0  # the weight of losses.harm
    blobs: bool = False  # whether blob_loss is added
    zca: Zca | None = None  # fitted to each stage's patches, and applied to the target
    sides: tuple[int, ...] = (1150, 1000, 640)  # see sample_patches

    def for_fine_tuning(self) -> "Recipe":
        """One short, gentle stage, which takes masks and natural photographs if there are any."""
        stage = replace(MIXED, contrast=self.stages[-1].contrast)
        rate = self.learning_rate / 5
        return replace(self, stages=(stage,), steps=self.tuning_steps, learning_rate=rate)
