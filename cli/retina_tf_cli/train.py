from pathlib import Path
from typing import Any

import click

from retina_tf_cli.terminal import FOLDER, NEW, TRAINED_SCALE, progress_bar


@click.command()
@click.argument("photos", type=FOLDER)
@click.option("-o", "--output", required=True, type=NEW, help="The run's folder.")
@click.option(
    "--recipe",
    help="fundus, srcnn, or another in docs/training.md. [default: fundus, or that of --from]",
)
@click.option("--scale", type=TRAINED_SCALE, help="[default: 2, or that of --from]")
@click.option("--masks", type=FOLDER, help="Vessel masks, named like the photographs.")
@click.option("--natural", type=FOLDER, help="Everyday photographs to learn edges from.")
@click.option("--from", "start_from", metavar="MODEL", help="Start from this name or .keras file.")
@click.option("--freeze", type=click.IntRange(0), default=0, help="Leading layers to leave alone.")
@click.option("--steps", type=click.IntRange(1), help="[default: the recipe's]")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="Fixes every choice.")
@click.option(
    "--optimizer",
    type=click.Choice(["soap", "adam", "sgd"]),
    default="soap",
    show_default=True,
    help="sgd, with momentum, is the SRCNN paper's.",
)
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, min_open=True),
    help="Its peak. [default: the recipe's]",
)
@click.option(
    "--noise",
    type=(click.FloatRange(0), click.FloatRange(0)),
    metavar="LOW HIGH",
    help="Range of the added noise, in grey levels. [default: the recipe's]",
)
@click.option("--bfloat16", is_flag=True, help="Quicker where the processor has it, else slower.")
def train(output: Path, **options: Any) -> None:
    """Train a model on sharp PHOTOS, and write it to model.keras in the run's folder.

    After an interruption, the same command resumes.
    """
    from retina_tf.training import run

    with progress_bar("Training", log=True) as progress:
        last = run.train(run.Settings(**options), output, progress=progress)
    gain = last["validation_gain"]
    click.echo(f"{output / 'model.keras'}: {gain:+.2f} dB over bicubic on held-out photographs")
