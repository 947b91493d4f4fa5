"""An evaluation as one self-contained HTML page."""

from pathlib import Path

import numpy as np

from retina_tf.core import pixels
from retina_tf.evaluation.cases import Case
from retina_tf.evaluation.results import Evaluation, text_table
from retina_tf.reports import markup

METHODS = {
    "degraded": "Each photograph was degraded as the conditions say, enlarged again, and compared "
    "with itself. PSNR and its gain over bicubic are in dB. Blur is the width of basic edges in "
    "pixels; on edges and ringing are RMS errors on and beside them. Dots and lines are the share "
    "of a faint planted mark that survives. Invented is the strength of false dots, as a ratio to "
    "bicubic's.",
    "repeats": "Each capture was enlarged as it is, and compared with another capture of the same "
    "eye after alignment and matching of light and contrast. Taking off that capture's noise, half "
    "of the captures' own squared difference, leaves the true error. PSNR and its gain over "
    "bicubic are of that error, in dB. Texture is the share of the captures' common detail that "
    "survives; dots and lines are that of faint planted marks. All three are ratios to bicubic's.",
    "lesions": "Each photograph was enlarged as it is. A marked lesion's contrast is the mean "
    "green of a ring around it less that inside it. Contrast kept is its ratio to bicubic's. "
    "Lesions under 2 grey levels deep are too faint for a ratio, and are only counted.",
}


def write_report(
    path: Path, evaluation: Evaluation, worst: list[list[Case]], edges: np.ndarray | None
) -> None:
    """`worst` has the cases of each model and condition."""
    by_image = {
        (name, result.condition, result.model): scores
        for result in evaluation.results
        for name, scores in result.images.items()
    }
    images = text_table(["image", "condition", "model"], dict(sorted(by_image.items())))
    means, errors = evaluation.table(), map(markup.escape, evaluation.errors)
    markup.write_page(
        path,
        markup.resource(__package__, "report.html"),
        summary=markup.escape(evaluation.summary()),
        methods=markup.escape(_methods(evaluation)),
        errors="".join(f"<p class=error>Left out: {error}</p>" for error in errors),
        table=markup.table(means[0], means[1:]),
        sliders="".join(_slider(cases[0]) for cases in worst),
        cases="".join(_case(case) for cases in worst for case in cases),
        edges="" if edges is None else _edges(edges),
        images=markup.table(images[0], images[1:]),
    )


def _methods(evaluation: Evaluation) -> str:
    models = [f"{name} (SHA-256 {digest[:12]})" for name, digest in evaluation.models.items()]
    compared = ", ".join(models) or "another tool's outputs"
    return (
        f"retina-tf {evaluation.version} compared {compared} with bicubic at "
        f"×{evaluation.protocol.scale}. {METHODS[evaluation.protocol.study]} Intervals are "
        "Student's, with each photograph or eye as one draw."
    )


def _slider(case: Case) -> str:
    before, after = case.slider
    return (
        f"<figure class=slider><div>{_image(after, 'model')}{_image(before, 'bicubic')}</div>"
        '<input type=range aria-label="Share that shows bicubic">'
        f"<figcaption>{markup.escape(case.title)}</figcaption></figure>"
    )


def _case(case: Case) -> str:
    crops = "".join(
        f"<figure>{_image(crop, name)}<figcaption>{name}</figcaption></figure>"
        for name, crop in case.zoomed.items()
    )
    return f"<section class=case><h3>{markup.escape(case.title)}</h3>{crops}</section>"


def _edges(picture: np.ndarray) -> str:
    return (
        "<h2>Basic edges</h2><p>In the first photograph: strong, isolated edges in yellow, and "
        f"their neighbourhood in green.</p>{_image(picture, 'Basic edges')}"
    )


def _image(picture: np.ndarray, label: str) -> str:
    return markup.image(pixels.to_rgb(picture), label)
