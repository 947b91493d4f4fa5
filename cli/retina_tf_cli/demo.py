from pathlib import Path

import click

from retina_tf.core.errors import InputError
from retina_tf.images.formats import by_suffix
from retina_tf_cli.terminal import NEW

NAME = "retina-tf-demo.png"


@click.command()
@click.argument(
    "photo", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "-o",
    "--output",
    type=NEW,
    default=".",
    help=f"A folder for {NAME}, or a new file's name that ends in .png. [default: .]",
)
def demo(photo: Path | None, output: Path) -> None:
    """Compare bicubic and fundus on a part of a photograph.

    Without PHOTO, it draws a sample.
    """
    from retina_tf.core.atomic import replacing
    from retina_tf.reports.demo import comparison

    is_named = by_suffix(output) and not output.is_dir()
    if is_named and output.suffix.lower() != ".png":
        raise InputError(f"{output}: the picture's name must end in .png")
    path = output if is_named else output / NAME
    if photo and path.exists() and path.samefile(photo):
        raise InputError(f"{path}: the picture would overwrite the photograph")
    if path.exists() and path.name != NAME:
        raise InputError(f"{path}: exists already; move it, or choose another name")
    picture = comparison(photo)
    with replacing(path) as partial:
        picture.save(partial)
    click.echo(f"Wrote {path}")
