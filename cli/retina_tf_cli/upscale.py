import sys
from pathlib import Path
from typing import Any

import click

from retina_tf.images.formats import WRITABLE
from retina_tf_cli.terminal import EXISTING, NEW, progress_bar, report_error


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING, metavar="INPUT...")
@click.option("-o", "--output", required=True, type=NEW, help="A folder, or one image's name.")
@click.option(
    "--scale",
    type=click.FloatRange(1, 16),
    help="Any factor. [default: 2, or a model file's own]",
)
@click.option(
    "--model",
    help="A name from `retina-tf models`, or a .keras or .tflite file. "
    "[default: fundus; wls for DICOM that is not of an eye]",
)
@click.option(
    "--denoise",
    type=click.FloatRange(0, 1),
    default=1.0,
    show_default=True,
    help="How much noise a network removes: 0 is none, and leaves the grain.",
)
@click.option(
    "--bits",
    type=click.IntRange(8, 16),
    help="How many bits of 16-bit samples are in use. [default: as the file states, or measured]",
)
@click.option(
    "--format",
    type=click.Choice(WRITABLE),
    help="Of the outputs. [default: PNG, TIFF and DICOM stay so; the rest become PNG]",
)
@click.option("--overwrite", is_flag=True, help="Replace any existing output, but never an input.")
@click.option(
    "--manifest", type=NEW, help="Where to record each file. [default: OUTPUT/manifest.jsonl]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Share the files among a Dask cluster.")
def upscale(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Upscale image files and folders.

    A bad file is reported and the rest go on. After an interruption, the same command resumes.
    """
    from retina_tf.batch import upscale_files
    from retina_tf.batch.manifest import Row

    def report(row: Row) -> None:
        if row.error:
            report_error(f"{row.source}: {row.error}")
        elif row.reason:
            report_error(f"{row.source}: {row.reason}", label="Passed over")

    with progress_bar("Upscaling") as progress:
        summary = upscale_files(inputs, output, on_row=report, progress=progress, **options)
    replaced = f" ({summary.replaced} replaced)" if summary.replaced else ""
    counts = {
        f"upscaled{replaced}": summary.written,
        "already done": summary.skipped,
        "failed": summary.failed,
        "passed over": summary.passed_over,
    }
    click.echo(", ".join(f"{count} {label}" for label, count in counts.items() if count))
    sys.exit(1 if summary.failed else 0)
