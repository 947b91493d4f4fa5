"""What an evaluation found, as dataclasses, a table and JSON."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from retina_tf import __version__

Scores = dict[str, float]
Interval = tuple[float, float]
COLUMNS = {  # heading and format
    "psnr": ("PSNR", ".2f"),
    "gain": ("gain", "+.2f"),
    "green_gain": ("in green", "+.2f"),
    "ssim": ("SSIM", ".4f"),
    "blur_level": ("blur", ".3f"),
    "edge_error": ("on edges", ".2f"),
    "ringing": ("ringing", ".2f"),
    "vessel_psnr": ("vessel PSNR", ".2f"),
    "vessel_width_bias": ("width bias", "+.3f"),
    "texture": ("texture", ".3f"),
    "dots": ("dots", ".3f"),
    "lines": ("lines", ".3f"),
    "colour_dots": ("dots in colour", ".3f"),
    "invented": ("invented", ".2f"),
    "lesions": ("lesions", ".0f"),
    "too_faint": ("too faint", ".0f"),
    "contrast": ("contrast kept", ".3f"),
    "contrast_p5": ("5th percentile", ".3f"),
    "contrast_lowest": ("lowest", ".3f"),
}
GRAIN = (
    " Removing a photograph's own grain counts as error here; --repeats measures the true error."
)


@dataclass(frozen=True)
class Protocol:
    """How the scores were made. The fields are `evaluate`'s arguments, or follow from them."""

    study: str  # "degraded", "repeats" or "lesions"
    scale: int
    conditions: tuple[str, ...]
    metrics: tuple[str, ...]
    grey: bool
    field_of_view: bool
    denoise: float
    camera: str | None  # what the condition "camera" adds


@dataclass(frozen=True)
class Lesion:
    """One marked lesion.

    Attributes:
        image: The photograph's name.
        x: The column of its middle, in the photograph's pixels.
        y: The row.
        area: In those pixels.
        depth: Grey levels by which it is darker in green than its surroundings, with bicubic.
        kept: The model's depth over that; None if the lesion is too faint to measure.
    """

    image: str
    x: int
    y: int
    area: int
    depth: float
    kept: float | None


@dataclass(frozen=True)
class Result:
    """One model under one condition.

    Attributes:
        condition: Its name, or "repeats" or "untouched".
        model: As it was given.
        means: Each score by its JSON key, such as `means["gain"]`.
        intervals: The 95% confidence interval of each mean, given two photographs or eyes.
        images: The scores of each photograph or eye.
        lesions: Every marked lesion, the worst kept first.
    """

    condition: str
    model: str
    means: Scores
    intervals: dict[str, Interval]
    images: dict[str, Scores]
    lesions: list[Lesion] = field(repr=False)


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. It prints as the command does.

    Attributes:
        protocol: How the scores were made.
        files: How many files were taken and left.
        models: The checksum of each model's weights.
        results: One for each condition and model.
        errors: A line for each file that was left out.
        version: Of retina-tf.
    """

    protocol: Protocol
    files: str
    models: dict[str, str]
    results: list[Result]
    errors: list[str]
    version: str = __version__

    def result(self, model: str, condition: str | None = None) -> Result:
        """That model's result under `condition`, which defaults to the first that was scored."""
        for result in self.results:
            if result.model == model and condition in (None, result.condition):
                return result
        raise KeyError((model, condition))

    def summary(self) -> str:
        p, count = self.protocol, len(self.results[-1].images)
        noun = ("eye" if p.study == "repeats" else "photograph") + "s" * (count != 1)
        region = "within the field of view" if p.field_of_view else "whole, with any black surround"
        how = {
            "degraded": "in grey, " * p.grey + region,
            "repeats": "against another capture, less its noise",
            "lesions": "untouched, over their marked lesions",
        }[p.study]
        denoise = f" and --denoise {p.denoise:g}" * (p.denoise != 1)
        spread = " ± is the 95% confidence interval." * (count > 1)
        camera = f" The camera has {p.camera}." * bool(p.camera)
        grain = GRAIN * bool(p.denoise and {"clean", "aliased"} & {*p.conditions})
        return f"Means of {count} {noun} at ×{p.scale}{denoise}, {how}.{camera}{spread}{grain}"

    def table(self) -> list[list[str]]:
        """Headings, then a row of text for each result, with its intervals in a row beneath."""
        head, *rows = text_table(
            ["condition", "model"], {(r.condition, r.model): r.means for r in self.results}
        )
        table, names = [head], _columns([result.means for result in self.results])
        for row, result in zip(rows, self.results, strict=True):
            halves = {name: (high - low) / 2 for name, (low, high) in result.intervals.items()}
            cells = [f"±{halves[n]:{COLUMNS[n][1][-3:]}}" if halves.get(n) else "" for n in names]
            table += [row, ["", "", *cells]] if any(cells) else [row]
        return table

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        rows = [
            {"condition": r.condition, "model": r.model, **_rounded(r.means)}
            | {"intervals": {k: np.round(v, 5).tolist() for k, v in r.intervals.items()}}
            | {"images": {name: _rounded(scores) for name, scores in r.images.items()}}
            | ({"each_lesion": [*map(asdict, r.lesions)]} if r.lesions else {})
            for r in self.results
        ]
        return {
            "version": self.version,
            "protocol": asdict(self.protocol),
            "models": self.models,
            "files": self.files,
            "results": rows,
            "errors": self.errors,
        }

    def __str__(self) -> str:
        """Never wrapped or cut short, as a table fitted to the terminal would be."""
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        specs = [f"{'<' if n < 2 else '>'}{width}" for n, width in enumerate(widths)]
        lines = ["  ".join(map(format, row, specs)).rstrip() for row in rows]
        return "\n".join([self.files, self.summary(), *lines])


