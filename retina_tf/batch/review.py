"""Compare an output with its photograph, for the report. This runs where the job ran."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from retina_tf.batch.job import cause_of, with_bits
from retina_tf.core.pixels import scaled_size
from retina_tf.images.files import read_output, read_picture, read_series, with_zero_as_black
from retina_tf.images.picture import Frame, Picture, Unusable
from retina_tf.reports.removal import Place
from retina_tf.reports.sheets import Pair
from retina_tf.reports.survey import places_in


@dataclass(frozen=True, repr=False)  # a cluster shows its tasks, and paths can name patients
class Subject:
    """The files to compare."""

    photograph: Path
    output: Path
    scale: float
    bits: int | None
    frame: int | None = None  # of a fusion's reference in its file, from 1

    def pairs(self, before: Picture | None = None, after: Picture | None = None) -> list[Pair]:
        """What is not given is read."""
        photographs = (before or self._read_photograph()).frames
        outputs = (after or read_output(self.output)).frames
        sizes = [scaled_size(frame.pixels.shape, self.scale) for frame in photographs]
        if sizes != [frame.pixels.shape[:2] for frame in outputs]:
            raise Unusable("its output has another size or number of frames")
        return list(map(self._pair, photographs, outputs))

    def _pair(self, photograph: Frame, output: Frame) -> Pair:
        photograph = with_bits(photograph, self.bits)
        output = with_zero_as_black(replace(output, bits=photograph.bits))
        return Pair(with_zero_as_black(photograph), output.pixels, self.scale)

    def _read_photograph(self) -> Picture:
        if self.frame is None:
            return read_picture(self.photograph)
        series = read_series(self.photograph, lambda count: None)
        if not isinstance(found := next(islice(series, self.frame - 1, None), None), Picture):
            raise Unusable("its reference frame cannot be read")
        return found


@dataclass(frozen=True, repr=False)
class Review:
    subject: Subject | None = None
    places: tuple[Place, ...] = ()
    fault: str | None = None  # why there was no comparison
    merged: int = 0  # frames, in a fusion


def review(
    subject: Subject, before: Picture | None, after: Picture | None, merged: int = 0
) -> Review:
    """A failure here is the report's, and leaves the output a success."""
    try:
        return Review(subject, places_in(subject.pairs(before, after)), merged=merged)
    except Exception as error:
        return Review(fault=cause_of(error), merged=merged)
