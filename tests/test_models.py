import subprocess
import sys

import keras
import numpy as np
import pytest
import scipy.io
from scipy import ndimage

import retina_tf
from retina_tf import InputError, models
from retina_tf.core import pixels
from retina_tf.core.resampling import resize
from retina_tf.models import fundus, parts, srcnn


@pytest.mark.parametrize(
    ("name", "scale"), [(spec.name, s) for spec in models.NETWORKS.values() for s in spec.scales]
)
def test_the_keras_model_is_what_the_runtime_runs(name, scale, crop):
    model = retina_tf.load_model(name, scale)
    for image in (pixels.to_float(crop[:21, :30]), np.full((1, 1, 3), 0.5, np.float32)):
        expected = retina_tf.upscale(image, scale, name)
        np.testing.assert_allclose(model(image[None])[0], expected, atol=2e-5)


def test_saved_models_load_and_fine_tune_without_this_package():
    program = """
import sys
sys.modules["retina_tf"] = None
import keras, numpy as np
for path in sys.argv[1:]:
    model = keras.saving.load_model(path)
    x = np.random.default_rng(0).uniform(0.4, 0.5, (2, 7, 10, 3)).astype("float32")
    model.compile(keras.optimizers.Adam(1e-4), "mse")
    losses = model.fit(x, x.repeat(3, 1).repeat(3, 2), epochs=8, verbose=0).history["loss"]
    assert losses[-1] < losses[0], losses
"""
    files = [spec.file(3, "keras") for spec in models.NETWORKS.values()]
    subprocess.run([sys.executable, "-c", program, *files], check=True)


def test_a_model_file_carries_its_scale(crop):
    path = models.NETWORKS["fundus"].file(3, "keras")
    output = retina_tf.upscale(crop, model=path)
    assert np.abs(output - retina_tf.upscale(crop, 3).astype(int)).mean() < 0.2
    with pytest.raises(InputError, match="×3 model"):
        retina_tf.upscale(crop, 4, path)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "cut.keras").write_bytes(b"PK")
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]).save(tmp_path / "other.keras")
    causes = {"cut": "damaged", "other": "not an upscaler", "absent": "no such file"}
    for name, words in causes.items():
        with pytest.raises(InputError, match=f"{name}.keras: {words}"):
            retina_tf.load_model(tmp_path / f"{name}.keras")


def test_srcnn_has_the_papers_layers_and_starts_as_bicubic(crop):
    model, image = srcnn.build(3), pixels.to_float(crop[:20, :20])
    shapes = [tuple(layer.kernel.shape) for layer in parts.learned_layers(model)]
    assert shapes == [(9, 9, 1, 64), (5, 5, 64, 32), (5, 5, 32, 1)]
    difference = model(image[None])[0] - resize(image, (60, 60))
    assert np.abs(difference[6:-6, 6:-6]).max() < 1e-5


def test_published_weights_are_read_as_matlab_stores_them(tmp_path, crop):
    rng, stored = np.random.default_rng(0), {}
    image = pixels.to_float(crop[:30, :30, 1])
    x = resize(image, (60, 60))[None]
    for n, (inputs, side, outputs) in enumerate([(1, 9, 64), (64, 5, 32), (32, 5, 1)], 1):
        taps = rng.uniform(-0.5, 1.5, (inputs, side * side, outputs)) * 2 / (inputs * side * side)
        bias = rng.normal(0, 0.01, (outputs, 1))
        stored |= {f"weights_conv{n}": taps.squeeze(), f"biases_conv{n}": bias}
        kernels = taps.reshape(inputs, side, side, outputs, order="F")
        x = [
            sum(ndimage.correlate(x[i], kernels[i, :, :, o]) for i in range(inputs)) + bias[o]
            for o in range(outputs)
        ]
        x = np.maximum(x, 0)
    scipy.io.savemat(tmp_path / "x2.mat", stored)
    output = srcnn.load_published(tmp_path / "x2.mat", 2)(pixels.to_rgb(image)[None])
    np.testing.assert_allclose(output[0, 14:-14, 14:-14, 1], x[0, 14:-14, 14:-14], atol=1e-4)


def test_a_larger_network_takes_over_exactly(crop):
    small, large = retina_tf.load_model("fundus"), models.NETWORKS["fundus-large"].build(2)
    fundus.take_over(small, large)
    batch = pixels.to_float(crop[None, :30, :30])
    np.testing.assert_allclose(large(batch), small(batch), atol=1e-6)


def test_at_scale_one_a_network_starts_as_the_mean_of_its_phases(crop):
    doubling, same_size = retina_tf.load_model("fundus"), models.NETWORKS["fundus"].build(1)
    fundus.take_over(doubling, same_size)
    batch = pixels.to_float(crop[None, :30, :30]) / 2
    binned = keras.layers.AveragePooling2D(2)(doubling(batch))
    np.testing.assert_allclose(same_size(batch), binned, atol=1e-6)
