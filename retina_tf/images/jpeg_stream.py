"""The markers of a JPEG or JPEG-LS stream, and whether its picture is all there.

libjpeg fills in whatever is missing and only warns, and most of its wrappers drop the warning.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import simplejpeg

from retina_tf.images.picture import Damaged, Unusable

_START, _END, _SCAN, _APPLICATION, _COMMENT, _LS = 0xD8, 0xD9, 0xDA, 0xE0, 0xFE, 0xF7
_PROGRESSIVE, _LOSSLESS, _ARITHMETIC = (0xC2, 0xCA), (0xC3, 0xCB), (0xC9, 0xCA, 0xCB)
_FRAMES = {*range(0xC0, 0xD0), _LS} - {0xC4, 0xC8, 0xCC}
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")  # but not a restart, which is part of a scan
_SPARE_BYTES = 4  # as many as some cameras leave between the last pixel and the end marker


class Segment(NamedTuple):
    marker: int
    start: int  # of the body
    body: bytes
    scan: bytes  # the coded pixels that follow a scan's header

    def __bytes__(self) -> bytes:
        return bytes([0xFF, self.marker]) + (len(self.body) + 2).to_bytes(2) + self.body + self.scan


class JpegStream:
    def __init__(self, content: bytes) -> None:
        if not content.startswith(b"\xff\xd8"):
            raise Damaged("the JPEG data is damaged: it has no start marker")
        self._has_end = False
        self.segments = list(self._split(content))
        self._scans = [segment for segment in self.segments if segment.marker == _SCAN]
        frame = next((segment for segment in self.segments if segment.marker in _FRAMES), None)
        if not frame or not self._scans:
            raise Damaged("the JPEG data is truncated")
        self._process, body = frame.marker, frame.body
        self.precision, self.size = body[0], (int.from_bytes(body[1:3]), int.from_bytes(body[3:5]))
        self.components, self.is_subsampled = body[6::3], len(set(body[7::3])) > 1
        self.is_ls = self._process == _LS
        self.is_lossless = self.is_ls or self._process in _LOSSLESS  # or nearly, in JPEG-LS
        self.is_exact = self.is_lossless and not (self.is_ls and self._scans[0].body[-3])

    def application(self, number: int, label: bytes) -> bytes:
        """What follows the label in the first such APPn segment; empty if there is none."""
        return next((s.body[len(label) :] for s in self.applications(number, label)), b"")

    def applications(self, number: int, label: bytes) -> list[Segment]:
        marker = _APPLICATION + number
        return [s for s in self.segments if s.marker == marker and s.body.startswith(label)]

    def checked(self) -> bytes:
        """The stream for a decoder, without stray bytes and with its end marker."""
        if 0 in self.size or self._process & 0xF4 == 0xC4:
            raise Unusable("hierarchical JPEG, or JPEG with no size in its header, is unsupported")
        # Arithmetic coding may rightly run out of data, so only the end marker tells.
        if not self._has_every_scan() or (self._process in _ARITHMETIC and not self._has_end):
            raise Damaged("the JPEG data is truncated")
        if not self.is_ls and (complaint := self._complaint()):
            raise Damaged(f"the JPEG data is truncated or damaged ({complaint})")
        return _joined(self.segments)

    def _split(self, content: bytes) -> Iterator[Segment]:
        found = _MARKER.search(content, 2)
        while found and (marker := found[0][1]) not in (_START, _END):
            start = found.end() + 2
            end = max(found.end() + int.from_bytes(content[found.end() : start]), start)
            if end > len(content):
                return
            found = _MARKER.search(content, end)
            scan = content[end : found.start() if found else None] if marker == _SCAN else b""
            yield Segment(marker, start, content[start:end], scan)
        self._has_end = bool(found)

    def _has_every_scan(self) -> bool:
        """A progressive stream that is cut between two scans is valid, but blurred."""
        finished: set[tuple[int, int]] = set()
        for scan in self._scans:
            first, last, bits = scan.body[-3:] if self._process in _PROGRESSIVE else (0, 63, 0)
            if bits & 15 == 0:
                finished |= {(c, n) for c in scan.body[1:-3:2] for n in range(first, last + 1)}
        return len(finished) >= 64 * len(set(self.components))

    def _complaint(self) -> str:
        """libjpeg's, about the coded pixels. Padding may follow them, but not stand in for them."""
        *others, last = filter(None, map(self._plain, self.segments))
        if self._has_end:
            complaint = self._first_warning([*others, last])
            if "before marker 0xd9" not in complaint:
                return complaint
        coded = len(last.scan.rstrip(last.scan[-1:]))
        complaint = self._first_warning([*others, last._replace(scan=last.scan[: coded + 2])])
        spare = re.search(r"(\d+) extraneous bytes before marker 0xd9", complaint)
        return "" if spare and int(spare[1]) <= _SPARE_BYTES else complaint

    def _plain(self, segment: Segment) -> Segment | None:
        """Without whatever draws a harmless warning, which would hide the next."""
        if segment.marker >= _APPLICATION:
            return None
        if segment.marker == self._process:  # deeper samples are coded in the same way
            return segment._replace(body=b"\x08" + segment.body[1:])
        if segment.marker == _SCAN and self._process not in _PROGRESSIVE + _LOSSLESS:
            return segment._replace(body=segment.body[:-3] + bytes([0, 63, 0]))
        return segment

    def _first_warning(self, segments: list[Segment]) -> str:
        space = {3: "RGB", 4: "CMYK"}.get(len(self.components), "GRAY")
        side = 0 if self.is_lossless else 1  # a reduced picture is quicker, and reads as much
        try:
            simplejpeg.decode_jpeg(_joined(segments), space, min_height=side, min_width=side)
        except ValueError as error:  # what it merely does not support is left to the decoder
            is_damage = re.search("Corrupt|Premature|Inconsistent|Bogus|structure", str(error))
            return str(error).removeprefix("Corrupt JPEG data: ") if is_damage else ""
        return ""


def with_comment(content: bytes, comment: bytes) -> bytes:
    """Straight after the JFIF segment, and so before a profile of any length."""
    end = 4 + int.from_bytes(content[4:6])
    return content[:end] + bytes(Segment(_COMMENT, end, comment, b"")) + content[end:]


def _joined(segments: list[Segment]) -> bytes:
    return b"".join([b"\xff\xd8", *map(bytes, segments), b"\xff\xd9"])
