import click

from retina_tf.models import INTERPOLATORS, NETWORKS, TRAINED_SCALES


@click.command()
def models() -> None:
    """List the shipped models. Each takes any scale from 1 to 16."""
    trained = " ".join(f"x{scale}" for scale in TRAINED_SCALES)
    for name, summary in (NETWORKS | INTERPOLATORS).items():
        click.echo(f"{name:<14}{trained if name in NETWORKS else 'untrained':<11}{summary}")
