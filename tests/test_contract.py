"""Any Keras upscaler is run, exported, scored and trained as the model that it is."""

import json

import keras
import numpy as np
import pytest
import strangers
from keras import layers

import retina_tf
from retina_tf import InputError, evaluate, train
from retina_tf.core import pixels, resampling
from retina_tf.models.files import open_model
from retina_tf.models.runner import KerasRunner
from retina_tf.runtime import Contract, Upscaler, runner
from retina_tf_export import export

pytestmark = pytest.mark.usefixtures("short_runs")
TILEABLE = {
    strangers.appended: Contract(2, 8, 2),
    strangers.nested_with_a_skip: Contract(2, 10, 2),
    strangers.u_net: Contract(2, 8, 4),
    strangers.grey_of_a_fixed_size: Contract(3, 3, 1, channels=1),
}


@pytest.mark.parametrize("build", TILEABLE)
def test_tiles_and_exports_give_the_models_own_pixels(build, crop, tmp_path, monkeypatch):
    model, image = build(), pixels.to_float(crop)
    model.save(tmp_path / "m.keras")
    assert open_model(tmp_path / "m.keras").contract == TILEABLE[build]
    wanted = strangers.whole(model, image)
    monkeypatch.setattr(runner, "TILE", 40)
    np.testing.assert_allclose(retina_tf.upscale(image, model=model), wanted, atol=2e-5)
    export(model, tmp_path / "float", precision="float32", tile=24)
    exported = Upscaler(tmp_path / "float" / "model.tflite")
    np.testing.assert_allclose(exported(image), wanted, atol=2e-5)
    small = image[:28, :60]  # lower than a window
    np.testing.assert_allclose(exported(small), strangers.whole(model, small), atol=2e-5)
    export(tmp_path / "m.keras", tmp_path / "int8")
    error = np.abs(retina_tf.upscale(crop, model=tmp_path / "int8/model.tflite") - 255 * wanted)
    assert error.mean() < 0.45 and error.max() < 3


def test_a_size_that_the_strides_do_not_divide_is_padded(crop):
    model, image = strangers.u_net(), pixels.to_float(crop[:33, :46])
    wanted = strangers.whole(model, np.pad(image, ((0, 3), (0, 2), (0, 0)), "edge"))
    np.testing.assert_allclose(retina_tf.upscale(image, model=model), wanted[:66, :92], atol=2e-5)


def test_a_model_that_trims_its_input_gets_the_edge_repeated(crop, tmp_path):
    model, image = strangers.unpadded(), pixels.to_float(crop)
    wanted = strangers.whole(model, np.pad(image, ((2, 2), (2, 2), (0, 0)), "edge"))
    assert not export(model, tmp_path, precision="float32")["inset"]
    for given in (model, tmp_path / "model.tflite"):
        np.testing.assert_allclose(retina_tf.upscale(image, model=given), wanted, atol=2e-5)


def test_a_model_that_sees_everything_runs_whole_and_is_not_exported(retina, tmp_path, monkeypatch):
    model, image = strangers.globally_pooled(), pixels.to_float(retina[:300, :420])
    wanted = strangers.whole(model, image)
    np.testing.assert_allclose(retina_tf.upscale(image, model=model), wanted, atol=2e-5)
    reduced = resampling.resize(wanted, (450, 630))
    monkeypatch.setattr(resampling, "BAND", 64)
    np.testing.assert_allclose(retina_tf.upscale(image, 1.5, model), reduced, atol=2e-5)
    with pytest.raises(InputError, match="sees too much of the image"):
        export(model, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_changed_weights_are_not_answered_from_a_cache(crop):
    model = strangers.appended()
    swapped = retina_tf.upscale(crop, model=model)
    model.layers[-1].kernel.assign(np.eye(3)[None, None])
    assert np.array_equal(retina_tf.upscale(crop, model=model), swapped[..., ::-1])


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([layers.GlobalAveragePooling2D(), layers.Dense(2)], "not an image like its input"),
        ([layers.Conv2D(8, 1)], "not an image like its input"),
        ([layers.MaxPool2D()], "96×96 pixels into 48×48"),
        ([layers.UpSampling2D((2, 3))], "not a multiple"),
        ([layers.Resizing(64, 64)], "not a multiple"),
        ([layers.Conv2D(3, 1, bias_initializer=keras.initializers.Constant(np.nan))], "are NaN"),
    ],
)
def test_what_is_no_upscaler_gets_one_line(steps, words, crop, tmp_path):
    model = keras.Sequential([keras.Input((None, None, 3)), *steps])
    for use in (lambda: retina_tf.upscale(crop, model=model), lambda: export(model, tmp_path)):
        with pytest.raises(InputError, match=f"^Keras model [^\n]*{words}[^\n]*$"):
            use()


@pytest.mark.parametrize(
    "use",
    [
        lambda image: retina_tf.upscale(image, model=None),
        lambda image: retina_tf.upscale(image, model=["fundus"]),
        lambda image: retina_tf.upscale(image, "2"),
        lambda image: retina_tf.upscale(image, denoise=None),
        lambda image: retina_tf.upscale(image, bits=11.5),
        lambda image: retina_tf.upscale([[1], [1, 2]]),
        lambda image: retina_tf.load_model(2),
        lambda image: retina_tf.load_model("fundus", "2"),
        lambda image: Upscaler(None),
        lambda image: export("fundus", None),
        lambda image: export("fundus", "never", tile="64"),
        lambda image: export("fundus", "never", max_loss="low"),
        lambda image: KerasRunner(open_model("fundus"), threads=0),
        lambda image: KerasRunner(open_model("fundus"), device="tpu"),
    ],
)
def test_wrong_arguments_raise_input_error(use, crop):
    with pytest.raises(InputError):
        use(crop)


def test_evaluate_scores_the_given_model(photos):
    models = strangers.appended(), retina_tf.load_model("fundus")
    result = evaluate(photos, models, condition="noisy", metric="psnr", every=4)
    _, swapped, stock = json.loads(json.dumps(result.as_json()))["results"]
    assert swapped["gain"] < -10 and stock["gain"] > 1


def test_training_tunes_a_copy_of_the_given_model(photos, tmp_path):
    model = strangers.u_net()
    weights = model.get_weights()
    outcome = train(photos, tmp_path, start_from=model, steps=20, learning_rate=2e-3)
    tuned = retina_tf.load_model(tmp_path / "model.keras")
    assert [layer.name for layer in tuned.layers] == [layer.name for layer in model.layers]
    assert outcome.after.psnr > outcome.before.psnr + 0.5
    assert all(map(np.array_equal, weights, model.get_weights()))
