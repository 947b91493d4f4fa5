"""What `upscale` and `fuse` share: their options, and the report of a run."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import click

from retina_tf.images.formats import WRITABLE
from retina_tf_cli.terminal import NEW, report_error

if TYPE_CHECKING:
    from retina_tf.batch import Summary
    from retina_tf.batch.manifest import Row

_POOLS = ("OPENCV_FOR_THREADS_NUM", "TF_NUM_INTRAOP_THREADS", "OPENBLAS_NUM_THREADS")


def batch_options(default_model: str, default_format: str) -> Callable[[Callable], Callable]:
    options = [
        click.option(
            "-o", "--output", required=True, type=NEW, help="A folder, or one image's name."
        ),
        click.option(
            "--scale",
            type=click.FloatRange(1, 16),
            help="Any factor. [default: 2, or a model file's own]",
        ),
        click.option(
            "--model",
            help="A name from `retina-tf models`, or a .keras or .tflite file. "
            f"[default: {default_model}]",
        ),
        click.option(
            "--denoise",
            type=click.FloatRange(0, 1),
            default=1.0,
            show_default=True,
            help="How much noise a network removes: 0 is none, and leaves the grain.",
        ),
        click.option(
            "--bits",
            type=click.IntRange(1, 16),
            help="How many bits of 16-bit samples are in use. "
            "[default: as the file states, or measured]",
        ),
        click.option(
            "--format",
            type=click.Choice(WRITABLE),
            help=f"Of the outputs. [default: {default_format}]",
        ),
        click.option(
            "--overwrite", is_flag=True, help="Replace any existing output, but never an input."
        ),
        click.option(
            "--manifest",
            type=NEW,
            help="Where to record each file. [default: OUTPUT/manifest.jsonl]",
        ),
        click.option(
            "--report",
            type=NEW,
            metavar="FILE.html",
            help="Write a page that shows where the most was removed from the photographs.",
        ),
        click.option(
            "--threads",
            type=click.IntRange(1),
            metavar="N",
            callback=_size_pools,
            help="How many threads the whole run computes on; on a cluster, each file. "
            "[default: one for each core]",
        ),
        click.option(
            "--device",
            type=click.Choice(["cpu", "gpu"]),
            default="cpu",
            show_default=True,
            help="Where the network runs. Without a usable GPU, gpu is an error.",
        ),
        click.option(
            "--scheduler", metavar="ADDRESS", help="Share the files among a Dask cluster."
        ),
    ]

    def decorate(command: Callable) -> Callable:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _size_pools(ctx: click.Context, option: click.Parameter, threads: int | None) -> int | None:
    """These libraries keep one pool for the whole process, which they size when they start."""
    if threads:
        os.environ.update(dict.fromkeys(_POOLS, str(threads)))
    return threads


def report_row(row: "Row") -> None:
    if row.error:
        report_error(f"{row.source}: {row.error}")
    elif row.reason:
        report_error(f"{row.source}: {row.reason}", label="Passed over")


def finish(summary: "Summary", verb: str, report: object) -> NoReturn:
    replaced = f" ({summary.replaced} replaced)" if summary.replaced else ""
    counts = {
        f"{verb}{replaced}": summary.written,
        "already done": summary.skipped,
        "failed": summary.failed,
        "passed over": summary.passed_over,
    }
    click.echo(", ".join(f"{count} {label}" for label, count in counts.items() if count))
    if report:
        click.echo(f"Wrote {report}")
    sys.exit(1 if summary.failed else 0)
