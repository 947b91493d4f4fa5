"""The sentence in every output that says how it was made, and seals the file's other bytes.

It is also how a later run knows its own work, so outputs and their record cannot disagree.
"""

import hashlib
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from retina_tf import __version__
from retina_tf.images import formats
from retina_tf.images.files import mend_note

_PATTERN = re.compile(
    rb"(?:Upscaled|Fused) x([\d.]+) by retina-tf with model [ -~]{0,300}? "
    rb"\[model ([0-9a-f]{16}), source ([0-9a-f]{16}), from ([0-9a-f]{6})\]"
    rb"(?: \[bits (\d+)\])?(?: \[(\d+) used, reference (\d+):(\d+)\])?"
    rb"(?: \[version ([\w.+!-]{1,40})\])?(?: \[seal (?P<seal>[0-9a-f]{16})\])?"
)
_HEAD_BYTES = 2**16  # within which our writers put the sentence


@dataclass(frozen=True)
class Stamp:
    scale: str
    model: str  # the start of the model's checksum
    source: str  # the start of the source's SHA-256
    origin: str  # a hash of the source's path, too short to tell the path
    bits: str = ""  # if the caller stated them
    used: str = ""  # how many frames a fusion merged
    file: str = ""  # which of the eye's files holds its reference, from 1
    frame: str = ""  # and which frame of that file it is
    version: str = ""  # of the package. It is no part of the derivation, so a newer one resumes
    seal: str = "0" * 16  # the start of the SHA-256 of the file's other bytes
    verb: str = "Upscaled"

    @property
    def derivation(self) -> str:
        return f"{self.model} {self.scale} {self.bits}".strip()

    def sentence(self, model_name: str) -> str:
        plain = re.sub(r"[^\w.+ -]", "_", model_name[:300], flags=re.ASCII)
        facts = {
            f"bits {self.bits}": self.bits,
            f"{self.used} used, reference {self.file}:{self.frame}": self.used,
            f"version {self.version}": self.version,
        }
        return (
            f"{self.verb} x{self.scale} by retina-tf with model {plain} "
            f"[model {self.model}, source {self.source}, from {self.origin}] "
            f"{''.join(f'[{fact}] ' for fact, value in facts.items() if value)}[seal {self.seal}]"
        )


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_for(
    source: Path, checksum: str, scale: float, bits: int | None, digest: str | None = None
) -> Stamp:
    """`digest` stands for the content of a source that is several files."""
    digest = digest or digest_of(source)
    origin = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()
    factor = repr(float(scale)).removesuffix(".0")
    return Stamp(
        factor, checksum[:16], digest[:16], origin[:6], str(bits or ""), version=__version__
    )


def read_stamp(path: Path) -> Stamp | None:
    """Every writer stores the sentence as plain bytes, so no format needs to be parsed."""
    if not path.is_file() or path.stat().st_size == 0:
        return None
    with _mapped(path) as content:
        match = _PATTERN.search(content)
        return Stamp(*(field.decode() for field in match.groups(b""))) if match else None


def is_stamped(path: Path) -> bool:
    """Quick enough to ask of every input."""
    try:
        if formats.is_special(path):
            return False
        with path.open("rb") as file:
            return bool(_PATTERN.search(file.read(_HEAD_BYTES)))
    except OSError:
        return False


def seal(path: Path, format: str) -> None:
    """Fill in the blank seal of a file that has just been written."""
    place, digest = _seal_due(path)
    with path.open("rb+") as file:
        file.seek(place)
        file.write(digest.encode())
        mend_note(file, format)


def is_untouched(path: Path, stamp: Stamp) -> bool:
    return bool(stamp.seal) and stamp.seal == _seal_due(path)[1]


def _seal_due(path: Path) -> tuple[int, str]:
    """Where the seal is, and what it should be."""
    with _mapped(path) as content, memoryview(content) as view:
        match = next(_PATTERN.finditer(content))
        digest = hashlib.sha256(view[: match.start("seal")])
        digest.update(view[match.end() + 4 :])  # beyond what `mend_note` changes
        return match.start("seal"), digest.hexdigest()[:16]


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content
