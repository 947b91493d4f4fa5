"""The caller's limit on threads, which holds for all the work inside a block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any

from retina_tf.core.errors import InputError

_most: ContextVar[int | None] = ContextVar("most_threads", default=None)


def check_threads(threads: Any) -> None:
    is_whole = isinstance(threads, Integral) and not isinstance(threads, bool)
    if threads is not None and not (is_whole and threads > 0):
        raise InputError(f"threads {threads!r}: must be a whole number, 1 or more")


@contextmanager
def at_most(threads: int | None) -> Iterator[None]:
    """For the work that this thread shares out. None changes nothing."""
    check_threads(threads)
    token = _most.set(int(threads) if threads else _most.get())
    try:
        yield
    finally:
        _most.reset(token)


def most_threads() -> int | None:
    return _most.get()
