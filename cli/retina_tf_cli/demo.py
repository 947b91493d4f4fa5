from pathlib import Path

import click

from retina_tf_cli.terminal import NEW


@click.command()
@click.option("-o", "--output", type=NEW, default=".", show_default=True, help="A folder.")
def demo(output: Path) -> None:
    """Draw a sample photograph upscaled by bicubic and by fundus."""
    from retina_tf.core.atomic import replacing
    from retina_tf.reports.demo import comparison

    path = output / "retina-tf-demo.png"
    with replacing(path) as partial:
        comparison().save(partial)
    click.echo(f"Wrote {path}")
