"""OpenCV's neural upscalers. Runs under a Python with opencv-contrib 4, without retina-tf.

opencv_peer.py MODEL.pb IMAGE               prints the seconds of one call for each line read
opencv_peer.py MODEL.pb OUTPUT IMAGE...     the plain loop: read, upscale, write
"""

import re
import sys
import time
from pathlib import Path

import cv2

model, *paths = map(Path, sys.argv[1:])
network = cv2.dnn_superres.DnnSuperResImpl_create()
network.readModel(str(model))
network.setModel(re.match("[A-Z]+", model.name)[0].lower(), int(model.stem[-1]))
if len(paths) == 1:
    image = cv2.imread(str(paths[0]))
    network.upsample(image[:600, :600])
    for _ in sys.stdin:
        start = time.perf_counter()
        network.upsample(image)
        print(time.perf_counter() - start, flush=True)
else:
    paths[0].mkdir(exist_ok=True)
    for path in paths[1:]:
        cv2.imwrite(str(paths[0] / path.name), network.upsample(cv2.imread(str(path))))
