from pathlib import Path
from typing import Any

import click

from retina_tf_cli.terminal import FOLDER, NEW_FOLDER, TRAINED_SCALE
from retina_tf_export.targets import PRECISIONS, TARGETS, TFLITE


@click.command()
@click.argument("model")
@click.option("-o", "--output", required=True, type=NEW_FOLDER, help="The folder to write.")
@click.option("--scale", type=TRAINED_SCALE, help="1 to 4. [default: 2, or a model file's own]")
@click.option(
    "--target",
    type=click.Choice(TARGETS),
    default="cpu",
    show_default=True,
    help=", ".join(f"{name} is {target.summary}" for name, target in TARGETS.items()) + ".",
)
@click.option(
    "--precision",
    type=click.Choice(PRECISIONS),
    help="int8 takes and gives plain 8-bit pixels. [default: int8, if the target takes it]",
)
@click.option("--tile", type=click.IntRange(4, 2048), help="Side of a tile, without its halo.")
@click.option("--photos", type=FOLDER, help="Calibrate and check on these photographs.")
@click.option(
    "--max-loss",
    type=float,
    help="Fail if conversion costs more dB. [default: 0.1, or 0.3 if pixels are rounded twice]",
)
def export(model: str, output: Path, **options: Any) -> None:
    """Convert MODEL to TFLite, ONNX or a SavedModel.

    MODEL is a network's name or a .keras file. The result is checked against it before it is
    written.
    """
    import retina_tf_export

    card = retina_tf_export.export(model, output, **options)
    size = f"tile {card['tile']}" if card["model"] == TFLITE else "any size of image"
    click.echo(
        f"{output / card['model']}: {card['bytes']:,} bytes, {size}, "
        f"{max(card['loss_db'].values()):.3f} dB lost against Keras"
    )
