"""Keep what was made from a file's content, for this user and this release.

The cache only saves time: an entry that is damaged, or cannot be read or written, is a miss.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from retina_tf import __version__
from retina_tf.core.atomic import replacing

MOST_BYTES, MOST_ENTRIES = 256 * 2**20, 200  # beyond either, the longest unused go
_SUFFIX, _DIGEST_SIZE = ".converted", 32
_UNUSABLE = OSError, RuntimeError  # the second is for a user who has no home


def read(source: bytes) -> bytes | None:
    """What `write` was given for `source`, or None."""
    with suppress(*_UNUSABLE):
        stored = (path := _entry(source)).read_bytes()
        digest, made = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if digest == _digest(path, made):
            with suppress(OSError):  # a read-only cache still serves
                os.utime(path)
            return made
    return None


def write(source: bytes, made: bytes) -> None:
    """Keep `made` for `source`, if there is a place and room for it."""
    if len(made) + _DIGEST_SIZE > MOST_BYTES:
        return
    with suppress(*_UNUSABLE):
        path = _entry(source)
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # a model may be private
        with replacing(path) as partial:
            partial.write_bytes(_digest(path, made) + made)
        _trim(path.parent)


def _entry(source: bytes) -> Path:
    if not (folder := os.environ.get("RETINA_TF_CACHE")):
        folder = f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/retina-tf"
    key = hashlib.sha256(f"{__version__}\0".encode() + source).hexdigest()
    return Path(folder).expanduser() / f"{key}{_SUFFIX}"


def _digest(entry: Path, made: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + made).digest()


def _trim(folder: Path) -> None:
    entries = []
    for path in folder.glob("[0-9a-f]" * 64 + _SUFFIX):
        with suppress(FileNotFoundError):  # another run is trimming too
            entries.append((path.stat().st_mtime_ns, path.stat().st_size, path))
    total = 0
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
        if (total := total + size) > MOST_BYTES or count > MOST_ENTRIES:
            path.unlink(missing_ok=True)
