from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import retina_tf
from retina_tf.training import OPTIMIZERS
from retina_tf_cli.camera import camera_options
from retina_tf_cli.terminal import FOLDER, NEW_FOLDER, TRAINED_SCALE, progress_bar, report_error

if TYPE_CHECKING:
    from retina_tf.training.trainer import Validation


@click.command()
@click.argument("photos", type=FOLDER)
@click.option("-o", "--output", required=True, type=NEW_FOLDER, help="The run's folder.")
@click.option(
    "--recipe",
    help="fundus, fundus-large, srcnn, or another in docs/recipes.md. "
    "[default: fundus, or that of --from]",
)
@click.option("--scale", type=TRAINED_SCALE, help="1 to 4. [default: 2, or that of --from]")
@click.option("--masks", type=FOLDER, help="Vessel masks, named like the photographs.")
@click.option("--natural", type=FOLDER, help="Everyday photographs to learn edges from.")
@click.option("--from", "start_from", metavar="MODEL", help="Start from this name or .keras file.")
@click.option(
    "--repeats",
    is_flag=True,
    help="PHOTOS are a camera's own repeat captures, a subfolder an eye. Needs --from.",
)
@click.option("--freeze", type=click.IntRange(0), default=0, help="Leading layers to leave alone.")
@click.option("--steps", type=click.IntRange(1), help="How long to train. [default: the recipe's]")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    default=0,
    help="Fixes the examples and the starting weights. The result repeats on the same processor, "
    "but not bit for bit on a GPU.",
)
@click.option(
    "--optimizer",
    type=click.Choice(OPTIMIZERS),
    default="soap",
    show_default=True,
    help="sgd, with momentum, is the SRCNN paper's.",
)
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, min_open=True),
    help="Its peak. [default: the recipe's]",
)
@camera_options
@click.option(
    "--pairs", type=FOLDER, help="Repeat captures to learn from beside PHOTOS: a subfolder an eye."
)
@click.option("--bfloat16", is_flag=True, help="Quicker, where the processor or GPU has it.")
def train(photos: Path, output: Path, **options: Any) -> None:
    """Train a model on sharp PHOTOS, or adapt one to a camera.

    It is written to model.keras in the run's folder. After an interruption, the same command
    resumes.

    With --from fundus, the result is checked on held-out photographs. Its error must be no higher
    than the starting model's. Its lesion contrast may fall, but to no more than 0.005 under the
    lower of that model's and bicubic's. A change that fails this is cut back or undone.
    """
    with progress_bar("Training", log=True) as progress:
        training = retina_tf.train(
            photos, output, progress=progress, notify=click.echo, on_error=_pass_over, **options
        )
    if options["captures"]:
        click.echo(f"Camera: {training.camera}")
    against = "eyes, against their other captures" if options["repeats"] else "photographs"
    click.echo(f"On held-out {against}:")
    if training.before:
        click.echo(f"  before: {_described(training.before)}")
    click.echo(f"  after:  {_described(training.after)}")
    if training.kept_share == 0:
        click.echo("Training did not help, so the model is the one that it started from.")
    elif training.kept_share < 1:
        click.echo(f"The whole change did harm, so {training.kept_share:.0%} of it is kept.")
    model = training.model
    click.echo(
        f"The run was finished, so {model} stays." if training.was_finished else f"Wrote {model}"
    )


def _pass_over(line: str) -> None:
    report_error(line, label="Passed over")


def _described(scores: "Validation") -> str:
    text = f"{scores.psnr:.2f} dB, {scores.gain:+.2f} dB over bicubic"
    if scores.contrast is not None:
        text += f"; lesion contrast {scores.contrast:.3f} (bicubic {scores.bicubic_contrast:.3f})"
    if scores.grain is not None:
        text += f"; grain in the captures {scores.grain:.2f} levels"
    return text
