"""Read and write TIFF, page by page."""

import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from retina_tf.core import pixels as samples
from retina_tf.images import colour, tiff_stacks
from retina_tf.images.jpeg_stream import JpegStream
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
    truncated,
    upright,
)

_COLOUR_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_COLORIMETRY = (301, 318, 319)  # TransferFunction, WhitePoint and PrimaryChromaticities
_MAX_SAMPLE_VALUE = 281


@dataclass(frozen=True)
class _Header:
    stack: tiff_stacks.Stack | None
    colorimetry: list[list[Any]]  # each page's tags, as tifffile takes them


def read(path: Path, format: str, admit: Admit) -> Picture:
    try:
        tiff = tifffile.TiffFile(path)
    except (tifffile.TiffFileError, struct.error) as error:
        raise Damaged("the TIFF file is truncated, or its directory is damaged") from error
    with tiff:
        pages = _whole_pages(tiff)
        if not tiff.is_ome:  # which counts its pages
            pages = [page for page in pages if not page.is_reduced] or pages
        admit(sum(_area(page) * -(-page.samplesperpixel // 4) for page in pages))
        frames, stack = list(map(_frame, pages)), tiff_stacks.read(tiff, pages)
        if stack:  # the programs that write these know no orientation
            frames = stack.calibrated(frames)
        else:
            turns = (page.tags.valueof("Orientation") for page in pages)
            frames = list(map(upright, frames, turns))
        return Picture(format, frames, _Header(stack, list(map(_colorimetry, pages))))


def is_series(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return sum(not page.aspage().is_reduced for page in tiff.pages) > 1


def fits_png(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return tiff.pages.first.dtype in (bool, np.uint8, np.uint16)


def _whole_pages(tiff: tifffile.TiffFile) -> list[TiffPage]:
    """A page may be only a thumbnail of its sub-page, or have a pyramid of them."""
    tiff.pages.useframes = False
    try:
        families = [[p.aspage(), *(sub.aspage() for sub in p.pages or ())] for p in tiff.pages]
        # tifffile only logs a link to a page beyond the end, and gives the pages before it.
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        (link,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
        ends = [max(np.add(p.dataoffsets, p.databytecounts)) for f in families for p in f]
    except (ValueError, IndexError, struct.error) as error:
        raise truncated("tiff") from error
    lacks_sub_pages = any(len(family) <= len(family[0].subifds or ()) for family in families)
    if link or not ends or max(ends) > tiff.filehandle.size or lacks_sub_pages:
        raise truncated("tiff")
    return [page for f in families for page in f if _area(page) == max(map(_area, f))]


def _colorimetry(page: TiffPage) -> list[Any]:
    tags = (page.tags[code] for code in _COLORIMETRY if code in page.tags)
    return [(tag.code, tag.dtype, tag.count, np.ravel(tag.value).tolist()) for tag in tags]


def _area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength * page.imagedepth


def _frame(page: TiffPage) -> Frame:
    count = _COLOUR_CHANNELS.get(page.photometric)  # type: ignore[call-overload]
    if count is None or page.samplesperpixel < count:
        name = getattr(page.photometric, "name", page.photometric)
        raise Unusable(f"TIFF colour space {name} of {page.samplesperpixel} samples is unsupported")
    if page.axes not in ("YX", "YXS", "SYX"):
        raise Unusable(f"a TIFF page of shape {page.shape} is not supported")
    planes = _planes(page)
    depth = page.bitspersample if isinstance(page.bitspersample, int) else 8
    if depth < 8 and page.photometric != PHOTOMETRIC.PALETTE:
        planes, depth = np.rint(planes * np.float32(255 / (2**depth - 1))).astype(np.uint8), 8
    shown, others = planes[..., :count], planes[..., count:]
    kinds = [*page.extrasamples, *[EXTRASAMPLE.UNSPECIFIED] * others.shape[2]][: others.shape[2]]
    alphas = [n for n, kind in enumerate(kinds) if kind in _ALPHAS][:1]
    alpha, extra = others[..., alphas], np.delete(others, alphas, axis=2)
    if alphas and kinds[alphas[0]] == EXTRASAMPLE.ASSOCALPHA:
        top = samples.white(planes.dtype) if planes.dtype.kind == "f" else 2**depth - 1
        straight = (
            np.divide(shown, np.maximum(alpha, top * 1e-6), dtype=np.float32).clip(0, 1) * top
        )
        shown = (straight if planes.dtype.kind == "f" else np.rint(straight)).astype(planes.dtype)
    frame = _in_grey_or_rgb(shown, page, depth)
    pixels = frame.pixels
    if alphas:
        is_cut = pixels.dtype != alpha.dtype  # by a palette
        pixels = np.dstack([pixels, (alpha >> 8).astype(np.uint8) if is_cut else alpha])
    highest = int(np.max(page.tags.valueof(_MAX_SAMPLE_VALUE, 0)))
    bits = bits_in_use(planes, highest.bit_length()) or bits_in_use(planes, depth)
    return replace(
        frame,
        pixels=pixels[..., 0] if pixels.shape[2] == 1 else pixels,
        extra=extra if extra.size else None,
        bits=bits_in_use(pixels, bits),
        spacing=spacing_of(
            *tiff_stacks.resolution(page), RESOLUTION_UNITS.get(page.resolutionunit)
        ),
    )


def _planes(page: TiffPage) -> np.ndarray:
    """HxWxC, as stored."""
    if page.compression == COMPRESSION.JPEG:
        tables = page.jpegtables or b"\xff\xd8\xff\xd9"
        for part, _ in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
            if isinstance(part, bytes):
                JpegStream(tables[:-2] + part[2:]).checked()
    try:
        pixels = page.asarray()
    except (RuntimeError, ValueError) as error:
        if page.compression == COMPRESSION.OJPEG:
            raise Unusable("this kind of old-style JPEG in TIFF is not supported") from error
        if isinstance(error, NotImplementedError) or type(error) is ValueError:
            raise
        raise Damaged(f"the TIFF file is damaged: {error}") from error
    return np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else np.atleast_3d(pixels)


def _in_grey_or_rgb(stored: np.ndarray, page: TiffPage, depth: int) -> Frame:
    icc, top = page.iccprofile, 2**depth - 1
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    match page.photometric:
        case PHOTOMETRIC.PALETTE if page.colormap is not None:
            return Frame(colour.look_up(stored[..., 0], page.colormap.T), icc)
        case PHOTOMETRIC.SEPARATED if stored.dtype == np.uint8:
            inks = Image.frombytes("CMYK", stored.shape[1::-1], stored.tobytes())
            inks.info["icc_profile"] = icc
            return colour.from_pillow(inks)
        case PHOTOMETRIC.SEPARATED:
            paper = 1 - stored / np.float32(1 if stored.dtype.kind == "f" else top)
            return Frame(samples.from_float(paper[..., :3] * paper[..., 3:], stored.dtype))
        case PHOTOMETRIC.YCBCR if not is_jpeg or page.axes == "SYX":  # else the decoder converted
            is_limited = page.tags.valueof("ReferenceBlackWhite", [0])[0] > 0
            if depth == 8 and not is_limited:
                image = Image.frombytes("YCbCr", stored.shape[1::-1], stored.tobytes())
                return Frame(colour.from_pillow(image).pixels, icc)
            return Frame(
                colour.to_rgb(stored, "limited ycbcr" if is_limited else "ycbcr", depth), icc
            )
        case PHOTOMETRIC.MINISWHITE if stored.dtype.kind == "u":
            return Frame(top - stored, icc)
    # Signed and float values are measurements, so they stay as they are.
    return Frame(stored, icc, is_inverted=page.photometric == PHOTOMETRIC.MINISWHITE)


def write(file: BinaryIO, picture: Picture, note: Note) -> None:
    header = picture.header or _Header(None, [])
    if picture.sources:  # one picture, and no longer a stack
        header = replace(header, stack=None)
    planes = [
        f.pixels if f.extra is None else np.dstack([f.pixels, f.extra]) for f in picture.frames
    ]
    stack, is_big = header.stack, sum(page.nbytes for page in planes) > 2**31
    description = stack.description(picture.frames, note.text) if stack else note.text
    with tifffile.TiffWriter(file, bigtiff=is_big, byteorder="<") as tiff:
        for number, (frame, pixels) in enumerate(zip(picture.frames, planes, strict=True)):
            shown, count = np.atleast_3d(frame.pixels).shape[2], np.atleast_3d(pixels).shape[2]
            extras = ["unassalpha"] * (shown in (2, 4)) + ["unspecified"] * (count - shown)
            grey = "miniswhite" if frame.is_inverted else "minisblack"
            tags = [*header.colorimetry[number]] if header.colorimetry else []
            if frame.bits and pixels.dtype == np.uint16:
                tags.append((_MAX_SAMPLE_VALUE, "H", count, [frame.limits[1]] * count))
            options: dict[str, Any] = {
                "resolution": frame.spacing and per_unit(frame.spacing),
                "resolutionunit": "inch" if frame.spacing else "none",
            }
            if stack:
                options |= stack.resolution(frame)
                tags += stack.tags if number == 0 else ()
            tiff.write(
                pixels,
                photometric="rgb" if shown >= 3 else grey,
                planarconfig="contig" if count > 1 else None,
                extrasamples=extras or None,
                compression="zlib",
                compressionargs={"level": 1},
                predictor=pixels.dtype.kind in "ui" and pixels.itemsize <= 4,
                iccprofile=frame.icc,
                description=description.encode() if number == 0 else None,
                software="retina-tf",
                metadata=None,
                extratags=tags,
                buffersize=2**24,
                **options,
            )
