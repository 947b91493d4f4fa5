"""What a report keeps of a run of any length: the worst photographs, and counts."""

import heapq
import itertools
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from retina_tf.reports.removal import Place, worst_places
from retina_tf.reports.sheets import Pair

SHOWN = 20  # places
OF_ONE = 4  # of them from one photograph, while others have places to show
LISTED = 200  # photographs in each of the page's tables


@dataclass(frozen=True)
class Making:
    """How an output was made."""

    version: str | None  # of the package; None if it is too old to have said
    model: str
    checksum: str
    scale: float


@dataclass(frozen=True)
class Entry:
    name: str
    places: Sequence[Place]  # worst first
    load: Callable[[], Sequence[Pair]]  # reads its frames again; raises InputError if it cannot
    note: str = ""  # such as which capture the photograph is

    @property
    def score(self) -> float:
        return self.places[0].score


def places_in(pairs: Sequence[Pair]) -> tuple[Place, ...]:
    """The worst of all of a file's frames. If nothing was lost, the middle of the first."""
    found = (worst_places(p.photograph, p.output, SHOWN, number) for number, p in enumerate(pairs))
    height, width = pairs[0].photograph.pixels.shape[:2]
    middle = Place(0, 0, height // 2, width // 2, 3, 0, 0)
    return tuple(heapq.nlargest(SHOWN, itertools.chain.from_iterable(found)) or [middle])


class Survey:
    def __init__(self) -> None:
        self.makings: Counter[Making] = Counter()
        self.scores: Counter[float] = Counter()  # of each photograph's worst place, to a tenth
        self.merged: Counter[int] = Counter()  # how many frames each fusion had
        self.faults: list[tuple[str, str]] = []  # the first names and causes
        self.fault_count = 0
        self._worst: list[tuple[float, int, Entry]] = []  # a heap

    def add(self, entry: Entry) -> None:
        self.scores[round(entry.score, 1)] += 1
        keep = heapq.heappush if len(self._worst) < LISTED else heapq.heappushpop
        keep(self._worst, (entry.score, -self.scores.total(), entry))

    def add_fault(self, name: str, cause: str) -> None:
        self.fault_count += 1
        if len(self.faults) < LISTED:
            self.faults.append((name, cause))

    def worst_entries(self) -> list[Entry]:
        return [entry for *_, entry in sorted(self._worst, reverse=True)]

    def worst_places(self) -> list[tuple[Entry, Place]]:
        entries = self.worst_entries()
        most = max(OF_ONE, -(-SHOWN // max(len(entries), 1)))
        found = [(entry, place) for entry in entries for place in entry.places[:most]]
        return sorted(found, key=lambda pair: -pair[1].score)[:SHOWN]

    def median_score(self) -> float:
        return statistics.median(self.scores.elements())
