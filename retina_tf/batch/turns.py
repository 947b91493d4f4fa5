"""Keep the cores at work while finished files wait for the disk."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from retina_tf.core.threads import raise_if_stopped, stoppable_pool

WAITING = 6  # jobs that may wait for the disk at once, which then syncs their files together
_turn: ContextVar[ExitStack] = ContextVar("turn")


class _TakingTurns(Executor):
    def __init__(self, pool: Executor, turns: int) -> None:
        self._pool, self._turns = pool, threading.Semaphore(turns)
        self._threads: set[threading.Thread] = set()

    def submit(self, function: Callable, /, *arguments: Any) -> Future:  # type: ignore[override]
        return self._pool.submit(self._run, function, arguments)

    def join(self) -> None:
        """The pool itself forgets a thread that it was starting when Ctrl-C came."""
        for thread in self._threads.copy():
            thread.join()

    def _run(self, function: Callable, arguments: tuple) -> Any:
        self._threads.add(threading.current_thread())
        with ExitStack() as turn:
            turn.enter_context(self._turns)
            raise_if_stopped()
            _turn.set(turn)
            return function(*arguments)


@contextmanager
def pool_of(turns: int) -> Iterator[Executor]:
    """A stoppable pool in which that many jobs compute at once."""
    with ExitStack() as last, stoppable_pool(turns + WAITING) as pool:
        executor = _TakingTurns(pool, turns)
        last.callback(executor.join)
        yield executor


def end_turn() -> None:
    """Let the next job start, since this one has nothing left to compute."""
    _turn.get(ExitStack()).close()
