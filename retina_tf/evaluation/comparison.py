"""Score several upscalers side by side on a folder."""

import functools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf.core import pixels
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.datasets import survey
from retina_tf.evaluation.cases import Case, crops
from retina_tf.evaluation.edges import draw_basic_edges
from retina_tf.evaluation.scoring import COLUMNS, Scores, against_bicubic
from retina_tf.evaluation.trial import Protocol, Trial, to_levels
from retina_tf.images.files import read_pixels, write_picture
from retina_tf.images.picture import Frame, Picture
from retina_tf.upscaling.methods import get_method

WORST_CASES = 3  # kept for each model and condition
THREADS = 2  # conditions scored at once; each holds several float copies of the photograph
Contender = Callable[[Path, np.ndarray], np.ndarray]  # from an input's file name and pixels


@dataclass
class Evaluation:
    protocol: Protocol
    files: str = ""  # how many were taken and left
    scores: dict[tuple[str, str], dict[str, Scores]] = field(default_factory=dict)
    worst: dict[tuple[str, str], list[Case]] = field(default_factory=dict)
    edges_picture: np.ndarray | None = None
    errors: list[str] = field(default_factory=list)  # of photographs that were left out

    def add(self, key: tuple[str, str], image: str, scores: Scores, case: Case | None) -> None:
        self.scores.setdefault(key, {})[image] = scores
        if case:
            cases = [*self.worst.get(key, []), case]
            self.worst[key] = sorted(cases, key=lambda case: case.gain)[:WORST_CASES]

    def means(self) -> dict[tuple[str, str], Scores]:
        """By condition and model, over the images that have each score."""
        means: dict[tuple[str, str], Scores] = {}
        for key, by_image in self.scores.items():
            means[key] = {}
            for name in COLUMNS:
                values = [s[name] for s in by_image.values() if math.isfinite(s.get(name, np.nan))]
                means[key] |= {name: float(np.mean(values))} if values else {}
        return means

    def summary(self) -> str:
        count, p = len(next(iter(self.scores.values()))), self.protocol
        region = "within the field of view" if p.field_of_view else "whole, with any black surround"
        return f"Means of {count} photographs at ×{p.scale}, {'in grey, ' * p.grey}{region}."

    def table(self) -> list[list[str]]:
        """Headings, then a row of text for each condition and model."""
        return text_table(["condition", "model"], self.means())

    def as_json(self) -> dict[str, Any]:
        def finite(scores: Scores) -> Scores:
            return {k: round(scores[k], 5) for k in COLUMNS if math.isfinite(scores.get(k, np.nan))}

        rows = [
            {"condition": key[0], "model": key[1], **finite(means)}
            | {"images": {name: finite(scores) for name, scores in self.scores[key].items()}}
            for key, means in self.means().items()
        ]
        return {
            "protocol": asdict(self.protocol),
            "files": self.files,
            "results": rows,
            "errors": self.errors,
        }


def text_table(labels: list[str], rows: dict[Any, Scores]) -> list[list[str]]:
    shown = [name for name in COLUMNS if any(name in scores for scores in rows.values())]
    table = [[*labels, *(COLUMNS[name][0] for name in shown)]]
    for key, scores in rows.items():
        values = ((scores.get(name, np.nan), COLUMNS[name][1]) for name in shown)
        table.append([*key, *(format(v, spec) if math.isfinite(v) else "" for v, spec in values)])
    return table


def evaluate(
    photos: Path,
    models: Sequence[Any] = ("fundus",),
    protocol: Protocol = Protocol(),  # noqa: B008, it is frozen
    *,
    outputs: Sequence[Path] = (),
    masks: Path | None = None,
    every: int = 1,
    save_inputs: Path | None = None,
    pictures: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Bicubic is always scored. `outputs` are folders in which another tool upscaled `save_inputs`.

    `pictures` also collects what the report shows.
    """
    contenders: dict[str, Contender] = {}
    for model in dict.fromkeys(("bicubic", *models)):
        method = get_method(model, protocol.scale)
        name = str(model) if isinstance(model, str | Path) else method.name
        name += f" {len(contenders)}" * (name in contenders)  # two Keras models can share a name
        contenders[name] = lambda relative, low, method=method: method(low)  # type: ignore[misc]
    contenders |= {f"{folder}/": _folder(folder, protocol.scale) for folder in outputs}
    found = survey(photos, masks)
    photographs, evaluation = found.photographs[::every], Evaluation(protocol, str(found))
    for done, photograph in enumerate(photographs, 1):
        name = photograph.path.relative_to(photos if photos.is_dir() else photos.parent).as_posix()
        try:
            trial = Trial(photograph, name, protocol)
        except (InputError, OSError) as error:
            evaluation.errors.append(str(error))
            continue
        if own := trial.reference.own_scores():
            evaluation.add(("", "reference"), name, own, None)
        if pictures and own and evaluation.edges_picture is None:
            rgb = pixels.from_float(pixels.to_rgb(trial.reference.image) / 255, np.uint8)
            evaluation.edges_picture = draw_basic_edges(rgb, trial.reference.edges)
        score = functools.partial(_score, trial, contenders, save_inputs, pictures)
        with ThreadPoolExecutor(THREADS) as pool:
            for results in pool.map(score, dict.fromkeys(protocol.conditions)):
                for key, (scores, case) in results.items():
                    evaluation.add(key, name, scores, case)
        progress(done, len(photographs))
    if not evaluation.scores:
        raise InputError(evaluation.errors[0])
    return evaluation


def _score(
    trial: Trial,
    contenders: dict[str, Contender],
    save_inputs: Path | None,
    pictures: bool,
    condition: str,
) -> dict[tuple[str, str], tuple[Scores, Case | None]]:
    reference, inputs, results = trial.reference, list(trial.inputs(condition)), {}
    if save_inputs:
        for relative, low in inputs:
            _save_input(Path(save_inputs, relative), low)
    for model, upscale in contenders.items():
        output, *planted = (to_levels(upscale(*each)) for each in inputs)
        scores, case = reference.score(output), None
        if trial.marks:
            scores |= reference.score_marks(trial.marks, planted[0] - output)
        if model == "bicubic":
            bicubic, bicubic_scores = output, scores
        scores = against_bicubic(scores, bicubic_scores)
        if pictures and model != "bicubic":
            shown = crops(reference.image, bicubic, output, reference.region)
            case = Case(trial.name, condition, model, scores["gain"], *shown)
        results[condition, model] = scores, case
    return results


def _folder(folder: Path, scale: int) -> Contender:
    def read(relative: Path, low: np.ndarray) -> np.ndarray:
        path, size = folder / relative, pixels.scaled_size(low.shape, scale)
        if not path.is_file():
            raise InputError(f"{path}: missing; upscale all that --save-inputs wrote, by name")
        output = pixels.to_rgb(read_pixels(path))
        if output.shape[:2] != size:
            raise InputError(f"{path}: should be {size[1]}×{size[0]} pixels")
        return output if low.shape[2] == 3 else pixels.to_float(output) @ pixels.LUMA[:, None]

    return read


def _save_input(path: Path, low: np.ndarray) -> None:
    low = low[..., 0] if low.shape[2] == 1 else low
    if path.exists() and not np.array_equal(read_pixels(path), low):
        raise InputError(f"{path}: holds another image; choose an empty folder for the inputs")
    with replacing(path) as partial, partial.open("wb") as file:
        write_picture(file, Picture("png", [Frame(low)]), "png", "Degraded by retina-tf evaluate")
