"""The JSON Lines record of an output folder: one row for each source."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError

FORMAT = 1
_START = b'{"retina_tf_manifest": '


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


class Manifest:
    """Rows are appended as they come, so a killed run loses none; `close` keeps each's latest."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        self._path = path
        if path.exists():
            with path.open("rb") as file:
                first = file.readline(100)
            if not first.startswith(_START[: len(first)]):
                if not overwrite:
                    raise InputError(f"{path}: not our manifest; move it, or give --overwrite")
                path.unlink()
            self._tidy()
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("ab", buffering=0)

    def add(self, row: Row) -> None:
        self._file.write(json.dumps({"retina_tf_manifest": FORMAT, **asdict(row)}).encode() + b"\n")

    def close(self) -> None:
        self._file.close()
        self._tidy()

    def _tidy(self) -> None:
        """Drop rows that a later one replaces, and a line that a crash cut short."""
        if not self._path.exists():
            return
        with closing(sqlite3.connect("")) as rows:
            rows.execute("CREATE TABLE rows (source PRIMARY KEY, line)")
            lines = 0
            with self._path.open("rb") as file:
                for line in file:
                    lines += 1
                    try:
                        row = json.loads(line)
                    except ValueError:
                        continue
                    if not isinstance(row, dict) or row.get("retina_tf_manifest") != FORMAT:
                        raise InputError(f"{self._path}: line {lines} is not of format {FORMAT}")
                    if line.endswith(b"\n"):
                        rows.execute(
                            "REPLACE INTO rows VALUES (?, ?)", [ascii(row["source"]), line]
                        )
            if rows.execute("SELECT count(*) FROM rows").fetchone()[0] < lines:
                with replacing(self._path) as partial, partial.open("wb") as file:
                    file.writelines(line for (line,) in rows.execute("SELECT line FROM rows"))
