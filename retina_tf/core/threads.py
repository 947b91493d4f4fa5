"""Share work among the cores, and stop it soon after Ctrl-C."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from retina_tf.core.limit import most_threads

Item = TypeVar("Item")
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """What KeyboardInterrupt is to the main thread, for those of a `stoppable_pool`."""


def core_count() -> int:
    """The caller's limit on threads, or the cores that a container or job lets this process use."""
    if limit := most_threads():
        return limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share(items: Iterable[Item], workers: Sequence[Callable[[Item], object]]) -> None:
    """Give each item to whichever worker is free. The first runs in the calling thread.

    After an error in any, Ctrl-C, or the end of the caller's `stoppable_pool`, each worker
    finishes only its present item.
    """
    pending = deque(items)

    def work(worker: Callable[[Item], object]) -> None:
        try:
            while True:
                raise_if_stopped()
                try:
                    item = pending.popleft()
                except IndexError:
                    return
                worker(item)
        finally:
            pending.clear()

    if not (helpers := workers[1 : len(pending)]):
        return work(workers[0])
    with ThreadPoolExecutor(len(helpers)) as pool:
        try:
            others = [pool.submit(work, worker) for worker in helpers]
            work(workers[0])
        finally:
            pending.clear()
        for other in others:
            other.result()


@contextmanager
def stoppable_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """When the block ends, whatever still runs in the pool ends at its next `raise_if_stopped`."""
    stop = threading.Event()
    with ThreadPoolExecutor(threads, initializer=_stop.set, initargs=(stop,)) as pool:
        try:
            yield pool
        finally:
            stop.set()


def raise_if_stopped() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Stopped
