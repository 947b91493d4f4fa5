"""The command group. Commands import the library only when they run, so --help is quick."""

import importlib
from typing import Any

import click

from retina_tf.errors import InputError

COMMANDS = ("demo", "upscale", "train", "evaluate", "export", "models")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"retina_tf_cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="retina-tf")
def main() -> None:
    """Upscale retinal photographs. Research software, not a medical device."""
