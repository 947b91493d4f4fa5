"""Read and write JPEG files, and decode the streams that other formats hold."""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin

from retina_tf.images import colour, exif
from retina_tf.images.jpeg_stream import JpegStream, with_comment
from retina_tf.images.picture import (
    RESOLUTION_UNITS,
    Admit,
    Damaged,
    Frame,
    Note,
    Picture,
    Unusable,
    bits_in_use,
    per_unit,
    spacing_of,
)

_LARGEST_SIDE = 65_500
_MP_ENTRIES = 0xB002
_PROFILE, _XMP = b"ICC_PROFILE\0", b"http://ns.adobe.com/xap/1.0/\0"


def read(path: Path, format: str, admit: Admit) -> Picture:
    content = path.read_bytes()
    first = JpegStream(content)
    views = [first, *_other_views(first, content)]
    admit(sum(view.size[0] * view.size[1] for view in views))
    return Picture(format, [_frame(view, first) for view in views])


def decode(stream: JpegStream, stated: colour.Space | None = None) -> np.ndarray:
    """Grey or RGB. `stated` is the colour space according to the stream's container."""
    content, is_colour = stream.checked(), len(stream.components) == 3
    space = colour.space_of_jpeg(stream, stated) if is_colour else "rgb"
    try:
        if stream.is_ls:
            stored = imagecodecs.jpegls_decode(content)
        elif not is_colour:
            stored = imagecodecs.jpeg8_decode(content)
        elif space == "ycbcr" and not stream.is_lossless:
            return imagecodecs.jpeg8_decode(content, colorspace="YCbCr", outcolorspace="RGB")
        else:
            stored = imagecodecs.jpeg8_decode(content, colorspace="RGB", outcolorspace="RGB")
    except imagecodecs.JpeglsError as error:
        raise Damaged("the JPEG-LS data is truncated or damaged") from error
    except imagecodecs.Jpeg8Error as error:
        raise Unusable(f"the JPEG data cannot be decoded: {error}") from error
    return colour.to_rgb(stored, space, stream.precision)


def write(file: BinaryIO, picture: Picture, note: Note) -> None:
    frame, *others = picture.frames
    is_plain = frame.pixels.shape[2:] in ((), (3,)) and frame.extra is None
    if others or frame.pixels.dtype != np.uint8 or not is_plain:
        raise Unusable("JPEG holds one 8-bit frame without alpha; use PNG or TIFF")
    if max(frame.pixels.shape) > _LARGEST_SIDE:
        raise Unusable(f"JPEG holds at most {_LARGEST_SIDE:,} pixels a side; use PNG or TIFF")
    dpi, encoded = per_unit(frame.spacing) if frame.spacing else (0, 0), io.BytesIO()
    Image.fromarray(frame.pixels).save(
        encoded, "JPEG", quality=97, subsampling=0, icc_profile=frame.icc, dpi=dpi
    )
    file.write(with_comment(encoded.getvalue(), note.text.encode()))


def _frame(view: JpegStream, first: JpegStream) -> Frame:
    """A later view that states no profile or EXIF of its own has the first one's."""
    icc = _profile(view) or _profile(first)
    if len(view.components) == 4:
        inks = JpegImagePlugin.JpegImageFile(io.BytesIO(view.checked()))
        frame = colour.from_pillow(inks)
    else:
        pixels = decode(view)
        frame = Frame(pixels, icc, bits=bits_in_use(pixels, view.precision))
    unit, x, y = struct.unpack_from(">2xBHH", view.application(0, b"JFIF\0").ljust(7, b"\0"))
    blocks = {
        key: view.application(1, label) or first.application(1, label)
        for key, label in (("exif", b"Exif\0\0"), ("xmp", _XMP))
    }
    spacing = spacing_of(x, y, RESOLUTION_UNITS.get(unit + 1))
    return exif.apply(replace(frame, spacing=spacing), blocks)


def _profile(stream: JpegStream) -> bytes | None:
    parts = sorted(segment.body for segment in stream.applications(2, _PROFILE))
    return b"".join(part[len(_PROFILE) + 2 :] for part in parts) or None


def _other_views(first: JpegStream, content: bytes) -> Iterator[JpegStream]:
    """Those of a multi-picture file (CIPA DC-007), without its previews and gain maps."""
    for segment in first.applications(2, b"MPF\0")[:1]:
        index = Image.Exif()
        try:
            index.load(segment.body[4:])
            entries = list(struct.iter_unpack(f"{index.endian}3L4x", index[_MP_ENTRIES]))
        except (SyntaxError, KeyError, TypeError, struct.error):
            return
        for attributes, _, offset in entries[1:]:
            kind, rest = attributes >> 16 & 0xFF, content[segment.start + 4 + offset :]
            is_there = rest.startswith(b"\xff\xd8")
            if kind == 2 and not is_there:
                raise Damaged("the JPEG file is truncated: one of its views is missing")
            if kind == 2 or (kind == 0 and is_there and _is_twin(JpegStream(rest), first)):
                yield JpegStream(rest)


def _is_twin(view: JpegStream, first: JpegStream) -> bool:
    """For a view of no stated kind."""
    is_gain_map = b"gainmap" in view.application(1, _XMP).lower().replace(b"-", b"")
    return (view.size, view.components) == (first.size, first.components) and not is_gain_map
