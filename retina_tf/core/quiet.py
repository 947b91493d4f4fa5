"""Start native libraries, with their logging off the terminal. No setting hides it all."""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from retina_tf.core.errors import InputError

_lock = threading.RLock()
_is_stranded = False  # in a child that was forked after TensorFlow was imported


@contextmanager
def stderr_hidden() -> Iterator[None]:
    """Hide what is written to descriptor 2, unless RETINA_TF_DEBUG is set."""
    with _lock:
        kept = hide_stderr()
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def hide_stderr() -> int:
    """From now on. Returns a descriptor that still reaches it."""
    kept = os.dup(2)
    if not is_debugging():
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123 (pathlib slows --help)
            os.dup2(nowhere.fileno(), 2)
    return kept


def is_debugging() -> bool:
    return bool(os.environ.get("RETINA_TF_DEBUG"))


def start_tensorflow() -> None:
    """Import it quietly, and set it up for a GPU. Raises InputError where it would hang."""
    if _is_stranded:
        raise InputError(
            "TensorFlow cannot run in a process forked after its import: use a shipped or .tflite "
            'model there, or the "spawn" start method'
        )
    if "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "0" if is_debugging() else "2")
        with stderr_hidden():
            import tensorflow as tf

            tf.config.list_physical_devices()  # complains when there is no GPU
    _set_up_for_a_gpu()


def check_keras_backend() -> None:
    """For what traces a model with TensorFlow. A model that is only loaded suits any backend."""
    keras = sys.modules.get("keras")
    backend = keras.backend.backend() if keras else os.environ.get("KERAS_BACKEND")
    if backend and backend != "tensorflow":
        raise InputError(f"KERAS_BACKEND is {backend}, but this needs it to be tensorflow")


@functools.cache  # once, so that a program can choose otherwise afterwards
def _set_up_for_a_gpu() -> None:
    import tensorflow as tf

    # Unlike `set_memory_growth`, this does not fail if the program has started its GPUs already.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # TF32 keeps 11 bits of a sample, where a photograph can have 16.
    tf.config.experimental.enable_tensor_float_32_execution(False)


def _after_fork_in_child() -> None:
    global _is_stranded
    _is_stranded = "tensorflow" in sys.modules
    _lock.release()


if hasattr(os, "register_at_fork"):  # so that no child starts with its stderr hidden
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork_in_child
    )
