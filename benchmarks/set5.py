"""Score the SRCNN authors' weights as they do: studio-range luma, with the border shaved.

python benchmarks/set5.py SET5 x2.mat 2
"""

import sys
from pathlib import Path

import numpy as np

from retina_tf.core import pixels
from retina_tf.core.resampling import resize
from retina_tf.datasets import find_photographs
from retina_tf.evaluation.fidelity import psnr
from retina_tf.models.srcnn import load_published

scale = int(sys.argv[3])
model, scores = load_published(sys.argv[2], scale), []
for photograph in find_photographs(Path(sys.argv[1])):
    luma = np.rint(16 + 219 * pixels.to_float(photograph.read()[0]) @ pixels.LUMA)
    height, width = (side // scale for side in luma.shape)
    luma = luma[: height * scale, : width * scale]
    low = resize(luma / 255, (height, width))
    outputs = resize(low, luma.shape), model(pixels.to_rgb(low)[None]).numpy()[0, ..., 1]
    inner = np.s_[scale:-scale, scale:-scale]
    scores.append([psnr(luma[inner], np.rint(255 * output[inner])) for output in outputs])
print("bicubic {:.2f} dB, SRCNN {:.2f} dB".format(*np.mean(scores, axis=0)))
