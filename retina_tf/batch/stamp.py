"""The sentence in every output that says how it was made.

It is also how a resumed run knows its own work, so outputs and their record cannot disagree.
"""

import hashlib
import mmap
import os
import re
from dataclasses import dataclass
from pathlib import Path

from retina_tf.upscaling.methods import Method

_PATTERN = re.compile(
    rb"Upscaled x([\d.]+) by retina-tf with model [ -~]*? "
    rb"\[model ([0-9a-f]{16}), source ([0-9a-f]{16}), from ([0-9a-f]{6})\]"
)


@dataclass(frozen=True)
class Stamp:
    scale: str
    model: str  # the start of the model's checksum
    source: str  # the start of the source's SHA-256
    origin: str  # a hash of the source's path, too short to tell the path

    def sentence(self, model_name: str) -> str:
        plain = re.sub(r"[^\w.+ -]", "_", model_name, flags=re.ASCII)
        return (
            f"Upscaled x{self.scale} by retina-tf with model {plain} "
            f"[model {self.model}, source {self.source}, from {self.origin}]"
        )

    def is_same_work(self, other: "Stamp") -> bool:
        return (self.scale, self.model, self.source) == (other.scale, other.model, other.source)

    def is_same_source(self, other: "Stamp") -> bool:
        """Though it may have been moved, or edited in place."""
        return self.source == other.source or self.origin == other.origin


def stamp_for(source: Path, method: Method) -> Stamp:
    with source.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    origin = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()
    return Stamp(
        repr(float(method.scale)).removesuffix(".0"), method.checksum[:16], digest[:16], origin[:6]
    )


def read_stamp(path: Path) -> Stamp | None:
    """Every writer stores the sentence as plain bytes, so no format needs to be parsed."""
    if not path.is_file() or path.stat().st_size == 0:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        fields = match.groups() if (match := _PATTERN.search(content)) else ()
        del match  # it holds the mapping open
    return Stamp(*(field.decode() for field in fields)) if fields else None
