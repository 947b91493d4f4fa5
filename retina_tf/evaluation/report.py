"""An evaluation as one self-contained HTML page."""

import base64
import io
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np
from PIL import Image

from retina_tf.core import pixels
from retina_tf.core.atomic import replacing
from retina_tf.evaluation.cases import Case
from retina_tf.evaluation.comparison import Evaluation, text_table


def write_report(evaluation: Evaluation, path: Path) -> None:
    """The evaluation must have been run with `pictures`."""
    by_image = {
        (name, *key): scores
        for key, images in evaluation.scores.items()
        for name, scores in images.items()
    }
    worst = evaluation.worst.values()
    edges = evaluation.edges_picture
    page = Template(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    text = page.substitute(
        summary=escape(evaluation.summary()),
        errors="".join(f"<p class=error>Left out: {escape(e)}</p>" for e in evaluation.errors),
        table=_table(evaluation.table()),
        sliders="".join(_slider(cases[0]) for cases in worst),
        cases="".join(_case(case) for cases in worst for case in cases),
        edges="<p>Not measured.</p>" if edges is None else _image(edges, "Basic edges", 900),
        images=_table(text_table(["image", "condition", "model"], dict(sorted(by_image.items())))),
    )
    with replacing(path) as partial:
        partial.write_text(text, "utf-8", "backslashreplace")


def _table(rows: list[list[str]]) -> str:
    def line(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table>"


def _title(case: Case) -> str:
    return escape(f"{case.model} on {case.image}, {case.condition}: {case.gain:+.2f} dB")


def _slider(case: Case) -> str:
    before, after = case.slider
    return (
        f"<figure class=slider><div>{_image(after, case.model)}{_image(before, 'bicubic')}</div>"
        '<input type=range aria-label="Share that shows bicubic">'
        f"<figcaption>{_title(case)}</figcaption></figure>"
    )


def _case(case: Case) -> str:
    crops = "".join(
        f"<figure>{_image(crop, name)}<figcaption>{name}</figcaption></figure>"
        for name, crop in case.zoomed.items()
    )
    return f"<section class=case><h3>{_title(case)}</h3>{crops}</section>"


def _image(array: np.ndarray, label: str, longest: int | None = None) -> str:
    image, encoded = Image.fromarray(pixels.to_rgb(array)), io.BytesIO()
    if longest:
        image.thumbnail((longest, longest))
    image.save(encoded, "PNG")
    source = base64.b64encode(encoded.getvalue()).decode()
    return f'<img alt="{escape(label)}" src="data:image/png;base64,{source}">'
