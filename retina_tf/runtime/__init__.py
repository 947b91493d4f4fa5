"""Run models over whole frames. Needs only numpy and LiteRT."""

from retina_tf.runtime.contract import Contract
from retina_tf.runtime.litert import Upscaler
from retina_tf.runtime.runner import Runner

__all__ = ["Contract", "Runner", "Upscaler"]
