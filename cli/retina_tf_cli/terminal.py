"""What the commands share: argument types and the progress bar."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click


class _NewFolder(click.Path):
    """Refuses a model file's name, which would give `model.tflite/model.tflite`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value)
        if path.suffix.lower() in (".keras", ".h5", ".tflite", ".onnx") and not path.is_dir():
            self.fail(f"{path} is a file's name; give a folder, such as {path.with_suffix('')}")
        return path


FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
NEW = click.Path(path_type=Path)
NEW_FOLDER = _NewFolder()
TRAINED_SCALE = click.IntRange(1, 4)
_PLAIN = str.maketrans({"×": "x", "–": "-", "−": "-", "±": "+/-", "σ": "sigma", "…": "..."})


def spell_for_any_console() -> None:
    """What a stream's encoding lacks is spelled in ASCII, or else escaped."""

    def spelled(error: Any) -> tuple[str, int]:
        plain = error.object[error.start : error.end].translate(_PLAIN)
        return plain.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("retina-tf", spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="retina-tf")


@contextmanager
def progress_bar(label: str, *, log: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of the count done and the total.

    Without a terminal there is no bar; `log` then prints a line at each twentieth.
    """
    if not (log or sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich import console, progress

    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    screen = console.Console(stderr=True, soft_wrap=True)
    with progress.Progress(*columns, console=screen, disable=not screen.is_terminal) as bar:
        bar.add_task(label, total=None)
        (task,) = bar.tasks

        def advance(done: int, total: int) -> None:
            is_milestone = 20 * done // total > 20 * task.completed // total
            if task.total is None:  # a resumed run must not count earlier work as its speed
                bar.reset(task.id, total=total, completed=done)
            bar.update(task.id, completed=done)
            if bar.disable and is_milestone:
                left = progress.TimeRemainingColumn().render(task)
                click.echo(f"{label} {done}/{total}, {left} left", err=True)

        yield advance


def report_error(message: str, label: str = "Error") -> None:
    """One line, whatever a file's name holds."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    print(f"{label}: {line}", file=sys.stderr)  # a live progress bar replaces sys.stderr
