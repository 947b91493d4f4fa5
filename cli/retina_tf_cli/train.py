from pathlib import Path
from typing import Any

import click

from retina_tf_cli.terminal import FOLDER, NEW, TRAINED_SCALE, progress_bar


@click.command()
@click.argument("photos", type=FOLDER)
@click.option("-o", "--output", required=True, type=NEW, help="The run's folder.")
@click.option(
    "--recipe",
    help="fundus, fundus-large, srcnn, or another in docs/training.md. "
    "[default: fundus, or that of --from]",
)
@click.option("--scale", type=TRAINED_SCALE, help="1 to 4. [default: 2, or that of --from]")
@click.option("--masks", type=FOLDER, help="Vessel masks, named like the photographs.")
@click.option("--natural", type=FOLDER, help="Everyday photographs to learn edges from.")
@click.option("--from", "start_from", metavar="MODEL", help="Start from this name or .keras file.")
@click.option("--freeze", type=click.IntRange(0), default=0, help="Leading layers to leave alone.")
@click.option("--steps", type=click.IntRange(1), help="How long to train. [default: the recipe's]")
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
    help="The camera's noise, in grey levels. [default: the recipe's]",
)
@click.option(
    "--jpeg",
    type=(click.IntRange(1, 100), click.IntRange(1, 100)),
    metavar="LOW HIGH",
    help="The camera's JPEG quality.",
)
@click.option("--captures", type=FOLDER, help="The camera's own pictures, to estimate both from.")
@click.option(
    "--pairs", type=FOLDER, help="Repeat captures to learn real noise from: a subfolder an eye."
)
@click.option("--bfloat16", is_flag=True, help="Quicker where the processor has it, else slower.")
def train(output: Path, **options: Any) -> None:
    """Train a model on sharp PHOTOS, or adapt one to a camera.

    It is written to model.keras in the run's folder. With --from fundus, the result is never worse
    on the photographs that are held out. After an interruption, the same command resumes.
    """
    from retina_tf.training import trainer

    with progress_bar("Training", log=True) as progress:
        outcome = trainer.train(
            trainer.Settings(**options), output, progress=progress, notify=click.echo
        )
    if options["captures"]:
        click.echo(f"Camera: {outcome.camera}")
    click.echo("On held-out photographs:")
    if outcome.before:
        click.echo(f"  before: {_scores(outcome.before)}")
    click.echo(f"  after:  {_scores(outcome.after)}")
    if outcome.kept_share == 0:
        click.echo("Training did not help, so the model is the one that it started from.")
    elif outcome.kept_share < 1:
        click.echo(f"The whole change did harm, so {outcome.kept_share:.0%} of it is kept.")
    model = output / "model.keras"
    click.echo(
        f"The run was finished, so {model} stays." if outcome.was_finished else f"Wrote {model}"
    )


def _scores(row: dict[str, float]) -> str:
    scores = {key.removeprefix("validation_"): value for key, value in row.items()}
    text = "{psnr:.2f} dB, {gain:+.2f} dB over bicubic"
    if "contrast" in scores:
        text += "; lesion contrast {contrast:.3f} (bicubic {bicubic_contrast:.3f})"
    if "grain" in scores:
        text += "; grain in the captures {grain:.2f} levels"
    return text.format(**scores)
