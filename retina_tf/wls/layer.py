"""The magnifier as a Keras layer."""

from dataclasses import asdict
from typing import Any

import keras

from retina_tf.wls.settings import DEFAULT, Settings
from retina_tf.wls.tiled import magnify, output_shape


@keras.saving.register_keras_serializable("retina_tf")
class Magnify(keras.layers.Layer):
    """`magnify` as a Keras layer. It has no weights, and its gradients are bicubic's.

    Args:
        factor: As in `magnify`.
        settings: As in `magnify`.
        kwargs: Those of any Keras layer, such as `name`.
    """

    def __init__(self, factor: float, settings: Settings | dict = DEFAULT, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor
        self.settings = Settings(**settings) if isinstance(settings, dict) else settings
        self.supports_jit = False  # it compiles its own tiles, once for every size

    def call(self, batch: keras.KerasTensor) -> keras.KerasTensor:
        return magnify(batch, self.factor, self.settings)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return output_shape(input_shape, self.factor)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"factor": self.factor, "settings": asdict(self.settings)}
