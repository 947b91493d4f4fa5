from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from retina_tf.fusion import MOST_FRAMES, REFERENCES, SURPLUS
from retina_tf_cli.batch import batch_options, finish, report_row
from retina_tf_cli.terminal import EXISTING, progress_bar, report_error

if TYPE_CHECKING:
    from retina_tf.batch.manifest import Row

MOST_RUNS = 8  # of frame numbers, on one line


@click.command()
@click.argument("captures", nargs=-1, required=True, type=EXISTING)
@batch_options(
    default_model="fundus",
    default_format="DICOM, and signed or float TIFF, stay so; the rest become PNG",
)
@click.option(
    "--reference",
    type=click.Choice(REFERENCES),
    default="best",
    show_default=True,
    help="The frame whose grid, brightness and colour the output has.",
)
@click.option(
    "--most-frames",
    type=int,
    default=MOST_FRAMES,
    show_default=True,
    help="How many of the best frames to merge.",
)
def fuse(captures: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Merge several captures of an eye, or a video, into one picture.

    Files that you name are one eye. In a folder, each subfolder of images is one eye, and so is
    each video and each TIFF or DICOM file of several frames.
    """
    from retina_tf.batch import fuse_files

    with progress_bar("Fusing") as progress:
        summary = fuse_files(captures, output, on_row=_report, progress=progress, **options)
    finish(summary, "fused", options["report"])


def _report(row: "Row") -> None:
    """One line for each file and reason."""
    report_row(row)
    parts, left_out = row.frames or (), defaultdict[tuple[str, str], list[int]](list)
    lengths = Counter(part.file for part in parts if part.frame)
    for part in parts:
        if part.reason and (part.reason != SURPLUS or lengths[part.file] == 1):
            left_out[part.file, part.reason] += [part.frame] if part.frame else []
    for (file, reason), numbers in left_out.items():
        which = f"{_listed(numbers)}: " if numbers and lengths[file] > 1 else ""
        is_rest = lengths[file] and not numbers
        report_error(f"{file}: {which}{reason}", "Read in part" if is_rest else "Left out")
    used = [part for part in parts if not part.reason]
    if len(used) == 1:
        report_error(f"{used[0].file}: the only usable frame, so it was just upscaled", "Note")


def _listed(numbers: list[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    words = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:MOST_RUNS]]
    rest = f" and {sum(map(len, runs[MOST_RUNS:]))} more" if runs[MOST_RUNS:] else ""
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(words)}{rest}"
