import click

from retina_tf.models import MODELS


@click.command()
def models() -> None:
    """List the shipped models. Each takes any scale from 1 to 16."""
    for spec in MODELS.values():
        trained = " ".join(f"x{scale}" for scale in spec.scales) or "untrained"
        click.echo(f"{spec.name:<14}{trained:<13}{spec.summary}")
