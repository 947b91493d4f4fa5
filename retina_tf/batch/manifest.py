"""The JSON Lines record of an output folder: one row for each output, and for each failure."""

import functools
import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retina_tf import __version__
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.core.paths import way_to
from retina_tf.images import formats

FORMAT = 1
_START = b'{"retina_tf_manifest": '
_Place = Callable[[str, Path | None], Path]  # as `_real_folder`


@dataclass(frozen=True)
class Part:
    """What became of one frame in a fusion."""

    file: str
    frame: int | None  # its number in the file, from 1; None for what could not be read
    share: float = 0.0
    reference: bool = False
    reason: str | None = None  # why it was left out


@dataclass(frozen=True)
class Row:
    source: str
    status: str  # written, skipped (it was there already), failed or passed over
    model: str
    model_checksum: str
    scale: float
    output: str | None = None
    pixel_spacing: tuple[float, float] | None = None
    error: str | None = None
    replaced: bool = False  # whether it was written over an existing file
    reason: str | None = None  # why it was passed over. Such rows are not recorded
    frames: tuple[Part, ...] | None = None  # of a fusion; empty if that was skipped
    version: str | None = __version__  # that made the output; None if it is too old to say
    review: Any = field(default=None, repr=False)  # what the report needs. It is not recorded


class Manifest:
    """Rows are appended as they come, so a killed run loses none. Any number of runs may share it.

    The file is opened anew for each row, since another run's `tidy` puts a new one in its place.
    """

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        self._name, self._path = path, Path(os.path.realpath(path))
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file, so it cannot be the manifest")
        if formats.by_suffix(path) or (path.exists() and formats.by_content(path)):
            raise InputError(f"{path}: an image's name; choose another for the manifest")
        with replacing(self._path), self._path.open("a+b") as file:
            file.seek(0)
            if not _START.startswith(file.read(len(_START))):
                if not overwrite:
                    raise InputError(f"{path}: not our manifest; move it, or give --overwrite")
                file.truncate(0)
        self.tidy()

    def add(self, rows: Sequence[Row]) -> None:
        """Several at once, since taking the lock costs more than a small file's whole job."""
        place = functools.cache(_real_folder)
        lines = [self._line(row, place) for row in rows if row.status != "passed over"]
        with replacing(self._path), self._path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            is_cut = file.read(1) not in (b"", b"\n")  # by another run's crash
            file.write(b"\n" * is_cut + b"".join(lines))

    def _line(self, row: Row, place: _Place) -> bytes:
        fields = {"retina_tf_manifest": FORMAT, **vars(row)}
        del fields["reason"], fields["review"]
        if row.frames is None:
            del fields["frames"]
        return json.dumps(fields | self._ids(fields, place), default=vars).encode() + b"\n"

    def tidy(self) -> None:
        """Sort by source, and drop rows that a later one replaces or that a crash cut short."""
        with replacing(self._path) as partial, closing(sqlite3.connect("")) as rows:
            rows.execute("CREATE TABLE rows (number, key PRIMARY KEY, source, line)")
            with self._path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    self._insert(rows, number, line)
            in_order = "SELECT number, line FROM rows ORDER BY source, number"
            size = rows.execute("SELECT total(length(line)) FROM rows").fetchone()[0]
            numbers = enumerate((number for number, _ in rows.execute(in_order)), 1)
            if size != self._path.stat().st_size or any(new != old for new, old in numbers):
                with partial.open("wb") as file:
                    file.writelines(line for _, line in rows.execute(in_order))

    def _insert(self, rows: sqlite3.Connection, number: int, line: bytes) -> None:
        """A failure leaves the row of an earlier output, as it leaves the output."""
        try:
            row = json.loads(line)
        except ValueError:
            return
        if not isinstance(row, dict) or row.get("retina_tf_manifest") != FORMAT:
            raise InputError(f"{self._name}: line {number} is not of format {FORMAT}")
        ids = row if "source_id" in row else self._ids(row, _real_folder)
        rows.execute("DELETE FROM rows WHERE key = ?", [ids["source_id"]])
        key, source = ids["output_id"] or ids["source_id"], ascii(row["source"])
        if row.get("frames") == []:  # a fusion that was skipped keeps the account of its making
            for (earlier,) in rows.execute("SELECT line FROM rows WHERE key = ?", [key]).fetchall():
                made = json.loads(earlier)
                row |= {name: made.get(name, row[name]) for name in ("frames", "pixel_spacing")}
                line = json.dumps(row).encode()
        rows.execute(
            "REPLACE INTO rows VALUES (?,?,?,?)", [number, key, source, line.strip() + b"\n"]
        )

    def _ids(self, row: dict, place: _Place) -> dict[str, str | None]:
        """The same however a path is spelled; an output's also when its folder is moved."""

        def id_of(path: str, start: Path | None) -> str:
            folder, name = os.path.split(path)
            return _id(place(folder, start) / name)

        output = row.get("output") and id_of(row["output"], self._path.parent)
        return {"source_id": id_of(row["source"], None), "output_id": output}


@contextmanager
def recording(path: Path, *, overwrite: bool) -> Iterator[Manifest]:
    manifest = Manifest(path, overwrite=overwrite)
    try:
        yield manifest
    except BaseException:
        with suppress(OSError):  # such as the full disk that is being reported
            manifest.tidy()
        raise
    manifest.tidy()


def real_place(path: str | Path) -> Path:
    """Through its folders' links, but not its own."""
    return Path(os.path.realpath(Path(path).parent), Path(path).name)


def _real_folder(folder: str, start: Path | None) -> Path:
    real = Path(os.path.realpath(folder))
    return Path(way_to(real, start)) if start else real


def _id(path: str | Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