def summarised(
    condition: str, model: str, images: dict[str, Scores], lesions: list[Lesion]
) -> Result:
    """Each mean is over the images that have that score. One of lesions is over the lesions."""
    means: Scores = {}
    intervals: dict[str, Interval] = {}
    for name in ["contrast"] if lesions else COLUMNS:
        if scored := [s for s in images.values() if math.isfinite(s.get(name, np.nan))]:
            values, weights = np.transpose([(s[name], s.get("lesions", 1)) for s in scored])
            means[name] = float(np.average(values, weights=weights))
            intervals |= {name: confidence_interval(values, weights)} if scored[1:] else {}
    ranked = sorted(lesions, key=lambda lesion: math.inf if lesion.kept is None else lesion.kept)
    means |= lesion_scores(lesions) if lesions else {}
    return Result(condition, model, means, intervals, images, ranked)


def confidence_interval(values: np.ndarray, weights: np.ndarray) -> Interval:
    """Student's, at 95%, for the weighted mean. Each value is one independent draw."""
    count, mean = len(values), np.average(values, weights=weights)
    error = np.linalg.norm(weights * (values - mean)) / weights.sum() * (count / (count - 1)) ** 0.5
    half = stdtrit(count - 1, 0.975) * error
    return float(mean - half), float(mean + half)


def lesion_scores(lesions: Sequence[Lesion]) -> Scores:
    kept = [lesion.kept for lesion in lesions if lesion.kept is not None]
    scores: Scores = {"lesions": len(kept), "too_faint": len(lesions) - len(kept)}
    if kept:
        scores |= {"contrast": float(np.mean(kept)), "contrast_p5": float(np.percentile(kept, 5))}
        scores["contrast_lowest"] = min(kept)
    return scores


def text_table(labels: list[str], rows: dict[Any, Scores]) -> list[list[str]]:
    shown = _columns(list(rows.values()))
    table = [[*labels, *(COLUMNS[name][0] for name in shown)]]
    for key, scores in rows.items():
        values = ((scores.get(name, np.nan), COLUMNS[name][1]) for name in shown)
        table.append([*key, *(format(v, spec) if math.isfinite(v) else "" for v, spec in values)])
    return table


def _columns(rows: list[Scores]) -> list[str]:
    return [name for name in COLUMNS if any(name in scores for scores in rows)]


def _rounded(scores: Scores) -> Scores:
    return {k: round(scores[k], 5) for k in COLUMNS if math.isfinite(scores.get(k, np.nan))}
