"""The WLS paper's protocol: decimate luma, magnify on the same lattice, compare with bicubic.

python benchmarks/wls_paper.py FOLDER...
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from tables import print_table

from retina_tf import wls
from retina_tf.core import pixels
from retina_tf.datasets import find_photographs
from retina_tf.evaluation.fidelity import psnr

DEFAULT = replace(wls.DEFAULT, lattice="samples")
BICUBIC = replace(DEFAULT, threshold=math.inf)
ROWS = {
    "NEDI": (2, wls.NEDI),
    "paper": (2, wls.PAPER),
    "paper, Gaussian weights": (2, replace(wls.PAPER, weights="gaussian")),
    "paper, 16 neighbours": (2, replace(wls.PAPER, neighbours=16)),
    "default": (2, DEFAULT),
    "default, Gaussian weights": (2, replace(DEFAULT, weights="gaussian")),
    "default, uniform weights": (2, replace(DEFAULT, weights="uniform")),
    "paper, ×4 in one step": (4, replace(wls.PAPER, largest_step=4)),
    "paper, ×4 step by step": (4, wls.PAPER),
    "default, ×4 in one step": (4, replace(DEFAULT, largest_step=4)),
    "default, ×4 step by step": (4, DEFAULT),
}


def read_luma(photograph) -> np.ndarray:
    image = photograph.read()[0]
    luma = pixels.to_float(image) @ pixels.LUMA
    return np.rint(255 * (luma if image.dtype == np.uint8 else luma / luma.max()))


def gain_and_share(image: np.ndarray, factor: int, settings: wls.Settings) -> tuple[float, float]:
    low = image[None, ::factor, ::factor, None] / 255
    # Beyond the last sample there is nothing to interpolate between.
    within = np.s_[: (low.shape[1] - 1) * factor + 1, : (low.shape[2] - 1) * factor + 1]
    ours, bicubic = (
        255 * wls.magnify(low, factor, s).numpy()[0, ..., 0][within]
        for s in (settings, replace(BICUBIC, largest_step=4))
    )
    scores = [psnr(image[within], np.rint(np.clip(x, 0, 255))) for x in (ours, bicubic)]
    return scores[0] - scores[1], np.mean(np.abs(ours - bicubic) > 1e-3)


sets = {Path(f).name: list(map(read_luma, find_photographs(Path(f)))) for f in sys.argv[1:]}
table = [["gain over bicubic, dB", *sets, "mean of sets", "mean of images", "pixels solved"]]
for name, (factor, settings) in ROWS.items():
    results = [np.array([gain_and_share(i, factor, settings) for i in s]) for s in sets.values()]
    means, (gain, share) = [r[:, 0].mean() for r in results], np.vstack(results).mean(axis=0)
    gains = (f"{value:+.2f}" for value in (*means, np.mean(means), gain))
    table.append([name, *gains, f"{share:.0%}" if factor == 2 else ""])
print_table(table)
