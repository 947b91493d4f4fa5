from pathlib import Path
from typing import Any

import click

from retina_tf_cli.batch import batch_options, finish, report_row
from retina_tf_cli.terminal import EXISTING, progress_bar


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=EXISTING, metavar="INPUT...")
@batch_options(
    default_model="fundus; wls for DICOM that is not of an eye",
    default_format="PNG, TIFF and DICOM stay so; the rest become PNG",
)
def upscale(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Upscale image files and folders.

    A bad file is reported and the rest go on. After an interruption, the same command resumes.
    """
    from retina_tf.batch import upscale_files

    with progress_bar("Upscaling") as progress:
        summary = upscale_files(inputs, output, on_row=report_row, progress=progress, **options)
    finish(summary, "upscaled", options["report"])
