"""Run exported models over whole frames. Needs only numpy and LiteRT."""

from retina_tf.runtime.litert import Upscaler

__all__ = ["Upscaler"]
