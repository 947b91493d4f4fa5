"""The command group. Commands import the library only when they run, so --help is quick."""

import importlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from retina_tf.core.errors import InputError
from retina_tf.core.quiet import check_keras_backend, hide_stderr, is_debugging
from retina_tf_cli.terminal import report_error, spell_for_any_console

COMMANDS = ("demo", "upscale", "fuse", "train", "evaluate", "export", "models")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"retina_tf_cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _keras_on_tensorflow():
                return super().invoke(ctx)
        except (InputError, OSError) as error:
            named = isinstance(error, OSError) and error.filename
            report_error(f"{error.filename}: {error.strerror}" if named else str(error))  # type: ignore[union-attr]
            ctx.exit(1)


@contextmanager
def _keras_on_tensorflow() -> Iterator[None]:
    """Under another backend, a command runs until it imports Keras, as most never do."""
    os.environ["KERAS_BACKEND"] = os.environ.get("KERAS_BACKEND") or "tensorflow"  # over keras.json
    try:
        check_keras_backend()
    except InputError:
        sys.modules.setdefault("keras", None)  # type: ignore[arg-type]
    try:
        yield
    except ImportError:
        check_keras_backend()
        raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="retina-tf")
def main() -> None:
    """Upscale retinal photographs. Research software, not a medical device."""


def run() -> None:
    """The program, without the chatter of libraries, which can quote a patient's header.

    TensorFlow, LiteRT and the codecs write to descriptor 2 whatever their settings say.
    """
    if not is_debugging():
        sys.stderr = os.fdopen(hide_stderr(), "w", 1, sys.stderr.encoding)
        warnings.simplefilter("ignore")
        logging.disable()
    spell_for_any_console()
    main()
