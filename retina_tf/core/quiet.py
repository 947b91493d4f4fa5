"""Keep native libraries' start-up notices off the terminal. No setting of theirs hides them all."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_lock = threading.RLock()


def is_debugging() -> bool:
    return bool(os.environ.get("RETINA_TF_DEBUG"))


@contextmanager
def stderr_hidden() -> Iterator[None]:
    with _lock, Path(os.devnull).open("wb") as nowhere:
        kept = os.dup(2)
        try:
            os.dup2(kept if is_debugging() else nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def start_tensorflow() -> None:
    """Does nothing in a program that has imported TensorFlow itself."""
    if "tensorflow" in sys.modules or is_debugging():
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # errors still show
    with stderr_hidden():
        import tensorflow as tf

        tf.config.list_physical_devices()  # complains when there is no GPU
