"""Keep the best few of any number of frames, and find the eye that most of them show."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from retina_tf.core.threads import raise_if_stopped
from retina_tf.fusion import SURPLUS
from retina_tf.fusion.capture import Capture
from retina_tf.fusion.register import match

PIXELS_KEPT = 200_000_000  # in all of the frames that wait to be merged
STRETCHES = 16  # of a long series, each of which keeps its best frame


@dataclass(frozen=True)
class Group:
    """Frames by their numbers."""

    reference: int
    maps: dict[int, np.ndarray]  # of those that match it


def shortlist(
    captures: Iterable[Capture], most: int, *, keep_first: bool
) -> tuple[dict[int, Capture], list[str | None]]:
    """The frames that are kept, and for every frame why it was not.

    The best of each stretch of time stays too, in case the sharpest frames are not of the retina.
    """
    kept: dict[int, Capture] = {}
    digests: dict[int, int] = {}
    reasons: list[str | None] = []
    for number, capture in enumerate(captures):
        raise_if_stopped()
        digest = zlib.crc32(np.ascontiguousarray(capture.image).data)
        if any(digests[n] == digest and np.array_equal(kept[n].image, capture.image) for n in kept):
            reasons.append("a copy of an earlier frame")
            continue
        reasons.append(None)
        kept[number], digests[number] = capture, digest
        stretch = 2 ** (number // STRETCHES).bit_length()
        ranked = by_quality(kept)
        leaders = {n // stretch: n for n in reversed(ranked)}.values()
        wanted = dict.fromkeys([*[0] * keep_first, *ranked[:most], *leaders])
        held = np.cumsum([np.prod(kept[n].shape) for n in wanted])
        room = max(int(np.sum(held <= PIXELS_KEPT)), 2)
        for dropped in kept.keys() - list(wanted)[:room]:
            del kept[dropped], digests[dropped]
            reasons[dropped] = SURPLUS
    return kept, reasons


def by_quality(captures: dict[int, Capture]) -> list[int]:
    return sorted(captures, key=lambda number: -captures[number].quality)


def group_of(reference: int, captures: dict[int, Capture]) -> Group:
    maps = {}
    for number in captures.keys() - {reference}:
        raise_if_stopped()
        if (places := match(captures[reference], captures[number])) is not None:
            maps[number] = places
    return Group(reference, maps)


def largest_group(captures: dict[int, Capture]) -> Group:
    """About its best frame, so a stranger does not become the reference by being sharp.

    Of equal groups, the one with the earliest frame that is not much worse than the best.
    """
    best = max(capture.quality for capture in captures.values())
    groups: list[Group] = []
    left = dict(captures)
    while left and len(left) > max((len(group.maps) for group in groups), default=0):
        groups.append(group_of(by_quality(left)[0], left))
        for number in (groups[-1].reference, *groups[-1].maps):
            del left[number]

    def merit(group: Group) -> tuple[bool, int, int]:
        is_fair = captures[group.reference].quality >= best / 3
        return is_fair, len(group.maps), -min([group.reference, *group.maps])

    return max(groups, key=merit)
