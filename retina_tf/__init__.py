"""Upscale retinal photographs. Research software, not a medical device.

Names load on first use, so that `retina_tf.runtime` needs only numpy and LiteRT.
"""

import importlib
from typing import TYPE_CHECKING, Any

from retina_tf.core.errors import InputError

if TYPE_CHECKING:
    from retina_tf import batch as batch
    from retina_tf import runtime as runtime
    from retina_tf import wls
    from retina_tf.evaluation.evaluator import evaluate
    from retina_tf.fusion.burst import fuse
    from retina_tf.models.files import load_model
    from retina_tf.training.trainer import train
    from retina_tf.upscaling.methods import upscale

__version__ = "0.5.0"
__all__ = ["InputError", "evaluate", "fuse", "load_model", "train", "upscale", "wls"]
_MODULES = {
    "evaluate": "evaluation.evaluator",
    "fuse": "fusion.burst",
    "load_model": "models.files",
    "train": "training.trainer",
    "upscale": "upscaling.methods",
}
_PACKAGES = ("batch", "runtime", "wls")


def __getattr__(name: str) -> Any:
    if name not in (*_MODULES, *_PACKAGES):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("load_model", "train", "wls"):
        importlib.import_module("retina_tf.core.quiet").start_tensorflow()
    module = importlib.import_module(f"retina_tf.{_MODULES.get(name, name)}")
    return module if name in _PACKAGES else getattr(module, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES, *_PACKAGES})
