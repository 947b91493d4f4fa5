"""What `evaluate --lesions` does not show: microaneurysms of a few pixels, and the grain."""

import click
import cv2
import numpy as np
from lesions import microaneurysms
from tables import print_table

import retina_tf
from retina_tf.data.patches import to_bytes
from retina_tf.datasets import field_of_view, find_photographs
from retina_tf.evaluation.marked import LEAST_DEPTH
from retina_tf.fusion.fields import blur
from retina_tf_cli.terminal import FOLDER

BLOCK = 32  # input pixels
NOISES = {"reduced to a third": 0, "the same, with noise": 4}


def lesion_shares(cases, models, noise):
    """For each model but bicubic, each lesion's depth over its depth with bicubic.

    What the noise adds to bicubic's depth is taken off both.
    """
    rng, depths = np.random.default_rng(0), []
    for image, spots in cases:
        noisy = to_bytes(image + rng.normal(0, noise, image.shape))
        runs = (to_bytes(image), "bicubic"), *((noisy, model) for model in models)
        outputs = (retina_tf.upscale(given, 2, model) for given, model in runs)
        depths.append([[spot.depth(output, 2) for spot in spots] for output in outputs])
    plain, bicubic, *ours = np.hstack(depths)
    kept = plain >= LEAST_DEPTH
    return [1 + (depth - bicubic)[kept] / plain[kept] for depth in ours]


def grain(image, models):
    """Green less its blur of σ 1 input pixel, in the quietest third of the field."""
    rows, columns = (side // BLOCK for side in image.shape[:2])

    def blocks(plane, side):
        whole = plane[: rows * side, : columns * side].reshape(rows, side, columns, side)
        return whole.swapaxes(1, 2).reshape(rows * columns, -1)

    field = cv2.erode(np.uint8(field_of_view(image)), np.ones((25, 25)))
    green, inside = np.float32(image[..., 1]), blocks(field, BLOCK).all(axis=1)
    structure = blocks(blur(green, 2) - blur(green, 6), BLOCK).std(axis=1)
    quiet = inside & (structure <= np.percentile(structure[inside], 33))
    greens = (np.float32(retina_tf.upscale(image, 2, model)[..., 1]) for model in models)
    return [blocks(x - blur(x, 2), 2 * BLOCK)[quiet].std() for x in greens]


@click.command(help=__doc__)
@click.argument("photos", type=FOLDER, nargs=-1)
@click.option("--idrid", type=FOLDER, help="Photographs, and masks whose names end in _MA.")
@click.option("--model", "names", multiple=True, default=("fundus", "fundus-large"))
@click.option("--every", default=1, help="Take every Nth of each folder of PHOTOS.")
def main(photos, idrid, names, every):
    models, rows = ("bicubic", *names), []
    cases = list(microaneurysms(idrid, 1 / 3)) if idrid else []
    for case, noise in NOISES.items() if cases else ():
        shares = lesion_shares(cases, models, noise)
        cells = [f"{x.mean():.3f} ({np.percentile(x, 5):.3f})" for x in shares]
        rows.append([f"{len(shares[0])} microaneurysms, {case}", *cells])
    for folder in photos:
        grains = np.array([grain(p.read()[0], models) for p in find_photographs(folder)[::every]])
        rows.append(
            [f"grain, {folder.name}", *(f"{x:.2f}" for x in (grains.T[1:] / grains.T[0]).mean(1))]
        )
    print_table([["share of bicubic's (5th percentile)", *names], *rows])


if __name__ == "__main__":
    main()
