"""The timed Python calls. Each function returns one, and perhaps a factor for its seconds.

calls.py NAME ARGUMENT...     prints the seconds of one call for each line read
"""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import retina_tf
from retina_tf.core import pixels
from retina_tf.core.threads import core_count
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

    batch = tf.constant(pixels.to_float(np.stack([read_pixels(Path(path))] * int(batch_size))))
    return warm(lambda: retina_tf.wls.magnify(batch, 2)[0, 0, 0].numpy())


def evaluate(path):
    from retina_tf.evaluation.comparison import evaluate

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
    image, model = pixels.to_float(read_pixels(Path(path))), retina_tf.load_model("srcnn")
    return warm(partial(model.predict_on_batch, image[None]))


def abpn(path, weights):
    image = read_pixels(Path(path))
    return _interpreter(Path(weights).read_bytes(), image, core_count())


def best_int8_rate(path):
    """As many multiply-adds as fundus spends on the image, all in 32-channel 3×3 layers.

    Each core runs its own interpreter on a tile that fits its cache, which is LiteRT at its best.
    """
    from dataclasses import replace

    from retina_tf_export import chain, convert, targets

    fundus = chain.from_keras(retina_tf.load_model("fundus"))
    first, square, *_, last = fundus.layers
    depth, tile = 24, 128
    deep = replace(
        fundus,
        geometry=replace(fundus.geometry, halo=depth + 2),
        layers=(
            first,
            *(replace(square, kernel=np.roll(square.kernel, n)) for n in range(depth)),
            last,
        ),
    )
    content = convert.to_tflite(deep, targets.TARGETS["cpu"], "int8", tile)
    image, side = read_pixels(Path(path)), tile + 2 * deep.geometry.halo
    done = sum(x.kernel.size * (side - 2 * n) ** 2 for n, x in enumerate(deep.layers, 1))
    runs = [_interpreter(content, image[:side, :side], 1) for _ in range(core_count())]
    share = image[..., 0].size * fundus.multiply_adds / (done * len(runs))
    pool = ThreadPoolExecutor(len(runs))
    return warm(lambda: list(pool.map(lambda run: run(), runs))), share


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


prepared = globals()[sys.argv[1]](*sys.argv[2:])
call, factor = prepared if isinstance(prepared, tuple) else (prepared, 1)
for _ in sys.stdin:
    start = time.perf_counter()
    call()
    print(factor * (time.perf_counter() - start), flush=True)
