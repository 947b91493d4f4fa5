"""Where publishers put the files that belong to a photograph.

A word in a path means nothing by itself: a file is a mask only if its photograph is where the
layout says. Paths are in lower case, without a suffix.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    photograph: str  # a pattern for the end of its path
    vessels: tuple[str, ...] = ()  # from the same root, with the pattern's groups in braces
    others: tuple[str, ...] = ()  # further markings


_IDRID_MARKS = {
    "1. microaneurysms": "ma",
    "2. haemorrhages": "he",
    "3. hard exudates": "ex",
    "4. soft exudates": "se",
    "5. optic disc": "od",
}
LAYOUTS = {
    "DRIVE": Layout(
        r"images/(\d+)_(training|test)",
        ("1st_manual/{0}_manual1",),
        ("2nd_manual/{0}_manual2", "mask/{0}_{1}_mask"),
    ),
    "HRF": Layout(r"images/([^/]+)", ("manual1/{0}", "manual/{0}"), ("mask/{0}_mask",)),
    "FIVES": Layout(r"original/([^/]+)", ("ground truth/{0}", "ground_truth/{0}")),
    "CHASE_DB1": Layout(r"([^/]+)", ("{0}_1stho",), ("{0}_2ndho",)),
    "IDRiD": Layout(
        r"1\. original images/([^/]+)/(idrid_\d+)",
        others=tuple(
            f"2. all segmentation groundtruths/{{0}}/{folder}/{{1}}_{ending}"
            for folder, ending in _IDRID_MARKS.items()
        ),
    ),
    "HEI-MED": Layout(r"([^/]+)", others=("{0}_vess",)),
    "images beside masks": Layout(
        r"images/([^/]+)",
        ("masks/{0}", "masks/{0}_1stho", "labels/{0}", "label/{0}"),
        ("masks/{0}_2ndho",),
    ),
}
_ENDING = re.compile(r"_(training|test|manual1|1stho)$")


def companions(photograph: str) -> Iterator[tuple[str, bool]]:
    """Each place where some layout has a marking of `photograph`, and whether it is of vessels."""
    for layout in LAYOUTS.values():
        if found := re.fullmatch(f"((?:.*/)?){layout.photograph}", photograph, re.DOTALL):
            root, *groups = found.groups()
            for place in layout.vessels + layout.others:
                yield root + place.format(*groups), place in layout.vessels


def shared_name(stem: str) -> str:
    """What the names of a photograph and of its vessel mask have in common."""
    return _ENDING.sub("", stem.lower())
