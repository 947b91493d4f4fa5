"""Each capture's share of each place, by sharpness, light, noise and agreement."""

import cv2
import numpy as np

from retina_tf.fusion import fields
from retina_tf.fusion.fields import blur
from retina_tf.fusion.view import Guide, View

TOLERANCE = 4.0  # times the usual difference between two captures
SLACK = 0.3  # of the local detail, which focus and misalignment can change
OTHER_ERRORS = 0.5  # levels that no capture is free of, however quiet it is
FAINT = 0.75  # of the reference's contrast: below it, matching the two raises the noise much


def shares(guide: Guide, views: list[View]) -> list[np.ndarray]:
    """At the guide's size, the reference's first. They add up to 1."""
    tolerance = _tolerance(guide, views)
    verdict = _verdict(views, tolerance)
    weights = [_agreement(verdict, tolerance, guide.unit) + 1e-6]
    for view in views:
        merit = _merit(guide, view)
        agreement = _agreement(view.departure - verdict, tolerance, guide.unit)
        weights.append(fields.enlarged(merit, guide.shape) * view.cover * agreement)
    total = sum(weights)
    return [np.divide(weight, total, out=weight) for weight in weights]


def _merit(guide: Guide, view: View) -> np.ndarray:
    """In each cell, beside the reference's 1."""
    noise = view.noise / view.typical(view.contrast)  # once its contrast is the reference's
    quietness = (guide.noise**2 + OTHER_ERRORS**2) / (noise**2 + OTHER_ERRORS**2)
    light = np.minimum(view.contrast / FAINT, 1)
    return np.minimum(quietness * (view.sharpness * light) ** 2, 4)


def _tolerance(guide: Guide, views: list[View]) -> np.ndarray:
    """The squared difference at which two captures disagree."""
    sizes = [np.abs(view.departure[::3, ::3][view.cover[::3, ::3] > 0]) for view in views]
    usual = 1.48 * float(np.median([np.median(size) if size.size else 0 for size in sizes]))
    # Of what the captures share: a speck in the reference must not excuse itself.
    mean = sum(view.departure for view in views) / len(views)
    details = (
        fields.band(luma, 0.7 * guide.unit, 3 * guide.unit)
        for luma in (guide.luma, guide.luma + mean)
    )
    detail = np.minimum(*(blur(detail**2, 1.5 * guide.unit) for detail in details))
    return (TOLERANCE * max(usual, 0.1)) ** 2 + SLACK**2 * detail


def _verdict(views: list[View], tolerance: np.ndarray) -> np.ndarray:
    """How far the truth departs from the reference: the median, if two other captures back it.

    The reference breaks a tie.
    """
    verdict = np.zeros_like(tolerance)
    for top in range(0, len(verdict), 64):
        rows = np.s_[top : top + 64]
        votes = np.dstack(
            [
                verdict[rows],
                *(np.where(v.cover[rows] > 0.5, v.departure[rows], np.nan) for v in views),
            ]
        )
        count = np.isfinite(votes).sum(axis=2, keepdims=True)
        in_order = np.sort(votes)  # with NaN last
        low, high = (np.take_along_axis(in_order, n // 2, 2) for n in (count - 1, count))
        median = np.clip(0, low, high)
        backers = ((votes - median) ** 2 < tolerance[rows, :, None]).sum(axis=2)
        verdict[rows] = median[..., 0] * (backers >= 2)
    return verdict


def _agreement(difference: np.ndarray, tolerance: np.ndarray, unit: float) -> np.ndarray:
    """From 1 to 0, a little beyond the edge of whatever differs."""
    excess = np.minimum(difference * difference / tolerance, 100)
    agreement = 1 / (1 + cv2.pow(excess, 3))
    return blur(fields.shrunk(agreement, round(unit)), 0.7 * unit)
