"""Keep native libraries' logging off the terminal. No setting of theirs hides it all."""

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
    """Import it quietly. Raises InputError where it would hang."""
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


def _after_fork_in_child() -> None:
    global _is_stranded
    _is_stranded = "tensorflow" in sys.modules
    _lock.release()


if hasattr(os, "register_at_fork"):  # so that no child starts with its stderr hidden
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork_in_child
    )
