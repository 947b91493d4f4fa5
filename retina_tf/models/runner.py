"""Run a Keras model over whole frames, in bounded memory."""

from typing import Any

import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.core.quiet import start_tensorflow
from retina_tf.models.probing import Probed
from retina_tf.runtime import Runner
from retina_tf.runtime.tiling import Network


class KerasRunner(Runner):
    dtype, inset = np.dtype(np.float32), True

    def __init__(self, probed: Probed, *, threads: int | None = None, device: str = "cpu") -> None:
        super().__init__(threads=threads, device=device)
        if not tf.config.list_logical_devices(device.upper()):
            raise InputError(f"device {device}: TensorFlow finds none")
        self.contract, model = probed.contract, probed.model
        images = tf.TensorSpec((1, None, None, self.contract.channels))
        with tf.device(device):
            function = tf.function(lambda x: tf.cast(model(x), tf.float32))
            self._function = function.get_concrete_function(images)

    def run(self, *arguments: Any) -> np.ndarray:  # type: ignore[override]
        start_tensorflow()  # which refuses in a forked child
        return super().run(*arguments)

    def new_network(self) -> Network:
        def network(window: np.ndarray) -> np.ndarray:
            with tf.device(self.device):
                return self._function(tf.constant(window[None])).numpy()[0]

        return network
