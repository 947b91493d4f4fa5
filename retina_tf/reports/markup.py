"""Parts of a self-contained HTML page, in which users' text stays text."""

import base64
import html
import io
import json
import os
from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np
from PIL import Image

from retina_tf import __version__
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.images import formats

START = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" '
START += 'content="retina-tf '  # how a later run knows a page as ours
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def printable(text: object) -> str:
    """With control characters, and bytes of a name that are not UTF-8, spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def escape(text: object) -> str:
    """For an element's content or a quoted attribute."""
    return html.escape(printable(text))


def script_json(value: object) -> str:
    """For the content of a script element."""
    return json.dumps(value, allow_nan=False).replace("<", "\\u003c")


def table(head: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line(head, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def data_uri(picture: np.ndarray, format: str = "png") -> str:
    """Of 8-bit grey or RGB pixels. PNG loses nothing; "jpeg" is for what nobody judges."""
    Image.fromarray(picture).save(encoded := io.BytesIO(), format, compress_level=4, quality=85)
    return f"data:image/{format};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def image(picture: np.ndarray, label: str) -> str:
    return f'<img alt="{escape(label)}" src="{data_uri(picture)}">'


def resource(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text("utf-8")


def check_place(path: Path, overwrite: bool) -> None:
    """Refuse, before the work starts, a page that cannot or must not be written."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file, so it cannot be the report")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the report's name must end in .html")
    try:
        if path.exists() and formats.by_content(path):
            raise InputError(f"{path}: an image; choose another name for the report")
        if path.exists() and not overwrite:
            with path.open("rb") as file:
                if not START.encode().startswith(file.read(len(START))):
                    raise InputError(f"{path}: not our report; move it, or give --overwrite")
        with replacing(Path(os.path.realpath(path))):
            pass  # which needs the right to write there
    except OSError as error:
        raise InputError(f"{path}: the report cannot be written: {error.strerror}") from error


def write_page(path: Path, template: str, **markup: str) -> None:
    """Fill in the template's $names, under a head that forbids any use of the network."""
    head = (
        f'{START}{__version__}">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width">\n'
    )
    with replacing(path) as partial:
        partial.write_bytes((head + Template(template).substitute(markup)).encode())
