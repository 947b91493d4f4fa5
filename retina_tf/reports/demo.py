"""A labelled before-and-after picture, from scikit-image's CC0 fundus photograph."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from retina_tf.core.pixels import from_float
from retina_tf.evaluation.conditions import noisy
from retina_tf.evaluation.fidelity import psnr
from retina_tf.upscaling.methods import upscale

SHOWN = np.s_[500:740, 330:570]  # beside the optic disc
ZOOM, GAP, CAPTION = 2, 8, 36


def comparison() -> Image.Image:
    """The photograph is halved and given noise of 3 grey levels, then upscaled both ways."""
    reference = data.retina()[:1410, :1410].astype(np.float32)
    low = from_float(noisy(reference, 2, np.random.default_rng(0)) / 255, np.uint8)
    panels = {"input: half size, with noise": low.repeat(2, axis=0).repeat(2, axis=1)}
    for label, model in (("bicubic", "bicubic"), ("retina-tf", "fundus")):
        output = upscale(low, 2, model)
        panels[f"{label}: {psnr(reference[SHOWN], output[SHOWN]):.1f} dB"] = output
    shown = {label: image[SHOWN] for label, image in panels.items()}
    return side_by_side({label: x.repeat(ZOOM, 0).repeat(ZOOM, 1) for label, x in shown.items()})


def side_by_side(panels: dict[str, np.ndarray]) -> Image.Image:
    """8-bit images of one size in a row, each under its label."""
    height, width = next(iter(panels.values())).shape[:2]
    picture = Image.new("RGB", (len(panels) * (width + GAP) - GAP, height + CAPTION), "white")
    for number, (label, image) in enumerate(panels.items()):
        left = number * (width + GAP)
        picture.paste(Image.fromarray(image), (left, CAPTION))
        ImageDraw.Draw(picture).text((left + 4, 6), label, "black", ImageFont.load_default(20))
    return picture
