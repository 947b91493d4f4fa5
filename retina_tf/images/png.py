"""Read and write PNG, still or animated."""

import io
import itertools
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from isal import isal_zlib

from retina_tf.images import exif, raster
from retina_tf.images.picture import (
    Admit,
    Damaged,
    Frame,
    Note,
    Picture,
    Unusable,
    bits_in_use,
    per_unit,
    spacing_of,
    truncated,
)

Chunk = tuple[bytes, bytes]  # its kind and its body

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_NOTE_AT = 33  # straight after IHDR
_UP_FILTER = 2
_LARGEST_SIDE = 1_000_000  # libpng's
_LARGEST_TEXT = 2**26  # bytes, of a profile or text once it is inflated
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL", b"IDAT", b"fdAT")
_COLOUR_CHUNKS = (b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI")
_TEXTS = {b"Raw profile type exif": "Raw profile type exif", b"XML:com.adobe.xmp": "xmp"}
_SRGB_CHROMATICITIES = (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the count of channels


def read(path: Path, format: str, admit: Admit) -> Picture:
    stated: dict[bytes, bytes] = {}
    pixel_chunks: list[Chunk] = []
    blocks: dict[str, bytes | str] = {}
    with path.open("rb") as file:
        for kind, body in _chunks(file):
            if kind == b"IDAT" and kind not in stated:
                admit(_pixel_count(stated))
            stated.setdefault(kind, body)
            if kind in _PIXEL_CHUNKS:
                pixel_chunks.append((kind, body))
            elif kind in (b"tEXt", b"zTXt", b"iTXt"):
                blocks |= _metadata_in(kind, body)
    frames = _decode(pixel_chunks, stated)
    x, y, unit = struct.unpack(">IIB", stated.get(b"pHYs", b"").ljust(9, b"\0")[:9])
    icc, spacing = _profile(stated, frames[0].pixels), spacing_of(x, y, 1000 if unit else None)
    # By the standard, sBIT's samples are scaled up to 16 bits. Some cameras leave them as they are.
    significant = max(stated.get(b"sBIT") or [16])
    depths = {bits_in_use(frame.pixels, significant) for frame in frames}
    bits = depths.pop() if len(depths) == 1 else None
    blocks["exif"] = stated.get(b"eXIf", b"")
    frames = [replace(frame, icc=icc, spacing=spacing, bits=bits) for frame in frames]
    return Picture(
        format,
        [exif.apply(frame, blocks) for frame in frames] if any(blocks.values()) else frames,
        header={kind: stated[kind] for kind in _COLOUR_CHUNKS if kind in stated},
        plays=int.from_bytes(stated.get(b"acTL", b"")[4:]),
    )


def write(file: BinaryIO, picture: Picture, note: Note) -> None:
    _check_writable(picture.frames)
    file.write(_SIGNATURE)
    for chunk in itertools.chain(_head(picture, note), _body(picture.frames)):
        file.write(_packed(chunk))


def mend_note(file: BinaryIO) -> None:
    file.seek(_NOTE_AT)
    checksum = zlib.crc32(file.read(4 + int.from_bytes(file.read(4))))
    file.write(checksum.to_bytes(4))


def _chunks(file: BinaryIO) -> Iterator[Chunk]:
    """Up to IEND, or to the end of the file. Only those that hold pixels must be sound."""
    size = file.seek(0, io.SEEK_END)
    file.seek(len(_SIGNATURE))
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        if file.tell() + length + 4 > size:
            return
        body, checksum = file.read(length), int.from_bytes(file.read(4))
        if kind in _PIXEL_CHUNKS and _checksum(kind, body) != checksum:
            raise Damaged("the PNG file is damaged: a checksum is wrong")
        yield kind, body
        if kind == b"IEND":
            return


def _packed(chunk: Chunk) -> bytes:
    kind, body = chunk
    return len(body).to_bytes(4) + kind + body + _checksum(kind, body).to_bytes(4)


def _checksum(kind: bytes, body: bytes) -> int:
    return isal_zlib.crc32(body, isal_zlib.crc32(kind))


def _pixel_count(stated: dict[bytes, bytes]) -> int:
    width, height = struct.unpack_from(">II", stated[b"IHDR"])
    return width * height * int.from_bytes(stated.get(b"acTL", b"\x01")[:4])


def _decode(chunks: list[Chunk], stated: dict[bytes, bytes]) -> list[Frame]:
    content = b"".join([_SIGNATURE, *map(_packed, [*chunks, (b"IEND", b"")])])
    delays = [struct.unpack_from(">20xHH", body) for kind, body in chunks if kind == b"fcTL"]
    if b"IDAT" not in stated or len(delays) < int.from_bytes(stated.get(b"acTL", b"")[:4]):
        raise truncated("png")
    try:
        if len(delays) < 2:
            return [Frame(imagecodecs.png_decode(content))]
        if stated[b"IHDR"][8] == 16:  # which Pillow would cut to 8 bits
            frames = [Frame(pixels) for pixels in imagecodecs.apng_decode(content)]
        else:
            frames = raster.frames_of(raster.opened(content, "png"))
    except (RuntimeError, OSError) as error:
        fault = f"damaged: {error}" if b"IEND" in stated else "truncated"
        raise Damaged(f"the PNG file is {fault}") from error
    shown = zip(frames[-len(delays) :], delays, strict=True)  # a poster may come before them
    return [replace(frame, duration=1000 * top / (under or 100)) for frame, (top, under) in shown]


def _inflated(body: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(body, _LARGEST_TEXT)
    except zlib.error:
        return b""


def _metadata_in(kind: bytes, body: bytes) -> dict[str, bytes | str]:
    """Older programs keep the orientation in a text. Other texts are never inflated."""
    keyword, _, text = body.partition(b"\0")
    if keyword not in _TEXTS:
        return {}
    if kind != b"tEXt":
        is_deflated = kind == b"zTXt" or any(text[:1])
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
        text = _inflated(text) if is_deflated else text
    return {_TEXTS[keyword]: text if _TEXTS[keyword] == "xmp" else text.decode("latin-1")}


def _profile(stated: dict[bytes, bytes], pixels: np.ndarray) -> bytes | None:
    """The file's own, or one that tells other formats what gAMA and cHRM say."""
    if b"iCCP" in stated:
        return _inflated(stated[b"iCCP"].partition(b"\0")[2][1:]) or None
    if b"sRGB" in stated or not (b"gAMA" in stated or b"cHRM" in stated):
        return None
    gamma = 1e5 / (int.from_bytes(stated.get(b"gAMA", b"")) or 45455)
    points = np.frombuffer(stated.get(b"cHRM", b"")[:32].ljust(32, b"\0"), ">u4")
    points = (points if points.all() else np.array(_SRGB_CHROMATICITIES)) / 1e5
    if abs(gamma - 2.2) < 0.03 and np.allclose(points * 1e5, _SRGB_CHROMATICITIES, atol=100):
        return None
    space = "rgb" if np.atleast_3d(pixels).shape[2] >= 3 else "gray"
    white, primaries = points[:2].tolist(), points[2:].tolist()
    return imagecodecs.cms_profile(space, whitepoint=white, primaries=primaries, gamma=gamma)


def _check_writable(frames: list[Frame]) -> None:
    pixels = frames[0].pixels
    if pixels.dtype not in (np.uint8, np.uint16):
        raise Unusable(f"PNG cannot hold {pixels.dtype} samples; use TIFF")
    if len({(frame.pixels.shape, frame.pixels.dtype) for frame in frames}) > 1:
        raise Unusable("PNG cannot hold pages or views of different sizes or types; use TIFF")
    if any(frame.extra is not None for frame in frames):
        raise Unusable("PNG cannot hold a channel that is neither colour nor alpha; use TIFF")
    if max(pixels.shape) > _LARGEST_SIDE:
        raise Unusable(f"PNG readers take at most {_LARGEST_SIDE:,} pixels a side; use TIFF")


def _head(picture: Picture, note: Note) -> Iterator[Chunk]:
    first = picture.frames[0]
    height, width, channels = np.atleast_3d(first.pixels).shape
    depth, kind = 8 * first.pixels.itemsize, _COLOUR_TYPES[channels]
    yield b"IHDR", struct.pack(">IIBB3x", width, height, depth, kind)
    yield b"tEXt", b"Description\0" + note.text.encode()
    if picture.header:
        yield from picture.header.items()
    elif first.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(first.icc)
    if first.spacing:
        per_metre = (min(round(count), 2**31 - 1) for count in per_unit(first.spacing, 1000))
        yield b"pHYs", struct.pack(">IIB", *per_metre, 1)
    if len(picture.frames) > 1:
        yield b"acTL", struct.pack(">II", len(picture.frames), picture.plays)


def _body(frames: list[Frame]) -> Iterator[Chunk]:
    sequence = (number.to_bytes(4) for number in itertools.count())
    for number, frame in enumerate(frames):
        if len(frames) > 1:
            seconds = min(1 if frame.duration is None else frame.duration / 1000, 65535)
            delay = Fraction(seconds).limit_denominator(int(65535 / max(seconds, 1)))
            control = struct.pack(
                ">II8xHH2x", *frame.pixels.shape[1::-1], *delay.as_integer_ratio()
            )
            yield b"fcTL", next(sequence) + control
        for part in filter(None, _deflated(np.atleast_3d(frame.pixels))):
            yield (b"IDAT", part) if number == 0 else (b"fdAT", next(sequence) + part)
    yield b"IEND", b""


def _deflated(pixels: np.ndarray) -> Iterator[bytes]:
    """With the Up filter, a strip at a time. An encoder's one call could not be interrupted.

    ISA-L is five times as quick as zlib's quickest, for up to a seventh more bytes.
    """
    deflate, above = isal_zlib.compressobj(1), np.uint8(0)
    height = max(2**19 // pixels[0].nbytes, 1)
    for top in range(0, len(pixels), height):
        strip = np.ascontiguousarray(pixels[top : top + height], f">u{pixels.itemsize}")
        rows = strip.view(np.uint8).reshape(len(strip), -1)
        filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
        filtered[:, 0], filtered[0, 1:] = _UP_FILTER, rows[0] - above
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
        above = rows[-1]
        yield deflate.compress(filtered.data)
    yield deflate.flush()
