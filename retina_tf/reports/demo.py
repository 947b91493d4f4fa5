"""A labelled before-and-after picture, of scikit-image's CC0 fundus photograph or a user's."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from retina_tf.core.errors import InputError
from retina_tf.fusion.fields import blur
from retina_tf.images.files import read_picture, with_zero_as_black
from retina_tf.images.picture import Frame, Unusable
from retina_tf.reports.levels import Levels, field_of, green_of, spread
from retina_tf.reports.sheets import Pair, Window, enlarged, sheets_of, window_around

SHOWN = np.s_[1130:1530, 1130:1530]  # of the output: the capillaries around the fovea
SIDE = 400
GAP, CAPTION = 8, 36


def comparison(photo: Path | None = None) -> Image.Image:
    """The photograph just as it is, upscaled both ways. Raises InputError if it cannot be read."""
    if photo is None:
        from skimage import data

        frame = Frame(data.retina())
        return _drawn(Pair(frame, enlarged(frame, 2, "fundus"), 2), SHOWN)
    try:
        picture = read_picture(photo)
        frame = with_zero_as_black(max(picture.frames, key=lambda frame: frame.pixels.size))
        output = enlarged(frame, 2, "fundus" if picture.may_show_an_eye else "wls")
    except Unusable as error:
        raise InputError(f"{photo}: {error}") from error
    y, x = _most_detailed(frame)
    return _drawn(Pair(frame, output, 2), window_around(2 * y, 2 * x, SIDE, output.shape))


def _drawn(pair: Pair, window: Window) -> Image.Image:
    (sheet,) = sheets_of(pair, [window])
    stretched = f"green, {sheet.gain} times the contrast"
    panels = {
        "bicubic": sheet.bicubic,
        "retina-tf": sheet.ours,
        f"bicubic: {stretched}": sheet.bicubic_stretched,
        f"retina-tf: {stretched}": sheet.ours_stretched,
    }
    zoom = SIDE // max(sheet.ours.shape[:2])  # a tiny picture's pixels are repeated
    return side_by_side(
        {label: image.repeat(zoom, 0).repeat(zoom, 1) for label, image in panels.items()}, SIDE
    )


def _most_detailed(frame: Frame) -> tuple[int, int]:
    """The centre of the window with the most fine vessels, clear of the rim and the bright disc."""
    levels = Levels.of(frame)
    green = levels(green_of(frame.pixels))
    field = spread(field_of(frame.pixels, levels), green.shape)
    unit, box = max(min(green.shape) / 1000, 1), (SIDE // 2 + 16,) * 2
    detail = np.abs(blur(green, 1.5 * unit) - blur(green, 3 * unit)).clip(max=1)
    is_glare = green > np.percentile(green[::4, ::4], 98)
    merit = np.where((field > 0) & ~is_glare, detail, np.float32(-5))
    return divmod(int(cv2.blur(merit, box).argmax()), green.shape[1])


def side_by_side(panels: dict[str, np.ndarray], least_width: int = 0) -> Image.Image:
    """8-bit images of one size in a row, each under its label."""
    height, width = next(iter(panels.values())).shape[:2]
    width = max(width, least_width)
    picture = Image.new("RGB", (len(panels) * (width + GAP) - GAP, height + CAPTION), "white")
    for number, (label, image) in enumerate(panels.items()):
        left = number * (width + GAP)
        picture.paste(Image.fromarray(image), (left, CAPTION))
        ImageDraw.Draw(picture).text((left + 4, 6), label, "black", ImageFont.load_default(20))
    return picture
