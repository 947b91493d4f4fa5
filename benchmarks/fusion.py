"""What fusion gains on real captures, at ×2: python benchmarks/fusion.py {error,marks} EYES

EYES has a subfolder for each eye, with three or more of its captures.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from tables import print_table

from retina_tf import evaluate, fuse, upscale
from retina_tf.core import pixels
from retina_tf.datasets.photographs import Photograph
from retina_tf.datasets.repeats import Eye
from retina_tf.evaluation.lesions import DEPTH, DOT_SIGMA
from retina_tf.images.files import read_pixels

SIDE = 33  # of the square around a mark
SPACING = 64
DUST_SIGMA, DUST_DEPTH = 3, 30


def fused(captures):
    return fuse(captures, reference="first").image


def error(eyes, work):
    """`evaluate --repeats` on each eye's first and last capture, with fusion as another tool.

    Each of the two is fused with the captures between them, and scored against the other.
    """
    for eye, (first, *between, last) in eyes.items():
        outputs = work / "fused" / "repeats" / "plain" / eye
        for folder in (work / "pairs" / eye, outputs):
            folder.mkdir(parents=True)
        for path in (first, last):
            shutil.copy(path, work / "pairs" / eye)
            image = fused(map(read_pixels, [path, *between]))
            Image.fromarray(image).save(outputs / f"{path.name}.png", compress_level=1)
    scored = evaluate(work / "pairs", "fundus", repeats=True, metric="psnr", outputs=work / "fused")
    yield ["", "Gain, dB", "In green", "Worst eye", "Texture", "Eyes"]
    for name, result in zip(("upscale", "fuse"), scored.results[1:], strict=True):
        gains, means = [scores["gain"] for scores in result.images.values()], result.means
        figures = means["gain"], means["green_gain"], min(gains), means["texture"]
        yield [name, *(f"{figure:.2f}" for figure in figures), str(len(gains))]


def marks(eyes, work):
    """Of all but each eye's last capture. Dots are planted in each, and dust in the first."""
    shares = {"microaneurysm in every capture": [], "dust in the reference alone": []}
    for *paths, _ in eyes.values():
        eye = Eye([Photograph(path, None) for path in paths], print)
        paths = list(eye.captures)
        places = [eye.squares(paths, centre, SIDE) for centre in eye.centres(SPACING)]
        places = [squares for squares in places if len(squares) == len(paths)]
        plain = [eye.captures[path].image for path in paths]
        planted = [image.astype(np.float32) for image in plain]
        for squares in places[::2]:
            for image, square in zip(planted, squares, strict=True):
                plant(image, square, DOT_SIGMA, DEPTH)
        for squares in places[1::2]:
            plant(planted[0], squares[0], DUST_SIGMA, DUST_DEPTH)
        planted = [pixels.from_float(image / 255, np.uint8) for image in planted]
        ours, bicubic = (
            method(plain)[..., 1] - method(planted)[..., 1].astype(float)
            for method in (fused, lambda captures: upscale(captures[0], 2, "bicubic"))
        )
        for kind, kept in enumerate(shares.values()):
            windows = [squares[0].window(2) for squares in places[kind::2]]
            own, full = (sum(np.vdot(x[w], bicubic[w]) for w in windows) for x in (ours, bicubic))
            kept.append(own / full)
    yield ["Share of bicubic's green contrast", "Mean of eyes", "Lowest", "Highest"]
    for name, kept in shares.items():
        yield [name, *(f"{of(kept):.3f}" for of in (np.mean, min, max))]


def plant(image, square, sigma, depth):
    x, y = square.matrix @ [SIDE // 2, SIDE // 2, 1]
    rows, columns = (np.arange(-12, 13) + round(at) for at in (y, x))
    spot = np.exp(-((rows[:, None] - y) ** 2 + (columns - x) ** 2) / (2 * sigma**2))
    image[np.ix_(rows, columns)] -= spot[..., None] * depth


if __name__ == "__main__":
    measures = {"error": error, "marks": marks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("eyes", type=Path)
    arguments = parser.parse_args()
    eyes = {eye.name: sorted(eye.iterdir()) for eye in sorted(arguments.eyes.iterdir())}
    with tempfile.TemporaryDirectory() as folder:
        print_table(measures[arguments.measure](eyes, Path(folder)))
