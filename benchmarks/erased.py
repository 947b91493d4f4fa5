"""Whether the report's ranking finds an erased lesion: `python benchmarks/erased.py PHOTO...`.

Dots are planted in each photograph, which is then compared with the output of the unplanted one.
A dot is found if it scores more than every place of every untouched photograph.
"""

from collections import defaultdict
from pathlib import Path

import click
import cv2
import numpy as np

from retina_tf import upscale
from retina_tf.datasets.photographs import field_of_view
from retina_tf.images.files import read_pixels
from retina_tf.images.picture import Frame
from retina_tf.reports.removal import worst_places

DOTS = (1.5, 20), (1.5, 10), (4, 6), (1.5, 5)  # σ in pixels, and depth in levels
EACH, REACH = 10, 16


def planted_scores(photo, output, sigma, depth, rng):
    """Anywhere in the field but beside its rim, on vessels too."""
    inside = cv2.distanceTransform(np.uint8(np.pad(field_of_view(photo), 1)), cv2.DIST_L2, 3) > 40
    spots = rng.choice(np.argwhere(inside[1:-1, 1:-1][::50, ::50]) * 50, EACH, replace=False)
    across = np.arange(-REACH, REACH + 1) ** 2
    dot, levels = depth * np.exp(-(across + across[:, None]) / 2 / sigma**2), np.float32(photo)
    for y, x in spots:
        levels[y - REACH : y + REACH + 1, x - REACH : x + REACH + 1] -= dot[..., None]
    places = worst_places(Frame(np.uint8(np.rint(levels.clip(0)))), output, 100)
    return [
        max((p.score for p in places if np.hypot(p.y - y, p.x - x) < 4 + 2 * sigma), default=0)
        for y, x in spots
    ]


@click.command(help=__doc__)
@click.argument("photos", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(photos):
    rng, worst, scores = np.random.default_rng(0), [], defaultdict(list)
    for path in photos:
        photo = read_pixels(path)
        output = upscale(photo)
        worst.append(worst_places(Frame(photo), output, 1)[0].score)
        for dot in DOTS:
            scores[dot].append(planted_scores(photo, output, *dot, rng))
    print(f"untouched: median {np.median(worst):.1f}, from {min(worst):.1f} to {max(worst):.1f}")
    for (sigma, depth), found in scores.items():
        above_own, above_all = (np.mean(found > bar) for bar in (np.c_[worst], np.max(worst)))
        print(
            f"σ {sigma}, {depth} levels: median {np.median(found):.1f}; above its photograph's "
            f"worst {above_own:.0%}; above all {above_all:.0%}"
        )


if __name__ == "__main__":
    main()
