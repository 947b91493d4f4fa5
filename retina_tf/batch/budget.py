"""Bound the pixels that one process's jobs hold at once."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from retina_tf.core.threads import raise_if_stopped

PIXELS_AT_ONCE = 16_000_000  # of output; a larger file is upscaled alone
_held: list[float] = []
_changed = threading.Condition()


@contextmanager
def share(pixels: float) -> Iterator[None]:
    with _changed:
        while _held and sum(_held) + pixels > PIXELS_AT_ONCE:
            _changed.wait(0.1)
            raise_if_stopped()
        _held.append(pixels)
    try:
        yield
    finally:
        with _changed:
            _held.remove(pixels)
            _changed.notify_all()


def _forget_the_parents_jobs() -> None:
    global _held, _changed
    _held, _changed = [], threading.Condition()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_parents_jobs)
