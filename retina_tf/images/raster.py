"""Read BMP, GIF, PPM and WebP, and any animation, with Pillow."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from retina_tf.images import colour, exif
from retina_tf.images.picture import (
    MM_PER_INCH,
    Admit,
    Frame,
    Picture,
    Unusable,
    bits_in_use,
    spacing_of,
    truncated,
)

_PPM_HEADER = re.compile(rb"P[2356](?:(?:\s|#[^\r\n]*+)++(\d+)){3}\s")  # the last is white's value


def read(path: Path, format: str, admit: Admit) -> Picture:
    content = path.read_bytes()
    try:
        image = opened(content, format)
        admit(image.width * image.height * getattr(image, "n_frames", 1))
        header = _PPM_HEADER.match(content)
        frames = [_deep_ppm(content, header)] if header and int(header[1]) > 255 else []
        frames = frames or frames_of(image)
    except (Unusable, MemoryError):
        raise
    except Exception as error:
        if _ends_early(content, format) or re.search("(?i)truncated|not enough|EOF", str(error)):
            raise truncated(format) from error
        raise
    x, y = image.info.get("dpi", (0, 0))
    spacing = spacing_of(x, y, MM_PER_INCH)
    frames = [exif.apply(replace(frame, spacing=spacing), image.info) for frame in frames]
    plays = image.info.get("loop", 1)
    if format == "gif" and image.info.get("loop"):  # it counts the repeats
        plays += 1
    return Picture(format, frames, plays=plays)


def opened(content: bytes, format: str) -> Image.Image:
    """Image.open would refuse a large image in its own words, before `admit` is asked."""
    Image.preinit() if format in ("png", "bmp", "gif", "ppm") else Image.init()
    return Image.OPEN[format.upper()][0](io.BytesIO(content), "")


def frames_of(image: Image.Image) -> list[Frame]:
    frames = [
        replace(colour.from_pillow(page), duration=page.info.get("duration"))
        for page in ImageSequence.Iterator(image)
    ]
    if len({frame.pixels.shape for frame in frames}) == 1:
        return frames
    with_alpha = (np.asarray(Image.fromarray(frame.pixels).convert("RGBA")) for frame in frames)
    return [replace(frame, pixels=next(with_alpha)) for frame in frames]


def _deep_ppm(content: bytes, header: re.Match[bytes]) -> Frame:
    """Pillow would cut it to 8 bits, or stretch it to 16."""
    import cv2

    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise truncated("ppm")
    pixels = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return Frame(pixels, bits=bits_in_use(pixels, int(header[1]).bit_length()))


def _ends_early(content: bytes, format: str) -> bool:
    if format == "gif":
        return not content.rstrip(b"\0").endswith(b"\0;")
    stated = {"webp": int.from_bytes(content[4:8], "little") + 8}
    return len(content) < stated.get(format, 0)
