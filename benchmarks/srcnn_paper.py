"""Train and score every row of the SRCNN paper's Table 1, and print the tables in Markdown.

Finished runs are kept, so the command resumes.
"""

from pathlib import Path

import click
from tables import print_table

from retina_tf import evaluate, train
from retina_tf.models.srcnn import load_published
from retina_tf_cli.terminal import EXISTING, FOLDER, NEW, progress_bar

CONDITIONS = "aliased", "clean"
PAPER = {  # PSNR, SSIM and blur level
    "reference": "–, –, 1.20",
    "bicubic": "",
    "authors' weights": "45.73, 0.972, 1.32",
    "srcnn-plain": "",
    "srcnn-noise": "47.58, 0.987, 1.29",
    "srcnn-noise-zca": "48.42, 0.988, 1.25",
    "srcnn-blur-noise-zca": "48.65, 0.988, 1.21",
    "srcnn": "48.74, 0.990, 1.19",
    "srcnn-retinal-only": "",
    "srcnn-vessels-only": "",
    "srcnn-literal": "",
}


@click.command(help=__doc__)
@click.option("--natural", type=FOLDER, required=True, help="The 91 images.")
@click.option("--drive", type=FOLDER, required=True, help="DRIVE's training folder.")
@click.option("--diaretdb1", type=FOLDER, required=True)
@click.option("--published", type=EXISTING, required=True, help="The authors' 9-5-5 x2.mat.")
@click.option("--every", default=1, help="Score every Nth photograph.")
@click.option("-o", "--output", type=NEW, required=True)
def main(natural: Path, drive: Path, diaretdb1: Path, published: Path, every: int, output: Path):
    output.mkdir(parents=True, exist_ok=True)
    load_published(published, 2).save(output / "authors.keras")
    names = {str(output / "authors.keras"): "authors' weights"}
    for recipe in (name for name in PAPER if name.startswith("srcnn")):
        with progress_bar(recipe) as progress:
            train(drive, output / recipe, recipe=recipe, natural=natural, progress=progress)
        names[str(output / recipe / "model.keras")] = recipe
    protocol = {"metric": ("ssim", "edges"), "grey": True, "whole_frame": True, "every": every}
    with progress_bar("Scoring", log=True) as progress:
        evaluation = evaluate(
            diaretdb1, [*names], condition=CONDITIONS, progress=progress, **protocol
        )
    cells = {}
    for result in evaluation.results:
        condition, model, s = result.condition, result.model, result.means
        scores = f"{s['psnr']:.2f}, {s['ssim']:.4f}" if condition else "–, –"
        for column in [condition] if condition else CONDITIONS:
            cells[names.get(model, model), column] = f"{scores}, {s['blur_level']:.2f}"
    print(evaluation.summary())
    rows = [
        [name, paper, cells[name, "aliased"], cells[name, "clean"]] for name, paper in PAPER.items()
    ]
    print_table([["", "paper", "plain cubic", "antialiased cubic"], *rows])


if __name__ == "__main__":
    main()
