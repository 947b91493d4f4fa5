"""Read and write TIFF, page by page."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from retina_tf.core import pixels as samples
from retina_tf.images.picture import (
    MM_PER_INCH,
    RESOLUTION_UNITS,
    Admit,
    Frame,
    Picture,
    Unusable,
    per_unit,
    spacing_of,
    upright,
)
from retina_tf.images.raster import from_pillow

_IMAGEJ_UNITS = {"micron": 1e-3, "um": 1e-3, "\\u00B5m": 1e-3, "nm": 1e-6, "mm": 1.0}


def read(path: Path, format: str, admit: Admit) -> Picture:
    with tifffile.TiffFile(path) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        # tifffile only logs a link to a page beyond the end, and gives the pages before it.
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        link = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
        ends = [
            sum(part) for p in pages for part in zip(p.dataoffsets, p.databytecounts, strict=True)
        ]
        if link[0] or max(ends) > tiff.filehandle.size:
            raise EOFError
        pages = [page for page in pages if not page.is_reduced] or pages
        admit(sum(page.imagewidth * page.imagelength * page.imagedepth for page in pages))
        imagej = tiff.imagej_metadata or {}
        if imagej.get("images", 1) > len(pages):
            raise Unusable("an ImageJ stack without a page for each image is not supported")
        return Picture(
            format, [_frame(page, _IMAGEJ_UNITS.get(imagej.get("unit", ""))) for page in pages]
        )


def _frame(page: tifffile.TiffPage, unit_mm: float | None) -> Frame:
    if page.axes not in ("YX", "YXS", "SYX") or page.samplesperpixel > 4:
        raise Unusable(f"a TIFF page of shape {page.shape} is not supported")
    pixels, icc = page.asarray(), page.iccprofile
    if page.axes == "SYX":
        pixels = np.moveaxis(pixels, 0, -1)
    top = 2**page.bitspersample - 1 if pixels.dtype.kind in "ub" else None
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and pixels.ndim == 2:
        colours = page.colormap.T
        pixels = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[pixels]
    elif page.photometric == PHOTOMETRIC.SEPARATED and top == 255 and pixels.shape[2:] == (4,):
        inks = Image.frombytes("CMYK", pixels.shape[1::-1], pixels.tobytes())
        inks.info["icc_profile"] = icc
        pixels, icc = from_pillow(inks).pixels, None
    elif page.photometric == PHOTOMETRIC.SEPARATED and top and pixels.shape[2:] == (4,):
        paper = 1 - pixels / np.float32(top)
        pixels, icc = samples.from_float(paper[..., :3] * paper[..., 3:], pixels.dtype), None
    elif page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG:
        pixels = from_pillow(Image.frombytes("YCbCr", pixels.shape[1::-1], pixels.tobytes())).pixels
    elif page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK):
        if top and top < 255:
            pixels, top = pixels * np.uint8(255 // top), 255
        if top and page.photometric == PHOTOMETRIC.MINISWHITE:
            grey = np.atleast_3d(pixels)[..., 0]
            np.subtract(top, grey, out=grey)
    elif page.photometric not in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        raise Unusable(f"TIFF colour space {PHOTOMETRIC(page.photometric).name} is not supported")
    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        colour, alpha = np.split(samples.to_float(pixels), [-1], axis=2)
        pixels[..., :-1] = samples.from_float(colour / np.maximum(alpha, 1e-6), pixels.dtype)
    x, y = (page.tags.valueof(tag, (0, 1)) for tag in ("XResolution", "YResolution"))
    unit_mm = RESOLUTION_UNITS.get(page.resolutionunit, unit_mm)
    spacing = spacing_of(x[0] / (x[1] or 1), y[0] / (y[1] or 1), unit_mm)
    return upright(Frame(pixels, icc, spacing), page.tags.valueof("Orientation"))


def write(file: BinaryIO, picture: Picture, note: str) -> None:
    is_big = sum(frame.pixels.nbytes for frame in picture.frames) > 2**31
    with tifffile.TiffWriter(file, bigtiff=is_big) as tiff:
        for frame in picture.frames:
            channels = np.atleast_3d(frame.pixels).shape[2]
            tiff.write(
                frame.pixels,
                photometric="rgb" if channels >= 3 else "minisblack",
                planarconfig="contig" if channels > 1 else None,
                extrasamples=["unassalpha"] if channels in (2, 4) else None,
                compression="zlib",
                compressionargs={"level": 1},
                predictor=frame.pixels.dtype.kind in "ui" and frame.pixels.itemsize <= 4,
                resolution=frame.spacing and per_unit(frame.spacing, MM_PER_INCH),
                resolutionunit="inch" if frame.spacing else "none",
                iccprofile=frame.icc,
                description=note,
                software="retina-tf",
                metadata=None,
                buffersize=2**24,
            )
