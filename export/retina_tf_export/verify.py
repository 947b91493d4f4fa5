"""Compare an exported model's pixels with those of the Keras model that it came from."""

from dataclasses import dataclass

import numpy as np

from retina_tf.core import pixels
from retina_tf.models.probing import Run, noise
from retina_tf.runtime import Runner
from retina_tf_export.pictures import Check

MOST_LEVELS = {"int8": 12.0, "float16": 1.0, "float32": 1.0}  # by which any one sample may differ


@dataclass(frozen=True)
class Difference:
    loss_db: dict[str, float]  # for each check
    levels: float  # the most in any sample

    def fault(self, most_loss: float, most_levels: float) -> str | None:
        if not (loss := max(self.loss_db.values())) <= most_loss:
            return f"costs {loss:.2f} dB, over the bound of {most_loss} dB"
        if not self.levels <= most_levels:
            return f"changes a pixel by {self.levels:.1f} levels, over the bound of {most_levels:g}"
        return None


class Verifier:
    def __init__(self, keras_runner: Runner, checks: dict[str, Check]) -> None:
        self._checks = checks
        self._wanted = {name: _levels(keras_runner, check.given) for name, check in checks.items()}

    def __call__(self, exported: Runner) -> Difference:
        """The loss is the PSNR that the difference would cost if it were independent of the model's
        own error. So no difference can count as a gain, and rounding to 8 bits is free."""
        losses, most = {}, 0.0
        for name, check in self._checks.items():
            wanted, given = self._wanted[name], _levels(exported, check.given)
            own, rounded, theirs = (
                check.patch_means(np.square(x - wanted))
                for x in (check.reference, np.rint(wanted), np.rint(given))
            )
            losses[name] = round(float(np.mean(10 * np.log10((own + theirs) / (own + rounded)))), 4)
            most = float(np.max([most, np.abs(given - wanted).max()]))
        return Difference(losses, round(most, 3))


def levels_at_odd_sizes(on_batch: Run, keras_runner: Runner) -> float:
    """The most by which a sample differs, for a model that takes any size and several images."""
    most, channels = 0.0, keras_runner.contract.channels
    for images in (noise(37, 51, channels), noise(70, 33, channels)):
        given, wanted = on_batch(images).clip(0, 1), np.stack([*map(keras_runner, images)])
        most = float(np.max([most, 255 * np.abs(given - wanted).max()]))
    return round(most, 3)


def _levels(runner: Runner, image: np.ndarray) -> np.ndarray:
    return 255 * pixels.to_float(
        runner(image if runner.dtype == np.uint8 else pixels.to_float(image))
    )
