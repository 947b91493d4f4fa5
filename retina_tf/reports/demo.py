"""A labelled before-and-after picture, from scikit-image's CC0 fundus photograph."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from retina_tf.core.pixels import from_float
from retina_tf.fusion.align import blur
from retina_tf.upscaling.methods import upscale

SHOWN = np.s_[1130:1530, 1130:1530]  # of the output: the capillaries around the fovea
STRETCH = 10  # times the contrast
GAP, CAPTION = 8, 36


def comparison() -> Image.Image:
    """The photograph just as it is, upscaled both ways."""
    models = {"bicubic": "bicubic", "retina-tf": "fundus"}
    panels = {label: upscale(data.retina(), 2, model)[SHOWN] for label, model in models.items()}
    for label in models:
        green = panels[label][..., 1].astype(np.float32)
        stretched = from_float(0.5 + STRETCH * (green - blur(green, 20)) / 255, np.uint8)
        panels[f"{label}: green, {STRETCH} times the contrast"] = stretched
    return side_by_side(panels)


def side_by_side(panels: dict[str, np.ndarray]) -> Image.Image:
    """8-bit images of one size in a row, each under its label."""
    height, width = next(iter(panels.values())).shape[:2]
    picture = Image.new("RGB", (len(panels) * (width + GAP) - GAP, height + CAPTION), "white")
    for number, (label, image) in enumerate(panels.items()):
        left = number * (width + GAP)
        picture.paste(Image.fromarray(image), (left, CAPTION))
        ImageDraw.Draw(picture).text((left + 4, 6), label, "black", ImageFont.load_default(20))
    return picture
