"""How `train` and `evaluate` are told of a camera."""

from collections.abc import Callable

import click

from retina_tf_cli.terminal import FOLDER


def camera_options(command: Callable) -> Callable:
    noise = click.option(
        "--noise",
        type=(click.FloatRange(0), click.FloatRange(0)),
        metavar="LOW HIGH",
        help="The camera's noise, in grey levels.",
    )
    jpeg = click.option(
        "--jpeg",
        type=(click.IntRange(1, 100), click.IntRange(1, 100)),
        metavar="LOW HIGH",
        help="The camera's JPEG quality.",
    )
    captures = click.option(
        "--captures", type=FOLDER, help="The camera's own pictures, to estimate both from."
    )
    return noise(jpeg(captures(command)))
