"""Read one eye's files as one stream of frames, and keep account of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from retina_tf.batch.job import with_bits
from retina_tf.batch.manifest import Part
from retina_tf.fusion.burst import Fusion
from retina_tf.fusion.capture import Capture
from retina_tf.images.files import read_series, with_zero_as_black
from retina_tf.images.picture import Admit, Damaged, Picture, Source, Unusable
from retina_tf.images.ranges import to_unit_range


class FileCapture(Capture):
    """From a picture of one frame."""

    def __init__(self, picture: Picture) -> None:
        self.picture, (self.frame,) = picture, picture.frames
        samples, self._back = to_unit_range(with_zero_as_black(self.frame).pixels)
        super().__init__(samples, self.frame.bits if samples.dtype == np.uint16 else None)

    def as_stored(self, image: np.ndarray) -> np.ndarray:
        """With the file's own type, range and polarity."""
        pixels = self._back(image)
        pixels = pixels.clip(*self.frame.limits) if self.frame.bits else pixels
        return with_zero_as_black(replace(self.frame, pixels=pixels)).pixels  # its own inverse


@dataclass(frozen=True)
class _Entry:
    path: Path
    number: int | None  # of a frame in its file, from 1; None for a fault of the whole file
    fault: str | None = None
    header: object = None


class Burst:
    """Iterate once. What cannot be read is noted, and the rest goes on."""

    def __init__(self, files: Sequence[Path], bits: int | None, admit: Admit) -> None:
        self._files, self._bits, self._admit = files, bits, admit
        self._entries: list[_Entry] = []

    def __iter__(self) -> Iterator[FileCapture]:
        stated: dict[str, tuple[str, Path]] = {}
        for path in self._files:
            for capture in self._read(path):
                for kind, value in capture.picture.subject:
                    first, other = stated.setdefault(kind, (value, path))
                    if value != first:
                        raise Unusable(f"{other} and {path} differ in {kind}, so are not fused")
                yield capture
        if all(entry.fault for entry in self._entries):
            cause = self._entries[-1].fault if self._entries else "it has no frames"
            raise Unusable(cause if len(self._files) == 1 else f"no file can be read: {cause}")

    def _read(self, path: Path) -> Iterator[FileCapture]:
        try:
            for number, picture in enumerate(read_series(path, self._admit), 1):
                if isinstance(picture, Damaged):
                    self._entries.append(_Entry(path, number, str(picture)))
                    continue
                frames = [with_bits(picture.frames[0], self._bits)]
                capture = FileCapture(replace(picture, frames=frames))
                self._entries.append(_Entry(path, number, header=picture.header))
                yield capture
        except (Unusable, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            self._entries.append(_Entry(path, None, " ".join(cause.split())))

    def parts(self, fusion: Fusion) -> tuple[Part, ...]:
        uses, parts = enumerate(fusion.frames), []
        for entry in self._entries:
            part = Part(str(entry.path), entry.number, reason=entry.fault)
            if not entry.fault:
                index, use = next(uses)
                share, is_reference = round(use.share, 4), index == fusion.reference
                part = replace(part, share=share, reference=is_reference, reason=use.reason)
            parts.append(part)
        return tuple(parts)

    def sources(self, fusion: Fusion) -> tuple[Source, ...]:
        """Of the frames that were used."""
        found: dict[Path, Source] = {}
        for entry, part in zip(self._entries, self.parts(fusion), strict=True):
            if entry.number and not part.reason:
                found.setdefault(entry.path, Source(entry.header, [])).frames.append(entry.number)
        return tuple(found.values())
