"""Write a file so that it is whole or absent, whoever else is writing it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from retina_tf.core.threads import raise_if_stopped


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name. What the block writes there takes the place of `path` if it succeeds.

    One thread or process at a time is in such a block for a path, so it can look before it writes.
    The hidden names are the same for every attempt, so the next clears what a killed one left.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:20]
    partial = path.with_name(f".retina-tf-partial-{digest}{path.suffix[:8]}")
    with _locked(path.with_name(f".retina-tf-partial-{digest}-lock")):
        partial.unlink(missing_ok=True)
        try:
            yield partial
            if partial.exists():
                with partial.open("rb+") as written:
                    os.fsync(written.fileno())
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    with FileLock(lock).acquire(poll_interval=0.01, cancel_check=raise_if_stopped):  # type: ignore[arg-type]
        try:
            yield
        finally:
            # Whoever then gets the removed file's lock notices, and tries again.
            with suppress(OSError):  # on Windows, only the library can remove it
                lock.unlink()
