"""Read PNG, JPEG, BMP, GIF, PPM, WebP and JPEG 2000; write PNG and JPEG."""

import io
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageSequence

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

_PNG_HEADER_BYTES = 33
_PNG_DEPTH_AT = 24


def read(path: Path, format: str, admit: Admit) -> Picture:
    # Image.open would refuse a large image in its own words, before `admit` is asked.
    Image.preinit() if format in ("png", "jpeg", "bmp", "gif", "ppm") else Image.init()
    opener = Image.OPEN[format.upper()][0]
    with path.open("rb") as file, opener(file, "") as image:
        # A camera's JPEG may append a preview, which is not a frame.
        count = 1 if format == "jpeg" else getattr(image, "n_frames", 1)
        admit(image.width * image.height * count)
        if deep := _decode_deep(path, format, image):
            frames = [Frame(pixels, image.info.get("icc_profile")) for pixels in deep]
        else:
            frames = [from_pillow(ImageSequence.Iterator(image)[n]) for n in range(count)]
        if len({frame.pixels.shape for frame in frames}) > 1:  # only some are transparent
            frames = [Frame(np.asarray(Image.fromarray(f.pixels).convert("RGBA"))) for f in frames]
        exif = image.getexif()
        spacing, orientation = _spacing(image, exif), exif.get(ExifTags.Base.Orientation)
        frames = [upright(Frame(f.pixels, f.icc, spacing), orientation) for f in frames]
        return Picture(format, frames, delay=int(image.info.get("duration") or 0) or None)


def from_pillow(image: Image.Image) -> Frame:
    """Grey or RGB, with alpha if anything is transparent."""
    icc = image.info.get("icc_profile")
    if image.mode == "CMYK":
        if icc:
            from PIL import ImageCms

            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(icc), srgb, outputMode="RGB") or image
            )
        icc = None  # it described the inks
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return Frame(np.asarray(image if image.mode == mode else image.convert(mode)), icc)


def _decode_deep(path: Path, format: str, image: Image.Image) -> list[np.ndarray]:
    """The frames of a file with over 8 bits a sample, which Pillow would cut to 8; else none."""
    if format not in ("png", "jpeg2000", "ppm"):
        return []
    content = path.read_bytes()
    if format == "png":
        if content[_PNG_DEPTH_AT] < 16:
            return []
        if getattr(image, "is_animated", False):
            return list(imagecodecs.apng_decode(content))
        return [imagecodecs.png_decode(content)]
    if format == "jpeg2000":
        return [imagecodecs.jpeg2k_decode(content)]
    import cv2

    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise EOFError
    return [] if pixels.dtype == np.uint8 else [pixels[..., ::-1] if pixels.ndim == 3 else pixels]


def _spacing(image: Image.Image, exif: Image.Exif) -> tuple[float, float] | None:
    # For a JPEG that states none, Pillow makes up 72 dpi.
    if "dpi" in image.info and image.info.get("jfif_unit", image.format not in ("JPEG", "MPO")):
        return spacing_of(*map(float, image.info["dpi"]), MM_PER_INCH)  # type: ignore[call-arg]
    x, y = (
        float(exif.get(tag, 0)) for tag in (ExifTags.Base.XResolution, ExifTags.Base.YResolution)
    )
    return spacing_of(x, y, RESOLUTION_UNITS.get(exif.get(ExifTags.Base.ResolutionUnit, 2)))


def write_png(file: BinaryIO, picture: Picture, note: str) -> None:
    first = picture.frames[0]
    if first.pixels.dtype not in (np.uint8, np.uint16):
        raise Unusable(f"PNG cannot hold {first.pixels.dtype} samples; use TIFF")
    if len({(frame.pixels.shape, frame.pixels.dtype) for frame in picture.frames}) > 1:
        raise Unusable("PNG cannot hold pages of different sizes or types; use TIFF")
    fast = {
        "level": 1,
        "strategy": imagecodecs.PNG.STRATEGY.RLE,
        "filter": imagecodecs.PNG.FILTER.SUB,
    }
    if len(picture.frames) == 1:
        encoded = imagecodecs.png_encode(first.pixels, **fast)
    else:
        stack = np.stack([np.atleast_3d(frame.pixels) for frame in picture.frames])
        encoded = imagecodecs.apng_encode(stack, delay=picture.delay, **fast)
    chunks = {b"tEXt": b"Description\0" + note.encode()}
    if first.icc:
        chunks[b"iCCP"] = b"ICC profile\0\0" + zlib.compress(first.icc)
    if first.spacing:
        chunks[b"pHYs"] = struct.pack(">IIB", *map(round, per_unit(first.spacing, 1000)), 1)
    file.write(encoded[:_PNG_HEADER_BYTES])
    for kind, body in chunks.items():
        file.write(len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4))
    file.write(memoryview(encoded)[_PNG_HEADER_BYTES:])


def write_jpeg(file: BinaryIO, picture: Picture, note: str) -> None:
    frame, *others = picture.frames
    if others or frame.pixels.dtype != np.uint8 or frame.pixels.shape[2:] not in ((), (3,)):
        raise Unusable("JPEG holds one 8-bit frame without alpha; use PNG or TIFF")
    dpi = per_unit(frame.spacing, MM_PER_INCH) if frame.spacing else (0, 0)
    Image.fromarray(frame.pixels).save(
        file, "JPEG", quality=97, subsampling=0, icc_profile=frame.icc, dpi=dpi, comment=note
    )
