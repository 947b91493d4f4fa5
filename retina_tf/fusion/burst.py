"""`fuse`: choose, align, weigh and merge the frames of one eye."""

import numbers
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.core.limit import at_most
from retina_tf.core.threads import raise_if_stopped
from retina_tf.fusion import MOST_FRAMES, REFERENCES, SURPLUS, choose, register, weigh
from retina_tf.fusion.capture import Capture
from retina_tf.fusion.merge import merge
from retina_tf.fusion.resolve import resolve
from retina_tf.fusion.view import Guide, View
from retina_tf.upscaling.checks import check_bits, check_number, checked_image
from retina_tf.upscaling.methods import Method, get_method

DARK = 0.55  # of the reference's brightness, or of the eye's usual frame if that is darker
BLURRED = 0.85  # of the reference's sharpness
FAINT = 0.4  # of its contrast


@dataclass(frozen=True)
class Use:
    """What became of one frame.

    Attributes:
        share: Of the result, over the reference's field. All frames' add up to 1.
        reason: Why it was left out, or None.
    """

    share: float
    reason: str | None = None


@dataclass(frozen=True)
class Fusion:
    """What `fuse` made.

    Attributes:
        image: In the reference's sample type and channels.
        reference: The index of the frame whose grid, brightness and colour the image has.
        frames: One for each frame, in order.
    """

    image: np.ndarray
    reference: int
    frames: list[Use]


def fuse(
    frames: Iterable[np.ndarray],
    scale: float | None = None,
    model: Any = "fundus",
    *,
    reference: str = "best",
    denoise: float = 1.0,
    bits: int | None = None,
    most_frames: int = MOST_FRAMES,
    threads: int | None = None,
    device: str = "cpu",
) -> Fusion:
    """Merge several captures of one eye into one enlarged picture.

    Args:
        frames: Images as `upscale` takes them. They are read once, so a generator of any length
            will do. One that does not match the reference is left out.
        scale: As in `upscale`.
        model: As in `upscale`.
        reference: "best" or "first": the frame whose grid, brightness and colour the result has.
        denoise: As in `upscale`.
        bits: As in `upscale`.
        most_frames: How many of the best frames are merged, up to 256.
        threads: As in `upscale`.
        device: As in `upscale`.

    Returns:
        The picture, and what became of each frame.

    Raises:
        InputError: If there are no frames, or an argument cannot be used.
    """
    method = get_method(model, scale, denoise, device)
    check_choices(reference, most_frames)
    check_bits(bits)
    with at_most(threads):
        return fuse_captures(_captures(frames, bits), method, reference, most_frames)[0]


def check_choices(reference: str, most_frames: int) -> None:
    if not isinstance(reference, str) or reference not in REFERENCES:
        raise InputError(f"reference {reference!r}: not one of {', '.join(REFERENCES)}")
    check_number("most_frames", most_frames, 1, 256, numbers.Integral)


def _captures(frames: Any, bits: int | None) -> Iterator[Capture]:
    if isinstance(frames, str | bytes | os.PathLike) or not isinstance(frames, Iterable):
        kind = type(frames).__name__
        raise InputError(f"frames: must be arrays, not {kind}; for files, use batch.fuse_files")
    if isinstance(frames, np.ndarray) and (
        frames.ndim < 3 or (frames.ndim == 3 and frames.shape[2] <= 4)
    ):
        raise InputError(f"frames: an array of shape {frames.shape} is not a stack of images")
    for number, frame in enumerate(frames):
        try:
            image = checked_image(frame)
        except InputError as error:
            raise InputError(f"frames[{number}]: {error}") from error
        yield Capture(image.copy(), bits)  # a camera's generator may fill the same array again


def fuse_captures(
    captures: Iterable[Capture], method: Method, reference: str, most_frames: int
) -> tuple[Fusion, Capture]:
    """Also gives the reference."""
    kept, reasons = choose.shortlist(captures, most_frames, keep_first=reference == "first")
    if not kept:
        raise InputError("frames: none were given")
    group = choose.group_of(0, kept) if reference == "first" else choose.largest_group(kept)
    usual = float(np.median([kept[n].brightness for n in (group.reference, *group.maps)]))
    base, views = kept.pop(group.reference), dict[int, View]()
    guide = Guide(base) if group.maps else None
    for number in choose.by_quality(kept):
        raise_if_stopped()
        capture, places = kept.pop(number), group.maps.get(number)
        if capture.brightness <= DARK * min(base.brightness, usual):
            reasons[number] = "too dark, or a blink"
        elif guide is None or places is None:
            reasons[number] = "does not match the reference: another eye, a blink or a blur"
        elif capture.colour.shape[2] != base.colour.shape[2]:
            reasons[number] = "it and the reference are not both grey or both in colour"
        elif len(views) + 1 == most_frames:
            reasons[number] = SURPLUS
        else:
            view = View(guide, capture, register.polished(base, capture, places))
            capture.forget_patterns()
            reasons[number] = _fault_of(view)
            if not reasons[number]:
                views[number] = view
    if guide and views:
        image, parts = _fused(guide, list(views.values()), method)
    else:
        image, parts = method(base.image, base.bits), [1.0]
    shares = dict(zip([group.reference, *views], parts, strict=True))
    uses = [Use(shares.get(number, 0.0), reason) for number, reason in enumerate(reasons)]
    return Fusion(image, group.reference, uses), base


def _fault_of(view: View) -> str | None:
    if view.typical(view.sharpness) < BLURRED:
        return "blurred"
    return "too faint" if view.typical(view.contrast) < FAINT else None


def _fused(guide: Guide, views: list[View], method: Method) -> tuple[np.ndarray, list[float]]:
    shares = weigh.shares(guide, views)
    image = merge(guide.reference, views, shares, method)
    if method.scale > 1:
        resolve(image, guide, views, shares)
    return image, [float(np.average(share, weights=guide.lit)) for share in shares]
