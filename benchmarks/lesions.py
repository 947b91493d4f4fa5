"""Whether lesions survive beyond the standard marks and conditions."""

from pathlib import Path

import click
import cv2
import numpy as np
from tables import print_table

import retina_tf
from retina_tf.data.patches import to_bytes
from retina_tf.datasets import field_of_view, find_photographs
from retina_tf.evaluation import conditions, lesions
from retina_tf.evaluation.fidelity import psnr
from retina_tf.evaluation.marked import find_spots
from retina_tf.fusion.fields import reduced
from retina_tf_cli.terminal import FOLDER

CROP, IDRID_REDUCTION = 480, 0.35  # which hides IDRiD's own compression
STANDARD = ("clean", "aliased", "noisy", "lowlight", "jpeg")
MARKS = {  # times the standard size and depth, and the channel that is measured
    "half as deep": (1, 0.5, 1),
    "bright": (1, -1, 1),
    "twice as large": (2, 1, 1),
    "standard, in red": (1, 1, 0),
}


def correlated_noise(image, scale, rng):
    low = conditions.clean(image, scale, rng)
    noise = cv2.GaussianBlur(rng.standard_normal(low.shape), (0, 0), 0.9)
    return low + 3 * noise / noise.std()


def demosaiced(image, scale, rng):
    low = to_bytes(conditions.noisy(image, scale, rng))
    colours = np.sum(np.indices(low.shape[:2]) % 2, axis=0)[..., None]
    return cv2.cvtColor(np.take_along_axis(low, colours, 2), cv2.COLOR_BayerRGGB2RGB_VNG)


def sharpened(image, scale, rng):
    low = conditions.clean(image, scale, rng)
    low += rng.normal(0, 1.5, low.shape)
    return 2 * low - cv2.GaussianBlur(low, (0, 0), 1)


def webp(image, scale, rng):
    bgr = to_bytes(conditions.noisy(image, scale, rng))[..., ::-1]
    encoded = cv2.imencode(".webp", bgr, [cv2.IMWRITE_WEBP_QUALITY, 90])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def as_angiogram(image):
    """Bright vessels on grey, at twice the contrast."""
    green = image[..., 1:2]
    return np.clip(np.rint(100 - 2 * (green - green.mean())), 0, 255)


def upscaled(reference, degrade, models, scale):
    low = to_bytes(degrade(reference, scale, np.random.default_rng(0)))
    return np.float32([retina_tf.upscale(low, scale, model) for model in models])


def scores(references, degrade, models, scale, size=1, depth=1, channel=1):
    """For each model: PSNR, and the contrast kept of dots and of lines."""
    rows = []
    for number, reference in enumerate(references):
        allowed = np.ones((CROP // size,) * 2, bool)
        marks = lesions.scatter_marks(allowed, np.random.default_rng(number))
        shapes = [cv2.resize(x, (CROP, CROP)) for x in (marks.dots, marks.lines)]
        planted = np.minimum(lesions.Marks(*(depth * x for x in shapes)).plant(reference), 255)
        plain, marked = (upscaled(x, degrade, models, scale) for x in (reference, planted))
        plane = np.s_[..., min(channel, reference.shape[2] - 1)]
        change, responses = (planted - reference)[plane], (marked - plain)[plane]
        kept = [[lesions.kept_contrast(change, r, x) for x in shapes] for r in responses]
        rows.append(np.column_stack([[psnr(reference, output) for output in plain], kept]))
    return np.nanmean(rows, axis=0)


def microaneurysms(idrid, reduction=IDRID_REDUCTION):
    """Each photograph, reduced, with its marked microaneurysms."""
    for photograph in find_photographs(idrid):
        image, _ = photograph.read()
        marked = photograph.read_mask(
            next(idrid.rglob(f"{photograph.path.stem}_MA.*")), image.shape
        )
        size = [round(side * reduction / 12) * 12 for side in image.shape[:2]]
        image, marked = (reduced(x, size) for x in (image, np.float32(marked)))
        yield np.float32(image), find_spots(marked > 0.5, field_of_view(image))


def real_contrast(cases, degrade, models, scale):
    """For each model: the lesions' summed depth in green, as a share of the reference's."""
    depths = []
    for image, spots in cases:
        outputs = image, *upscaled(image, degrade, models, scale)
        depths.append([sum(spot.depth(x, 1) for spot in spots) for x in outputs])
    reference, *outputs = np.sum(depths, axis=0)
    return np.array(outputs) / reference


@click.command(help=__doc__)
@click.argument("photos", type=FOLDER)
@click.option("--idrid", type=FOLDER, help="Photographs, and masks whose names end in _MA.")
@click.option("--model", "names", multiple=True, default=("fundus", "fundus-large"))
@click.option("--scale", default=2)
@click.option("--every", default=1, help="Take every Nth of PHOTOS.")
def main(photos: Path, idrid, names, scale, every):
    models, references = ("bicubic", *names), []
    for photograph in find_photographs(photos)[::every]:
        image, _ = photograph.read()
        top, left = ((side - CROP) // 2 for side in image.shape[:2])
        references.append(np.float32(image[top : top + CROP, left : left + CROP]))
    degrades = [conditions.CONDITIONS[name] for name in STANDARD]

    kept = {}
    if idrid:
        cases = list(microaneurysms(idrid))
        kept["real microaneurysms"] = [real_contrast(cases, d, models, scale) for d in degrades]
    for name, mark in MARKS.items():
        both = np.array([scores(references, d, models, scale, *mark) for d in degrades])
        kept |= {f"dots, {name}": both[..., 1], f"lines, {name}": both[..., 2]}
    rows = [[name, *map(against_bicubic, values)] for name, values in kept.items()]
    print_table([["contrast kept", *STANDARD], *rows])

    odd = {d.__name__: (references, d) for d in (correlated_noise, demosaiced, sharpened, webp)}
    for degrade in (conditions.clean, conditions.noisy):
        odd[f"angiogram-like, {degrade.__name__}"] = (list(map(as_angiogram, references)), degrade)
    rows = []
    for name, case in odd.items():
        decibels, dots, lines = scores(*case, models, scale).T
        gains = " / ".join(f"{x - decibels[0]:+.2f}" for x in decibels[1:])
        rows.append([name.replace("_", " "), gains, *map(against_bicubic, (dots, lines))])
    print_table([["input", "gain, dB", "dots", "lines"], *rows])


def against_bicubic(values):
    bicubic, *ours = (f"{value:.2f}".removeprefix("0") for value in values)
    return f"{' / '.join(ours)} ({bicubic})"


if __name__ == "__main__":
    main()
