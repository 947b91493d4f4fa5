import sys
from pathlib import Path
from typing import Any

import click

import retina_tf
from retina_tf.evaluation import CONDITIONS, METRICS
from retina_tf_cli.camera import camera_options
from retina_tf_cli.terminal import EXISTING, FOLDER, NEW, progress_bar, report_error


@click.command()
@click.argument("photos", type=EXISTING)
@click.option("--model", multiple=True, help="A name or file; repeatable. [default: fundus]")
@click.option(
    "--scale",
    type=click.IntRange(1, 8),
    help="The factor. [default: 2, or the first model file's own]",
)
@click.option(
    "--denoise", type=click.FloatRange(0, 1), default=1.0, show_default=True, help="As in upscale."
)
@click.option(
    "--repeats", is_flag=True, help="Measure true error from repeat captures, a subfolder an eye."
)
@click.option(
    "--lesions",
    type=EXISTING,
    metavar="MASKS",
    help="Measure what each lesion in these masks, named like the photographs, keeps.",
)
@click.option(
    "--condition",
    multiple=True,
    type=click.Choice(CONDITIONS),
    help="How inputs are made; repeatable. [default: clean and noisy, or the camera below]",
)
@camera_options
@click.option(
    "--metric",
    multiple=True,
    type=click.Choice(METRICS),
    default=METRICS,
    help="Measure only these, and PSNR; repeatable.",
)
@click.option("--masks", type=FOLDER, help="Vessel masks, named like the photographs.")
@click.option("--grey", is_flag=True, help="Turn the photographs into BT.601 grey first.")
@click.option(
    "--whole-frame/--field-of-view",
    help="Score the black surround too, as the papers do, or only the retina. [default: retina]",
)
@click.option(
    "--every", type=click.IntRange(1), default=1, help="Take every Nth photograph or eye."
)
@click.option("--save-inputs", type=NEW, help="Write the inputs here, for another tool to upscale.")
@click.option(
    "--outputs", multiple=True, type=FOLDER, help="Score that tool's outputs; repeatable."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each image's scores.")
@click.option("--report", type=NEW, help="Write a self-contained HTML page, with the worst cases.")
def evaluate(photos: Path, as_json: bool, **options: Any) -> None:
    """Score models against bicubic on PHOTOS.

    Each photograph is degraded, upscaled again, and compared with itself. With --repeats or
    --lesions, the photographs are scored as they are.
    """
    import json

    with progress_bar("Evaluating") as progress:
        evaluation = retina_tf.evaluate(photos, progress=progress, **options)
    for error in evaluation.errors:
        report_error(error)
    click.echo(json.dumps(evaluation.as_json(), indent=2) if as_json else evaluation)
    if options["lesions"] and not (as_json or options["report"]):
        click.echo("Add --report FILE.html for pictures of the worst.")
    sys.exit(1 if evaluation.errors else 0)
