"""Write a file so that it is whole or absent."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_name(path)
    partial.unlink(missing_ok=True)
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partial_name(path: Path) -> Path:
    """The same for every attempt, so that the next clears what a killed one left."""
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:20]
    return path.with_name(f".retina-tf-partial-{digest}{path.suffix[:8]}")
