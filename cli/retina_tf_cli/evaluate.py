import sys
from pathlib import Path
from typing import Any

import click

from retina_tf.core.errors import InputError
from retina_tf.evaluation import CONDITIONS, METRICS
from retina_tf_cli.terminal import EXISTING, FOLDER, NEW, progress_bar, report_error


@click.command()
@click.argument("photos", type=EXISTING)
@click.option(
    "--model", "models", multiple=True, help="A name or file; repeatable. [default: fundus]"
)
@click.option(
    "--scale",
    type=click.IntRange(1, 8),
    help="The factor. [default: 2, or the first model file's own]",
)
@click.option(
    "--condition",
    "conditions",
    multiple=True,
    type=click.Choice(CONDITIONS),
    default=("clean", "noisy"),
    show_default=True,
    help="How inputs are made; repeatable.",
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    type=click.Choice(METRICS),
    default=METRICS,
    help="Measure only these, and PSNR; repeatable.",
)
@click.option("--masks", type=FOLDER, help="Vessel masks, named like the photographs.")
@click.option("--grey", is_flag=True, help="Turn the photographs into BT.601 grey first.")
@click.option("--field-of-view", is_flag=True, help="Leave out the black surround.")
@click.option("--every", type=click.IntRange(1), default=1, help="Take every Nth photograph.")
@click.option("--save-inputs", type=NEW, help="Write the inputs here, for another tool to upscale.")
@click.option(
    "--outputs", multiple=True, type=FOLDER, help="Score that tool's outputs; repeatable."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each image's scores.")
@click.option("--report", type=NEW, help="Write a self-contained HTML page.")
def evaluate(
    photos: Path,
    models: tuple[str, ...],
    scale: int | None,
    as_json: bool,
    report: Path | None,
    **options: Any,
) -> None:
    """Score models against bicubic on PHOTOS.

    Each photograph is reduced, upscaled again, and compared with itself.
    """
    import json

    from retina_tf.evaluation import comparison
    from retina_tf.evaluation.report import write_report
    from retina_tf.evaluation.trial import Protocol
    from retina_tf.upscaling.methods import get_method

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: the report's name must end in .html")
    models = models or (() if options["outputs"] else ("fundus",))
    scale = scale or next((int(get_method(m).scale) for m in models if Path(m).suffix), 2)
    chosen = {key: options.pop(key) for key in ("conditions", "metrics", "grey", "field_of_view")}
    with progress_bar("Evaluating") as progress:
        evaluation = comparison.evaluate(
            photos,
            models,
            Protocol(scale, **chosen),
            pictures=bool(report),
            progress=progress,
            **options,
        )
    for error in evaluation.errors:
        report_error(error)
    if as_json:
        click.echo(json.dumps(evaluation.as_json(), indent=2))
    else:
        click.echo(f"{evaluation.files}\n{evaluation.summary()}\n{_aligned(evaluation.table())}")
    if report:
        write_report(evaluation, report)
    sys.exit(1 if evaluation.errors else 0)


def _aligned(rows: list[list[str]]) -> str:
    """Never wrapped or cut short, as a table fitted to the terminal would be."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    specs = [f"{'<' if n < 2 else '>'}{width}" for n, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, specs)).rstrip() for row in rows)
