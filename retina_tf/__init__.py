"""Upscale retinal photographs. Research software, not a medical device.

Names load on first use, so that `retina_tf.runtime` needs only numpy and LiteRT.
"""

import importlib
from typing import TYPE_CHECKING, Any

from retina_tf.core.errors import InputError

if TYPE_CHECKING:
    from retina_tf import wls
    from retina_tf.fusion.burst import fuse
    from retina_tf.models.files import load_model
    from retina_tf.upscaling.methods import upscale

__version__ = "0.4.0"
__all__ = ["InputError", "fuse", "load_model", "upscale", "wls"]


def __getattr__(name: str) -> Any:
    if name == "upscale":
        return importlib.import_module("retina_tf.upscaling.methods").upscale
    if name == "fuse":
        return importlib.import_module("retina_tf.fusion.burst").fuse
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    importlib.import_module("retina_tf.core.quiet").start_tensorflow()
    if name == "wls":
        return importlib.import_module("retina_tf.wls")
    return importlib.import_module("retina_tf.models.files").load_model
