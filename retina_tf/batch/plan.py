"""Decide where each input goes, before anything is written."""

import functools
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from retina_tf.batch.manifest import real_place
from retina_tf.batch.stamp import is_stamped
from retina_tf.core.errors import InputError
from retina_tf.core.paths import told_apart
from retina_tf.images import formats
from retina_tf.images.files import A_VIDEO
from retina_tf.images.finding import expected_format, walk

NO_IMAGE = "not an image in a supported format"
_OURS = "an output of retina-tf; give it as an input to upscale it again"


@dataclass(frozen=True, repr=False)  # a cluster shows its tasks, and paths can name patients
class Job:
    source: Path
    output: Path
    format: str
    refusal: str | None = None  # why it must not run
    captures: tuple[Path, ...] = ()  # the files to fuse, for which `source` then stands


class Plan:
    """Iterate for the jobs. They wait in a temporary database, so any number fits in memory."""

    def __init__(self, inputs: Sequence[Path], output: Path, format: str | None) -> None:
        if format not in (None, *formats.WRITABLE):
            raise InputError(f"format {format}: not one of {', '.join(formats.WRITABLE)}")
        self._output, self._format = output, format
        is_file_name = formats.by_suffix(output) is not None and not output.is_dir()
        self.is_one_file = is_file_name and self._may_be_one_file(inputs)
        if is_file_name and not self.is_one_file:
            raise InputError(f"{output}: names one image, but these inputs need a folder")
        if output.is_file() and not self.is_one_file:
            raise InputError(f"{output}: a file that is not named like an image, not a folder")
        self._folders = [path.resolve() for path in inputs if path.is_dir()]
        if output.resolve() in self._folders:
            raise InputError(f"{output}: also an input; choose another folder for the outputs")
        self._jobs = sqlite3.connect("")
        self._jobs.execute(
            "CREATE TABLE jobs (source BLOB UNIQUE, identity, format, name, key, whole, whole_key)"
        )
        self._jobs.execute("CREATE TABLE passed_over (source BLOB UNIQUE, reason)")
        self._add_all(inputs)
        self._jobs.execute("DELETE FROM passed_over WHERE source IN (SELECT source FROM jobs)")
        self._jobs.execute("CREATE INDEX by_identity ON jobs (identity)")
        # A whole name can clash in its turn: a.jpg, a.png and a.jpg.png.
        while self._jobs.execute(
            "UPDATE jobs SET name = whole, key = whole_key WHERE name != whole AND key IN "
            "(SELECT key FROM jobs GROUP BY key HAVING count(DISTINCT whole_key) > 1"
            " OR count(DISTINCT name) < count(*))"
        ).rowcount:
            pass

    def __len__(self) -> int:
        return self._jobs.execute("SELECT count(*) FROM jobs").fetchone()[0]

    def __iter__(self) -> Iterator[Job]:
        is_among_inputs = functools.lru_cache(16)(self._is_among_inputs)
        for source, name, format in self._jobs.execute("SELECT source, name, format FROM jobs"):
            output, refusal = self._output_for(name), None
            if self._is_input(output):
                refusal = "its output would overwrite an input"
            elif not self.is_one_file and is_among_inputs(output.parent):
                refusal = "its output would land among the inputs"
            yield Job(Path(os.fsdecode(source)), output, format, refusal)

    def close(self) -> None:
        self._jobs.close()

    def passed_over(self) -> Iterator[tuple[Path, str]]:
        for source, reason in self._jobs.execute("SELECT source, reason FROM passed_over"):
            yield Path(os.fsdecode(source)), reason

    def check_place(self, path: Path, role: str) -> None:
        """Of the manifest or the report."""
        if self._is_input(path):
            raise InputError(f"{path}: the {role} would overwrite an input")
        real = Path(os.path.realpath(path))
        for (name,) in self._jobs.execute("SELECT name FROM jobs"):
            output = self._output_for(name)
            if real.name not in output.absolute().parts and output.name not in real.parts:
                continue  # which is quicker to tell
            if real_place(output).is_relative_to(real) or real.is_relative_to(real_place(output)):
                raise InputError(f"{path}: the {role} would take the place of an output")

    def _output_for(self, name: bytes) -> Path:
        return self._output if self.is_one_file else self._output / os.fsdecode(name)

    def _is_input(self, path: Path) -> bool:
        query = "SELECT 1 FROM jobs WHERE identity = ?"
        return bool(self._jobs.execute(query, [identity(path)]).fetchone())

    def _is_among_inputs(self, folder: Path) -> bool:
        """An output folder that lies inside an input is set apart from it."""
        place, root = Path(os.path.realpath(folder)), self._output.resolve()
        return any(
            place.is_relative_to(given)
            and not (root.is_relative_to(given) and place.is_relative_to(root))
            for given in self._folders
        )

    def _may_be_one_file(self, inputs: Sequence[Path]) -> bool:
        return len(inputs) == 1 and not inputs[0].is_dir()

    def _add_all(self, inputs: Sequence[Path]) -> None:
        for root, place in places(inputs):
            self._add(root, place, is_alone=len(inputs) == 1)

    def _holds_outputs(self, root: Path) -> Callable[[Path], bool]:
        """Tells the folders under `root` that are not to be read."""
        outputs, real = self._output.resolve(), root.resolve()
        return lambda folder: folder.is_relative_to(outputs) and not real.is_relative_to(outputs)

    def _add(self, root: Path, place: Path, *, is_alone: bool) -> None:
        if not root.exists():
            raise InputError(f"{root}: no such file or folder")
        holds_outputs = self._holds_outputs(root)
        # Outputs among originals are left from an earlier run. With no original, they are meant.
        files = walk(root, holds_outputs)
        has_originals = any(path.is_file() and _is_original(path) for path in files)
        for path in walk(root, holds_outputs):
            found = expected_format(path)
            if not found and not (path == root and is_alone):
                is_video = path.suffix.lower() in formats.VIDEO_SUFFIXES
                self._insert("passed_over", os.fsencode(path), A_VIDEO if is_video else NO_IMAGE)
            elif has_originals and is_stamped(path):
                self._insert("passed_over", os.fsencode(path), _OURS)
            else:
                format = self._format_for(found)
                relative = place / path.relative_to(root)
                self._add_job(path, relative, _name(relative, found, format), format)

    def _add_job(self, source: Path, relative: Path, name: str | None, format: str) -> None:
        """Without a `name`, or if that clashes, the format's suffix is added to `relative`."""
        whole = f"{relative}{formats.CODECS[format].suffixes[0]}"
        name = name or whole
        names = map(os.fsencode, (name, name.casefold(), whole, whole.casefold()))
        self._insert("jobs", os.fsencode(source), identity(source), format, *names)

    def _insert(self, table: str, *values: object) -> None:
        places = ",".join("?" * len(values))
        self._jobs.execute(f"INSERT OR IGNORE INTO {table} VALUES ({places})", values)

    def _format_for(self, found: str | None) -> str:
        if not self.is_one_file:
            return self._format or formats.default_output(found)
        named = formats.by_suffix(self._output)
        if not named or named not in formats.WRITABLE:
            raise InputError(f"{self._output}: can write only {', '.join(formats.WRITABLE)}")
        if self._format not in (None, named):
            raise InputError(f"{self._output}: not a name for format {self._format}")
        return named


def places(inputs: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Each input with its place under the output: its name, or more of its path if names clash."""
    if len(inputs) == 1 and inputs[0].is_dir():
        yield inputs[0], Path()
        return
    full = {Path(os.path.abspath(path)): path for path in inputs}  # noqa: PTH100, links keep their names
    counts = Counter(path.name for path in full)
    clashing = [path for path in full if counts[path.name] > 1]
    longer = dict(zip(clashing, told_apart(clashing), strict=True))
    for path, given in full.items():
        yield given, Path(longer.get(path, path.name))


def _is_original(path: Path) -> bool:
    return bool(expected_format(path)) and not is_stamped(path)


def _name(relative: Path, found: str | None, format: str) -> str | None:
    """None where there is no image suffix to replace."""
    claimed = formats.by_suffix(relative)
    if claimed == format or (claimed is None and found == format):
        return str(relative)
    return str(relative.with_suffix(formats.CODECS[format].suffixes[0])) if claimed else None


def identity(path: Path) -> str | None:
    """The same for every name and link of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_dev}:{status.st_ino}"
