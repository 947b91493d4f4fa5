import functools
import itertools
import math
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from skimage import data

import retina_tf
from retina_tf import wls
from retina_tf.core import pixels
from retina_tf.core.resampling import resize
from retina_tf.wls import tiled


def slow_paper(image, k, s):
    """The paper's equations, one pixel at a time in float64, on the edge-extended image."""

    @functools.cache
    def sample(row, column):
        return image[np.clip(row, 0, len(image) - 1), np.clip(column, 0, image.shape[1] - 1)]

    @functools.cache
    def x(y, z):
        top, left = math.floor(y + 1e-9), math.floor(z + 1e-9)
        return sum(
            sample(top + a, left + b) * (1 - abs(y - top - a)) * (1 - abs(z - left - b))
            for a, b in itertools.product((0, 1), repeat=2)
        )

    @functools.cache
    def pixel(i, j):
        y, z = i / k, j / k
        top, left = math.floor(y), math.floor(z)
        grid = [(top + a, left + b) for a, b in itertools.product(range(-1, 3), repeat=2)]
        if y == top and z == left:
            return x(y, z)
        places = [(top + a, left + b) for a, b in itertools.product((0, 1), repeat=2)]
        if s.neighbours == 16:
            places += [place for place in grid if place not in places]
        values = [x(*place) for place in places]
        if s.neighbours == 4 and z == left:
            places = [(top, z), (top + 1, z), (y, z - 1 / k), (y, z + 1 / k)]
            values = [x(top, z), x(top + 1, z), pixel(i, j - 1), pixel(i, j + 1)]
        if s.neighbours == 4 and y == top:
            places = [(y, left), (y, left + 1), (y - 1 / k, z), (y + 1 / k, z)]
            values = [x(y, left), x(y, left + 1), pixel(i - 1, j), pixel(i + 1, j)]
        if np.var(values[:4]) <= s.threshold + 1e-3:
            return sum(x(a, b) * pixels.cubic(a - y) * pixels.cubic(b - z) for a, b in grid)
        span = range(-s.window, s.window)
        centres = [(top + a, left + b) for a, b in itertools.product(span, span)]
        centres = [c for c in centres if max(abs(c[0] - y), abs(c[1] - z)) < s.window / 2]
        offsets = k * (np.array(places) - (y, z))
        c = np.array([[x(*(centre + offset)) for offset in offsets] for centre in centres])
        w = {
            "non-local": np.exp(-((c - values) ** 2).sum(axis=1) / s.h**2),
            "gaussian": np.exp(-((np.array(centres) - (y, z)) ** 2).sum(axis=1) / s.radius**2),
            "uniform": np.ones(len(c)),
        }[s.weights]
        w, n = w / w.sum(), len(values)
        system = np.ones((n + 1, n + 1))  # equation 7, with a Lagrange multiplier for the sum
        system[:n, :n], system[n, n] = c.T * w @ c + s.regularisation * np.eye(n), 0
        beta = np.linalg.solve(system, [*(c.T * w @ [x(*centre) for centre in centres]), 1])
        return beta[:n] @ values

    height, width = pixels.scaled_size(image.shape, k)
    return np.array([[pixel(i, j) for j in range(width)] for i in range(height)])


