"""A run's worst places as one self-contained page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf import __version__
from retina_tf.core.errors import InputError
from retina_tf.reports import markup
from retina_tf.reports.methods import counted, paragraph
from retina_tf.reports.removal import Place
from retina_tf.reports.sheets import (
    REMOVED_GAIN,
    Pair,
    Sheet,
    Window,
    overview,
    sheets_of,
    window_around,
)
from retina_tf.reports.survey import Entry, Survey

WHOLE_PIXELS = 7_000_000  # a run's only output is shown whole, up to this size
LONGEST_SIDE = 8192  # that every browser draws
SIDE = 384  # of a place's window, in the output's pixels
LEAST_SIDE = 40  # and in the photograph's
THUMBNAIL = 28  # of the photograph's pixels, or three times the filter's width


def write_report(survey: Survey, path: Path, reference: str | None = None) -> None:
    """`reference` is how a fusion chose its reference frame, or None if nothing was fused."""
    gallery, worst = _Gallery(is_alone=survey.scores.total() == 1), survey.worst_places()
    for entry in survey.worst_entries():
        try:
            gallery.add(entry, [place for owner, place in worst if owner is entry])
        except InputError as error:
            survey.add_fault(entry.name, str(error))
        except MemoryError:
            survey.add_fault(entry.name, "not enough memory to show it")
    places = sorted(gallery.places, key=lambda place: -place["score"])
    noun = "eye" if reference else "photograph"
    markup.write_page(
        path,
        _template("page.html"),
        style=_template("page.css"),
        script=_template("page.js"),
        data=markup.script_json({"places": places, "sheets": gallery.sheets}),
        kind="fuse" if reference else "upscale",
        summary=markup.escape(_summary(survey, noun, len(places))),
        methods=markup.escape(paragraph(survey, reference)),
        ranking=_ranking(survey, noun),
        faults=_faults(survey),
        removed_gain=str(REMOVED_GAIN),
        version=__version__,
    )


class _Gallery:
    """The page's data. Each photograph is read once, and only its windows are kept."""

    def __init__(self, *, is_alone: bool) -> None:
        self.places: list[dict[str, Any]] = []
        self.sheets: list[dict[str, Any]] = []
        self._is_alone = is_alone

    def add(self, entry: Entry, places: Sequence[Place]) -> None:
        pairs = entry.load() if places else []
        for number, pair in enumerate(pairs):
            if here := [place for place in places if place.frame == number]:
                note = f"frame {number + 1} of {len(pairs)}" if pairs[1:] else entry.note
                may_be_whole = self._is_alone and len(pairs) == 1
                self._add_frame(pair, here, may_be_whole, name=entry.name, note=note)

    def _add_frame(self, pair: Pair, places: list[Place], may_be_whole: bool, **label: str) -> None:
        height, width = pair.output.shape[:2]
        down, across = np.divide((height, width), pair.photograph.pixels.shape[:2])
        centres = [((place.y + 0.5) * down, (place.x + 0.5) * across) for place in places]
        side = max(SIDE, round(LEAST_SIDE * pair.scale))
        room = WHOLE_PIXELS if may_be_whole else len(places) * side**2
        if height * width <= room and max(height, width) <= LONGEST_SIDE:
            windows = [(slice(0, height), slice(0, width))]
        else:
            windows = [window_around(*centre, side, (height, width)) for centre in centres]
        first, sheets = len(self.sheets), sheets_of(pair, windows)
        whole = {"overview": markup.data_uri(overview(pair.photograph), "jpeg")}
        for window, sheet in zip(windows, sheets, strict=True):
            self.sheets.append(_encoded(sheet, window) | whole | {"whole": [width, height]})
        for number, (place, (y, x)) in enumerate(zip(places, centres, strict=True)):
            index = min(number, len(sheets) - 1)
            y, x = y - windows[index][0].start, x - windows[index][1].start
            near = round(max(THUMBNAIL, 3 * place.width) * pair.scale)
            self.places.append(
                label
                | {"score": place.score, "before": place.before, "after": place.after}
                | {"column": place.x, "row": place.y, "scale": pair.scale}
                | {"sheet": first + index, "x": x, "y": y, "radius": (place.width + 4) * pair.scale}
                | {"thumbnails": _thumbnails(sheets[index], y, x, near)}
            )


def _encoded(sheet: Sheet, window: Window) -> dict[str, Any]:
    pictures = {name: markup.data_uri(p) for name, p in vars(sheet).items() if name != "gain"}
    place = {"top": window[0].start, "left": window[1].start, "size": sheet.ours.shape[1::-1]}
    return {"pictures": pictures, "gain": sheet.gain, **place}


def _thumbnails(sheet: Sheet, y: float, x: float, side: int) -> list[str]:
    window, step = window_around(y, x, side, sheet.ours.shape), side // 128 + 1
    pictures = sheet.bicubic_stretched, sheet.ours_stretched
    return [markup.data_uri(picture[window][::step, ::step]) for picture in pictures]


def _summary(survey: Survey, noun: str, shown: int) -> str:
    compared = f"{counted(survey.scores.total(), noun)} compared"
    faults = f", {survey.fault_count:,} not" if survey.fault_count else ""
    places = f"{counted(shown, 'place')} where the most lesion-sized structure was removed"
    return f"{compared}{faults}. " + (
        f"The {places}, worst first." if shown else "No place to show."
    )


def _ranking(survey: Survey, noun: str) -> str:
    entries = survey.worst_entries()
    rows = [
        (rank, entry.name, f"{entry.score:.1f}", *_described(entry))
        for rank, entry in enumerate(entries, 1)
    ]
    head = "Rank", noun.capitalize(), "Score", "Frame", "x", "y", "Contrast before", "after"
    which = f"The worst {len(rows)} of " if len(rows) < survey.scores.total() else "The "
    title = f"{which}{counted(survey.scores.total(), noun)}, ranked by worst place"
    return f"<details><summary>{title}</summary>{markup.table(head, rows)}</details>" * bool(rows)


def _described(entry: Entry) -> tuple[object, ...]:
    if not entry.score:
        return ("",) * 5
    place = entry.places[0]
    return place.frame + 1, place.x, place.y, f"{place.before:+.1f}", f"{place.after:+.1f}"


def _faults(survey: Survey) -> str:
    if not survey.fault_count:
        return ""
    rest = survey.fault_count - len(survey.faults)
    more = f"<p>And {rest:,} more.</p>" if rest else ""
    return f"<h2>Not compared</h2>{markup.table(('File', 'Cause'), survey.faults)}{more}"


def _template(name: str) -> str:
    return markup.resource(__package__, f"templates/{name}")
