"""`evaluate`: score several upscalers side by side on a folder."""

import numbers
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from retina_tf.core.errors import InputError
from retina_tf.datasets import survey
from retina_tf.datasets.options import Place, Range, as_path, as_range, check_choice, existing
from retina_tf.evaluation import CONDITIONS, METRICS, conditions
from retina_tf.evaluation.contenders import line_up, open_models
from retina_tf.evaluation.report import write_report
from retina_tf.evaluation.results import Evaluation, Protocol, summarised
from retina_tf.evaluation.tally import Tally
from retina_tf.reports.markup import check_place
from retina_tf.upscaling.checks import check_number
from retina_tf.upscaling.methods import get_method

SMALLEST = 16  # pixels a side


def evaluate(
    photos: Place,
    model: Any = None,
    *,
    scale: int | None = None,
    denoise: float = 1.0,
    repeats: bool = False,
    lesions: Place | None = None,
    condition: str | Sequence[str] = (),
    metric: str | Sequence[str] = METRICS,
    noise: Range | None = None,
    jpeg: Range | None = None,
    captures: Place | None = None,
    masks: Place | None = None,
    grey: bool = False,
    whole_frame: bool = False,
    every: int = 1,
    save_inputs: Place | None = None,
    outputs: Place | Sequence[Place] = (),
    report: Place | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Score models against bicubic, as `retina-tf evaluate` does.

    By default each photograph is degraded, upscaled again, and compared with itself. `repeats` and
    `lesions` score the photographs as they are instead.

    Args:
        photos: A photograph, or a folder of them.
        model: A name, a `.keras` or `.tflite` file or a Keras model, or a list of them. The default
            is "fundus", unless there are `outputs`.
        scale: A whole factor up to 8. The default is 2, or that of the first model that has one.
        denoise: As in `upscale`.
        repeats: Measure the true error from repeat captures, one subfolder an eye.
        lesions: A folder of lesion masks, named like the photographs. Measure what each keeps.
        condition: How inputs are made; one or several. The default is "clean" and "noisy", or
            the camera alone if one is described.
        metric: The groups of scores to measure; one or several.
        noise: The lowest and highest noise of a camera, in grey levels.
        jpeg: The lowest and highest JPEG quality of a camera.
        captures: A folder of a camera's own pictures, to estimate both from.
        masks: A folder of vessel masks, named like the photographs.
        grey: Turn the photographs into BT.601 grey first.
        whole_frame: Score the black surround too, as the papers do.
        every: Take every Nth photograph or eye.
        save_inputs: A folder to write the inputs to, for another tool to upscale.
        outputs: One or several folders of such a tool's outputs, to score.
        report: An HTML file to write, with pictures of the worst cases.
        progress: Called with the count of photographs or eyes done, and their total.

    Returns:
        The scores, and a line for each file that was left out.

    Raises:
        InputError: If an argument cannot be used, or nothing could be scored.
    """
    photos, study = existing("photos", photos), _study(repeats, lesions)
    noise, jpeg = as_range("noise", noise, 0, 255), as_range("jpeg", jpeg, 1, 100)
    names, metrics = _chosen("condition", condition, CONDITIONS), _chosen("metric", metric, METRICS)
    degrading = {"condition": names, "noise": noise, "jpeg": jpeg, "captures": captures}
    scoring = {"masks": masks, "grey": grey, "whole-frame": whole_frame}
    for option, value in (degrading | scoring).items():
        if value and study != "degraded":
            raise InputError(f"--{study} scores photographs as they are, so it takes no --{option}")
    check_number("every", every, 1, 10**9, numbers.Integral)
    page = None if report is None else as_path("report", report)
    if page:
        check_place(page, overwrite=True)
    folders = [existing("outputs", folder) for folder in _several(outputs)]
    models = _several(model) or ([] if folders else ["fundus"])
    scale = _own_scale(models) if scale is None else scale
    check_number("scale", scale, 1, 8, numbers.Integral)
    methods = open_models(models, scale, denoise)
    save_to = None if save_inputs is None else as_path("save_inputs", save_inputs)
    contenders = line_up(methods, folders, scale, save_to)

    found = survey(photos, None if masks is None else existing("masks", masks), SMALLEST)
    tally, camera = Tally(found, contenders, pictures=bool(page)), None
    degrades = {name: conditions.CONDITIONS[name] for name in names}
    if noise or jpeg or captures:
        camera, degrades["camera"] = _camera(noise, jpeg, captures, tally)
    if study == "degraded":
        degrades = degrades or {name: conditions.CONDITIONS[name] for name in ("clean", "noisy")}
    protocol = Protocol(study, scale, (*degrades,), metrics, grey, not whole_frame, denoise, camera)
    if lesions is not None:
        tasks = tally.lesion_tasks(existing("lesions", lesions), scale, every)
    elif repeats:
        tasks = tally.repeat_tasks(protocol)[::every]
    else:
        tasks = tally.trials(protocol, degrades)[::every]
    for done, task in enumerate(tasks, 1):
        tally.run(*task)
        progress(done, len(tasks))
    if not tally.scores:
        raise InputError(_why_nothing(tally.errors or [f"{lesions}: no mask marks anything"]))
    results = [summarised(*key, images, tally.lesions[key]) for key, images in tally.scores.items()]
    checksums = {name: method.checksum for name, method in methods.items() if name != "bicubic"}
    evaluation = Evaluation(protocol, str(found), checksums, results, tally.errors)
    if page:
        write_report(page, evaluation, [*filter(None, tally.worst.values())], tally.edges_picture)
    return evaluation


def _camera(
    noise: Range | None, jpeg: Range | None, captures: Place | None, tally: Tally
) -> tuple[str, conditions.Condition]:
    pictures = []
    if captures:
        seen = survey(existing("captures", captures), smallest=2 * SMALLEST)
        pictures, tally.errors = seen.photographs, tally.errors + seen.errors
    return conditions.of_camera(noise, jpeg, pictures, tally.found.photographs)


def _why_nothing(errors: list[str]) -> str:
    """The last line is from the study itself, so it is the likeliest cause."""
    more = f"; nothing could be scored, and {len(errors) - 1} more were left out"
    return errors[-1] + more * (len(errors) > 1)


def _study(repeats: bool, lesions: Place | None) -> str:
    if repeats and lesions is not None:
        raise InputError("--repeats and --lesions are two studies; run one at a time")
    return "repeats" if repeats else "degraded" if lesions is None else "lesions"


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _chosen(name: str, value: str | Sequence[str], choices: tuple[str, ...]) -> tuple[str, ...]:
    for choice in _several(value):
        check_choice(name, choice, choices)
    return tuple(_several(value))


def _own_scale(models: list[Any]) -> int:
    """A shipped model's name has none."""
    own = (m for m in models if not isinstance(m, str | os.PathLike) or Path(m).suffix)
    return next((int(get_method(model).scale) for model in own), 2)