@pytest.fixture
def uncompiled():
    """For settings that one test uses once, since XLA takes seconds to compile each."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def magnified(image, factor, settings=wls.DEFAULT):
    return wls.magnify(np.float32(image / 255)[None, ..., None], factor, settings)[0, ..., 0] * 255


@pytest.mark.parametrize(
    ("factor", "settings"),
    [
        (1.5, wls.PAPER),
        (2, wls.PAPER),
        (3, wls.PAPER),
        (2, wls.NEDI),
        (2, replace(wls.PAPER, weights="gaussian")),
        (2, replace(wls.PAPER, neighbours=16)),
    ],
)
def test_agrees_with_the_equations(factor, settings, request):
    if (factor, settings) != (2, wls.PAPER):
        request.getfixturevalue("uncompiled")
    image = np.float64(data.camera()[120:126, 212:219])
    expected = slow_paper(image, factor, settings)
    plain = slow_paper(image, factor, replace(settings, threshold=math.inf))
    assert 0.2 < np.mean(np.abs(expected - plain) > 0.05) < 0.9
    np.testing.assert_allclose(magnified(image, factor, settings), expected, atol=0.05)


@pytest.mark.parametrize("settings", [wls.DEFAULT, wls.PAPER])
def test_degenerate_images(settings):
    for level, shape in itertools.product((0, 77, 255), ((1, 1), (1, 9), (12, 7))):
        np.testing.assert_allclose(magnified(np.full(shape, level), 2, settings), level, atol=1e-3)
    stripes = np.tile(np.repeat([0, 255], 8), (16, 1))  # every training window is of rank one
    output = magnified(stripes, 2, settings).numpy()
    np.testing.assert_allclose(output, output[:1].repeat(32, axis=0), atol=0.05)
    np.testing.assert_allclose(output[0, :8], 0, atol=0.05)
    np.testing.assert_allclose(output[0, -8:], 255, atol=0.05)
    assert output.min() > -30 and output.max() < 285


@pytest.mark.parametrize("settings", [wls.DEFAULT, wls.PAPER])
def test_tiles_leave_no_seam(settings):
    image = data.camera()[60:260, 130:330]
    whole, part = (magnified(x, 2, settings).numpy() for x in (image, image[100:160, 100:160]))
    np.testing.assert_allclose(whole[230:290, 230:290], part[30:90, 30:90], atol=0.01)


def test_a_batch_equals_its_images():
    batch = np.float32(data.astronaut()[:80, 150:240] / 255).reshape(2, 40, 90, 3)
    singly = [wls.magnify(image[None], 2)[0] for image in batch]
    np.testing.assert_allclose(wls.magnify(batch, 2), singly, atol=1e-5)


def test_default_beats_bicubic_on_slanted_edges(uncompiled):
    y, x = np.mgrid[:96, :96]
    rings = 128 + 100 * np.tanh(3 * np.sin(np.hypot(y - 40, x - 50) / 3))
    settings = replace(wls.DEFAULT, lattice="samples")
    ours, bicubic = (
        np.mean((magnified(rings[::2, ::2], 2, s) - rings)[8:-8, 8:-8] ** 2)
        for s in (settings, replace(settings, threshold=math.inf))
    )
    assert ours < 0.7 * bicubic


def test_large_factors_go_step_by_step(uncompiled):
    image = data.camera()[100:120, 160:180]
    stepwise = magnified(magnified(image, 2).numpy(), 1.75)
    np.testing.assert_allclose(magnified(image, 3.5), stepwise, atol=0.01)


def test_only_luma_is_solved():
    image = 0.2 + data.astronaut()[100:140, 180:220] / np.float32(400)
    change = (wls.magnify(image[None], 2)[0] - resize(image, (80, 80)))[4:-4, 4:-4].numpy()
    assert np.abs(change).max() > 0.005
    assert np.ptp(change, axis=2).max() < 1e-5


def test_mixed_sizes_in_tf_data_compile_once():
    tiled._compiled.cache_clear()
    sizes = tf.data.Dataset.from_tensor_slices([[5, 9], [140, 30], [33, 33]])
    images = sizes.map(lambda size: tf.fill((1, size[0], size[1], 1), 0.25))
    outputs = list(images.map(lambda batch: wls.magnify(batch, 1.5)))
    assert [output.shape[1:3] for output in outputs] == [(8, 14), (210, 45), (50, 50)]
    assert tiled._compiled(1.5, wls.DEFAULT, tf.float32).experimental_get_tracing_count() == 1


def test_layer_saves_and_passes_gradients(tmp_path, crop):
    image = keras.Input((None, None, 3))
    keras.Model(image, wls.Magnify(2)(image)).save(tmp_path / "m.keras")
    model, batch = (
        keras.saving.load_model(tmp_path / "m.keras"),
        tf.constant(crop[None] / 255, "float32"),
    )
    with tf.GradientTape() as tape:
        tape.watch(batch)
        output = model(batch)
    np.testing.assert_allclose(output, wls.magnify(batch, 2))
    np.testing.assert_allclose(tape.gradient(output, batch)[0, 4:-4, 4:-4], 4, atol=1e-3)


@pytest.mark.parametrize(("factor", "channels"), [(2, 3), (1.5, 1), (3.5, 1)])
def test_the_shipped_litert_file_is_this_kernel(factor, channels):
    """If not, run scripts/ship_wls.py."""
    image = data.astronaut()[20:171, 150:293, :channels] / np.float32(255)
    expected = np.clip(wls.magnify(image[None], factor)[0], 0, 1)
    np.testing.assert_allclose(retina_tf.upscale(image, factor, "wls"), expected, atol=0.05 / 255)


def test_dim_sixteen_bit_data_is_solved_like_full_range():
    image = data.camera()[80:140, 150:210].astype(np.uint16)
    dim, full = (retina_tf.upscale(image * gain, model="wls") for gain in (4, 256))
    assert np.abs(dim - np.minimum(full / 64, 1023)).max() <= 0.51


def test_solving_every_pixel_as_a_gpu_does_gives_the_same():
    side = wls.kernel.input_side(wls.DEFAULT, 2)
    tiles = tf.constant(data.astronaut()[None, :side, :side] / 255, "float32")
    places = tf.range(258, dtype="float64") / 2 + 10.25
    dense, sparse = (
        wls.kernel.magnify_tiles(tiles, places, places, wls.DEFAULT, 2, on_cpu=flag)
        for flag in (False, True)
    )
    np.testing.assert_allclose(dense, sparse, atol=1e-5)


@pytest.mark.skipif(not tf.config.list_physical_devices("GPU"), reason="needs a GPU")
def test_runs_on_a_gpu_and_agrees_with_the_cpu(retina):
    outputs = {}
    for device in ("GPU:0", "CPU:0"):
        with tf.device(device):
            outputs[device] = wls.magnify(tf.constant(retina[None] / 255, "float32"), 2)
        assert outputs[device].device.endswith(device)
    assert np.mean(np.abs(outputs["GPU:0"] - outputs["CPU:0"]) > 0.05 / 255) < 1e-4
