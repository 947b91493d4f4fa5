"""Average the captures on the reference's grid, and enlarge the average."""

import numpy as np

from retina_tf.core import pixels
from retina_tf.core.resampling import compose
from retina_tf.core.threads import raise_if_stopped
from retina_tf.fusion import fields
from retina_tf.fusion.capture import Capture, luma_of
from retina_tf.fusion.fields import blur
from retina_tf.fusion.view import View
from retina_tf.upscaling.methods import Method

GRAIN = 0.8  # pixels: what is finer than this Gaussian, the network may take for noise


def merge(
    reference: Capture, views: list[View], shares: list[np.ndarray], method: Method
) -> np.ndarray:
    """`shares` starts with the reference's. Where that is 1, the result is the method's own."""
    own = reference.levels()
    change = np.zeros_like(own)
    for view, share in zip(views, shares[1:], strict=True):
        raise_if_stopped()
        levels = view.levels()
        levels -= own
        levels *= fields.enlarged(share, own.shape)[..., None]
        change += levels
    mean = reference.image.copy()
    add(mean, change, reference)
    result = method(mean, reference.bits)
    # A denoiser fades faint marks. Those of an average are measured, so they get their depth back.
    colour = np.atleast_3d(result)[..., : own.shape[2]]
    shown = compose(colour, own.shape, dtype=np.float32, clip=False)
    lost = blur(luma_of(own + change - shown * reference.to_levels), GRAIN)
    add(result, (lost * support(shares[0], own.shape))[..., None], reference)
    return result


def support(references_share: np.ndarray, shape: fields.Shape) -> np.ndarray:
    """From 0 where the reference is alone, to 1 where the others weigh as much as it does."""
    return fields.enlarged(np.minimum(2 - 2 * references_share, 1), shape)


def add(image: np.ndarray, levels: np.ndarray, reference: Capture) -> None:
    """Resample `levels` to an image of the reference's kind, and add them to its grey or colour."""
    colour = np.atleast_3d(image)[..., : reference.colour.shape[2]]
    if levels.shape[:2] != colour.shape[:2]:
        levels = compose(levels, colour.shape, clip=False)
    white = pixels.white(image.dtype)
    for top in range(0, len(colour), 32):
        strip = colour[top : top + 32]
        total = strip + levels[top : top + 32] / reference.to_levels
        # Samples above a dim image's own white are a label's, and stay.
        np.minimum(total, np.maximum(strip, np.float32(255 / reference.to_levels)), out=total)
        strip[...] = pixels.from_float(total / white, image.dtype)
