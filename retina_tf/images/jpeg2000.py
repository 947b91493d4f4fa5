"""Read JPEG 2000 files, and decode the streams that DICOM holds."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from retina_tf.images import colour
from retina_tf.images.picture import (
    Admit,
    Damaged,
    Frame,
    Picture,
    bits_in_use,
    spacing_of,
)

_START, _END, _CODING = b"\xff\x4f\xff\x51", b"\xff\xd9", b"\xff\x52"
_SYCC = b"\x01\0\0\0\0\0\x12"


class Jpeg2000Stream:
    """A bare codestream, or one in JP2 boxes."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.boxes = {} if content.startswith(_START) else dict(_boxes(memoryview(content)))
        coded = io.BytesIO(self.boxes.get(b"jp2c", content))
        try:
            start, length, right, bottom, left, top, depth = struct.unpack(
                ">4sH2x4L18xB", coded.read(43)
            )
            coded.seek(4 + length)
            while (segment := struct.unpack(">2sH", coded.read(4)))[0] != _CODING:
                coded.seek(max(segment[1] - 2, 0), io.SEEK_CUR)
            self._mixes_colours, self.is_exact = struct.unpack(">4x?4x?", coded.read(10))
        except struct.error as error:
            raise Damaged("the JPEG 2000 data is truncated") from error
        if start != _START:
            raise Damaged("the JPEG 2000 data is damaged: it has no start marker")
        self.size, self.precision = (bottom - top, right - left), (depth & 127) + 1

    def decode(self, stated: colour.Space | None = None) -> np.ndarray:
        """Grey or RGB. The decoder undoes a colour transform that the stream names."""
        try:
            pixels = imagecodecs.jpeg2k_decode(self._content)
        except imagecodecs.Jpeg2kError as error:
            fault = "damaged" if self._content.rstrip(b"\0").endswith(_END) else "truncated"
            raise Damaged(f"the JPEG 2000 data is {fault}") from error
        is_rgb = self._mixes_colours or self.boxes.get(b"colr") == _SYCC
        return colour.to_rgb(pixels, "rgb" if is_rgb else stated or "rgb", self.precision)


def read(path: Path, format: str, admit: Admit) -> Picture:
    stream = Jpeg2000Stream(path.read_bytes())
    admit(stream.size[0] * stream.size[1])
    pixels, space = stream.decode(), bytes(stream.boxes.get(b"colr", b""))
    spacing = None
    if resolution := stream.boxes.get(b"resc"):
        y, y_divisor, x, x_divisor, y_power, x_power = struct.unpack(">4H2b", resolution)
        x, y = x * 10**x_power / (x_divisor or 1), y * 10**y_power / (y_divisor or 1)
        spacing = spacing_of(x, y, 1000)
    icc = space[3:] if space[:1] in (b"\x02", b"\x03") else None
    return Picture(
        format, [Frame(pixels, icc, spacing, bits=bits_in_use(pixels, stream.precision))]
    )


def _boxes(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(content) >= 8:
        length, kind, start = int.from_bytes(content[:4]), bytes(content[4:8]), 8
        if length == 1:
            length, start = int.from_bytes(content[8:16]), 16
        end = max(length or len(content), start)
        body, content = content[start:end], content[end:]
        yield from _boxes(body) if kind in (b"jp2h", b"res ") else [(kind, body)]
