"""The true error on real captures, from a second capture of the same eye.

Two captures share the retina but not the noise. An output's squared difference from the other
capture is therefore its true error plus that capture's noise. With each taken as the input in turn,
their noise is half of their own squared difference, and can be taken off.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.datasets.repeats import (
    LIGHT,
    VESSELS,
    Eye,
    Square,
    compare_vessels,
    interpolated,
    relit,
)
from retina_tf.evaluation import lesions
from retina_tf.evaluation.cases import Finding, furthest_behind
from retina_tf.evaluation.conditions import seeded
from retina_tf.evaluation.contenders import Contenders, Given, as_samples
from retina_tf.evaluation.fidelity import decibels, levels
from retina_tf.evaluation.results import Protocol, Scores
from retina_tf.fusion import fields

SIDE, MARGIN = 64, 12  # of a square that is scored, and around it, in the captures' pixels
MOST_SQUARES = 64  # for a pair of captures
MISFIT = 2.5  # times the usual: more is a glint, dust, or a vessel that moved
PHOTOSITE = 0.8  # its usual width, in pixels. The retina is that much sharper than a capture
TEXTURE = 0.75, 3  # the band, in the captures' pixels
LEAST_ERROR = 0.02  # of the noise: an estimate can come out at zero or less
HIDDEN = 5 / 3  # of white noise, what LIGHT takes over what lies between it and half of it
Sums = dict[str, np.ndarray]


class Target:
    """What another capture shows in a square of the input, at the input's light and contrast."""

    def __init__(self, own: Square, other: Square, contrast: float, scale: int) -> None:
        self.square, self.scale = own, scale
        self.zoom = zoom = max(scale, 2)  # on a finer grid, warping loses nothing
        aperture = max(PHOTOSITE**2 - scale**-2, 0) ** 0.5  # beyond an output pixel's own
        self.weight = 1 / contrast  # so that each capture's noise counts alike in both turns
        given, seen = own.levels(zoom, aperture), contrast * other.levels(zoom, aperture)
        self.levels = relit(seen, given, zoom)
        self._noise = self._error(given) / 2
        # Matching the light hides the broadest noise, which is taken to be like the next finer.
        finer = fields.band(fields.reduced(given - seen, (own.side,) * 2), LIGHT / 2, LIGHT)
        self._hidden = HIDDEN * _energies(finer) / 2
        self._texture = _texture(self.levels)

    def cut(self, output: np.ndarray) -> np.ndarray:
        return interpolated(levels(output[self.square.window(self.scale)]), self.zoom // self.scale)

    def sums(self, square: np.ndarray) -> Sums:
        return {
            "weight": np.array(self.weight),
            "noise": self.weight * self._noise,
            "error": self.weight * (self._error(square) - self._noise + self._hidden),
            "texture": self.weight * np.sum(_texture(square) * self._texture),
        }

    def mark_sums(self, marks: lesions.Marks, response: np.ndarray) -> Sums:
        response = _inner(fields.reduced(response, (self.square.side,) * 2))
        shapes = {name: _inner(shape[self.square.window()]) for name, shape in vars(marks).items()}
        return {name: np.tensordot(shape, response) for name, shape in shapes.items()}

    def _error(self, square: np.ndarray) -> np.ndarray:
        return _energies(square - self.levels)


def findings(
    eye: Eye, root: Path, protocol: Protocol, contenders: Contenders, pictures: bool
) -> Iterator[Finding]:
    """Captures are paired in order; an odd one out goes with the first."""
    paths, scale = list(eye.captures), protocol.scale
    totals: dict[str, Sums] = defaultdict(lambda: defaultdict(float))  # type: ignore[arg-type]
    worst: dict[str, tuple[float, dict[str, np.ndarray]]] = {}
    for path, targets in _turns(
        eye, zip(paths[::2], [*paths[1::2], paths[0]], strict=False), scale
    ):
        name = f"{path.relative_to(root).as_posix()}.png"
        plain = Given(Path("repeats", "plain", name), as_samples(eye.captures[path].image))
        planting = _planted(plain.samples, name) if "lesions" in protocol.metrics else None
        for model, upscale in contenders.items():
            squares = _cut(upscale(plain), targets)
            sums = [target.sums(square) for target, square in zip(targets, squares, strict=True)]
            errors = np.array([each["error"].sum() for each in sums])
            if planting:
                marked = _cut(upscale(planting[1]), targets)
                for target, before, after in zip(targets, squares, marked, strict=True):
                    sums.append(target.mark_sums(planting[0], before - after))
            for key, value in (item for each in sums for item in each.items()):
                totals[model][key] += value
            if model == "bicubic":
                by_bicubic, bicubic_errors = squares, errors
            elif pictures:
                at = int(np.argmax(behind := errors - bicubic_errors))
                shown = {"other capture": targets[at].levels, "bicubic": by_bicubic[at]}
                found = float(behind[at]), shown | {"model": squares[at]}
                worst[model] = max(worst.get(model, found), found, key=lambda each: each[0])
    if not totals:
        raise InputError(f"{paths[0].parent}: the captures share too little retina to score")
    for model, total in totals.items():
        scores, title = _scores(total, totals["bicubic"]), f"{model} on {paths[0].parent.name}"
        cases = [furthest_behind(title, scores["gain"], worst[model][1])] if model in worst else []
        yield Finding("repeats", model, scores, cases)


def _turns(
    eye: Eye, pairs: Iterator[tuple[Path, Path]], scale: int
) -> Iterator[tuple[Path, list[Target]]]:
    """Each capture of each pair, with the other as its target."""
    side = SIDE + 2 * MARGIN
    for pair in pairs:
        turns = pair, pair[::-1]
        places = [[eye.squares(turn, at, side) for turn in turns] for at in eye.centres(SIDE)]
        if not (places := [both for both in places if len(both[0]) == len(both[1]) == 2]):
            continue
        spread = np.unique(np.linspace(0, len(places) - 1, MOST_SQUARES, dtype=int))
        contrasts, misfits = np.transpose([_compared(*places[n][0]) for n in spread])
        agrees = misfits <= MISFIT * np.median(misfits)
        for turn, ratios in enumerate((contrasts[agrees], 1 / contrasts[agrees])):
            squares = (places[n][turn] for n in spread[agrees])
            both = zip(squares, ratios.tolist(), strict=True)
            yield pair[turn], [Target(own, other, ratio, scale) for (own, other), ratio in both]


def _compared(own: Square, other: Square) -> tuple[float, float]:
    """The ratio of their contrasts, and how much their vessels differ once that is evened."""
    ours, theirs = own.levels(), other.levels()
    contrast, _ = compare_vessels(ours, theirs)
    difference = fields.band(ours[..., 1] - contrast * theirs[..., 1], *VESSELS)
    return contrast, float(np.mean(_inner(difference) ** 2)) / contrast


def _planted(samples: np.ndarray, name: str) -> tuple[lesions.Marks, Given]:
    """Rounded at random, or a faint mark would lose its skirts before any model saw it."""
    rng = seeded(name)
    marks = lesions.scatter_marks(np.ones(samples.shape[:2], bool), rng)
    planted, step = marks.plant(samples), 255 / pixels.white(samples.dtype)
    planted += rng.uniform(-0.49 * step, 0.49 * step, (*samples.shape[:2], 1))
    planted /= 255
    return marks, Given(Path("repeats", "planted", name), pixels.from_float(planted, samples.dtype))


def _cut(output: np.ndarray, targets: list[Target]) -> list[np.ndarray]:
    return [target.cut(output) for target in targets]


def _scores(ours: Sums, bicubic: Sums) -> Scores:
    own, bicubics = (
        np.maximum(sums["error"], LEAST_ERROR * sums["noise"]) / sums["weight"]
        for sums in (ours, bicubic)
    )
    scores = {
        "psnr": decibels(own.mean()),
        "gain": decibels(own.mean()) - decibels(bicubics.mean()),
        "green_gain": decibels(own[1]) - decibels(bicubics[1]),
        "texture": float(ours["texture"] / bicubic["texture"]),
    }
    if "dots" in ours:
        scores |= {name: float(ours[name][1] / bicubic[name][1]) for name in ("dots", "lines")}
        scores["colour_dots"] = float(ours["dots"][::2].sum() / bicubic["dots"][::2].sum())
    return scores


def _texture(square: np.ndarray) -> np.ndarray:
    return _inner(fields.band(fields.reduced(square[..., 1], (SIDE + 2 * MARGIN,) * 2), *TEXTURE))


def _energies(square: np.ndarray) -> np.ndarray:
    """The mean square of each channel."""
    return np.array(cv2.mean(np.square(_inner(square)))[:3])


def _inner(square: np.ndarray) -> np.ndarray:
    margin = MARGIN * len(square) // (SIDE + 2 * MARGIN)
    return square[margin:-margin, margin:-margin]
