"""Write a file so that it is whole or absent, whoever else is writing it."""

import hashlib
import os
import tempfile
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
    def gives_up() -> bool:
        """The library would wait for ever in a folder that takes no files, such as /proc."""
        raise_if_stopped()
        try:
            tempfile.TemporaryFile(prefix=lock.name, dir=lock.parent).close()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(lock.parent)) from error
        return False

    with FileLock(lock).acquire(poll_interval=0.01, cancel_check=gives_up):
        try:
            yield
        finally:
            # Whoever then gets the removed file's lock notices, and tries again.
            with suppress(OSError):  # on Windows, only the library can remove it
                lock.unlink()
