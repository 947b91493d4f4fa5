"""Never hand back a model that is worse than the one that training started from."""

from collections.abc import Callable

import keras
import numpy as np

from retina_tf.training.record import Row

SHARES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
CONTRAST_TOLERANCE = 0.005


class Guard:
    """Make it while `model` has its starting weights."""

    def __init__(self, model: keras.Model, validate: Callable[[], Row]) -> None:
        self._model, self._validate = model, validate
        self._weights, self.before = model.get_weights(), validate()

    def settle(self) -> tuple[float, Row]:
        """Keep the largest share of the weights' change that is no worse. Gives it, and its scores.

        Part of a change often helps where the whole has overfitted.
        """
        trained = self._model.get_weights()
        for share in SHARES:
            self._model.set_weights(
                [
                    old + np.float32(share) * (new - old)
                    for old, new in zip(self._weights, trained, strict=True)
                ]
            )
            if is_no_worse(after := self._validate(), self.before):
                return share, after
        self._model.set_weights(self._weights)
        return 0, self.before


def is_no_worse(after: Row, before: Row) -> bool:
    """Contrast may fall only as far as bicubic's, since more than that is not promised."""
    least = min(before["validation_contrast"], before["validation_bicubic_contrast"])
    return (
        after["validation_psnr"] >= before["validation_psnr"]
        and after["validation_contrast"] >= least - CONTRAST_TOLERANCE
        and after.get("grain", 0) <= before.get("grain", 0)
    )
