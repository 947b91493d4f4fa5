"""Magnification by weighted least squares (Pan, Luo and Zhu 2009). It needs no training."""

from retina_tf.wls.layer import Magnify
from retina_tf.wls.settings import DEFAULT, NEDI, PAPER, Settings
from retina_tf.wls.tiled import magnify

__all__ = ["DEFAULT", "NEDI", "PAPER", "Magnify", "Settings", "magnify"]
