"""The timed Python calls. Each function returns one.

calls.py NAME ARGUMENT...     prints the seconds of one call for each line read
"""

import os
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import retina_tf
from retina_tf.images.files import read_pixels


def upscale(path, model, scale, denoise=1):
    image = read_pixels(Path(path))
    call = partial(retina_tf.upscale, scale=float(scale), model=model, denoise=float(denoise))
    call(image[:600, :600])
    return partial(call, image)


def upscale_files(path, output):
    from retina_tf.batch import upscale_files

    def call():
        shutil.rmtree(output, ignore_errors=True)
        assert upscale_files([path], output).written

    return warm(call) if Path(path).is_file() else call


def magnify(path, batch_size):
    import tensorflow as tf

    batch = tf.constant(np.stack([read_pixels(Path(path))] * int(batch_size)) / np.float32(255))
    return warm(lambda: retina_tf.wls.magnify(batch, 2)[0, 0, 0].numpy())


def evaluate(path):
    from retina_tf import evaluate

    return partial(evaluate, Path(path))


def export(output):
    from retina_tf_export import export

    return partial(export, "fundus", output)


def lanczos(path, count=1):
    import cv2

    image = read_pixels(Path(path))
    resize = partial(cv2.resize, image, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4)
    return lambda: [resize() for _ in range(int(count))]


def plain_keras(path):
    image, model = read_pixels(Path(path)) / np.float32(255), retina_tf.load_model("srcnn")
    return warm(partial(model.predict_on_batch, image[None]))


def abpn(path, weights):
    image = read_pixels(Path(path))
    return _interpreter(Path(weights).read_bytes(), image, len(os.sched_getaffinity(0)))


def warm(call):
    call()
    return call


def _interpreter(content, image, threads):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=content, num_threads=threads)
    index = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(index, (1, *image.shape))
    interpreter.allocate_tensors()
    interpreter.set_tensor(index, image[None])
    return interpreter.invoke


call = globals()[sys.argv[1]](*sys.argv[2:])
for _ in sys.stdin:
    start = time.perf_counter()
    call()
    print(time.perf_counter() - start, flush=True)
