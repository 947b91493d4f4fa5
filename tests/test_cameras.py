import json

import bursts
import cv2
import keras
import numpy as np
import pytest
from PIL import Image

import retina_tf
from retina_tf.core import pixels
from retina_tf.core.resampling import resize
from retina_tf.data.estimation import estimate_camera, jpeg_quality
from retina_tf.datasets import find_photographs
from retina_tf.evaluation.fidelity import psnr
from retina_tf.training.guard import Guard

pytestmark = pytest.mark.usefixtures("short_runs")


def captured(image, sigma, quality=None):
    noisy = image + np.random.default_rng(0).normal(0, 1, image.shape) * sigma
    stored = pixels.from_float(noisy / 255, np.uint8)
    if quality is None:
        return stored
    encoded = cv2.imencode(".jpg", stored[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


@pytest.mark.parametrize("quality", [None, 30, 60, 85])
def test_jpeg_quality_is_read_from_the_pixels(quality, retina):
    assert jpeg_quality(captured(retina, 2, quality)) == pytest.approx(quality, abs=2)


def test_noise_is_told_from_texture(photos, retina, tmp_path):
    Image.fromarray(captured(retina, (4, 7, 10))).save(tmp_path / "a.png")
    camera = estimate_camera(find_photographs(tmp_path), find_photographs(photos))
    assert camera.jpeg is None and not camera.measured.shot
    assert camera.measured.channels == pytest.approx((4, 7, 10), rel=0.15)


def test_adapting_helps_on_that_camera(cli, photos, retina, tmp_path):
    reference, run = retina[200:440, 120:360], tmp_path / "run"
    low = captured(resize(reference, (120, 120)), 16)
    command = "train", photos, "-o", run, "--from", "fundus", "--noise", 14, 18, "--steps", 60
    printed = cli(*command).stdout
    assert "before:" in printed and "after:" in printed and "lesion contrast" in printed
    before, after = (
        psnr(np.float32(reference), retina_tf.upscale(low, model=model))
        for model in ("fundus", run / "model.keras")
    )
    assert after > before + 0.5
    # A run that was stored before these settings existed still opens.
    stored = json.loads((run / "run.json").read_text())
    del stored["jpeg"], stored["captures"]
    (run / "run.json").write_text(json.dumps(stored))
    again = cli(*command).stdout
    assert "was finished" in again and printed.splitlines()[-2] in again


def test_adapting_to_captures_leaves_less_of_their_grain(cli, photos, retina, tmp_path):
    rng, scene = np.random.default_rng(0), resize(retina[220:480, 220:480], (390, 390))
    grain = cv2.GaussianBlur(rng.normal(0, 14, scene.shape[:2]), (0, 0), 0.7)[..., None]
    capture = pixels.from_float((scene + grain) / 255, np.uint8)
    (tmp_path / "captures").mkdir()
    Image.fromarray(capture).save(tmp_path / "captures" / "a.png")
    options = "--from", "fundus", "--captures", tmp_path / "captures", "--steps", 60
    assert "grain in the captures" in cli("train", photos, "-o", tmp_path / "run", *options).stdout
    models = "fundus", tmp_path / "run" / "model.keras"
    greens = (np.float32(retina_tf.upscale(capture, model=model)[..., 1]) for model in models)
    before, after = ((x - cv2.GaussianBlur(x, (0, 0), 3)).std() for x in greens)
    assert after < 0.95 * before


def test_a_run_that_does_harm_hands_back_its_start(cli, photos, tmp_path):
    harm = "--learning-rate", 1, "--steps", 20
    assert "did not help" in cli("train", photos, "-o", tmp_path, "--from", "fundus", *harm).stdout
    start, end = (
        retina_tf.load_model(m).get_weights() for m in ("fundus", tmp_path / "model.keras")
    )
    assert all(map(np.array_equal, start, end))


@pytest.mark.parametrize(
    ("psnr_at", "contrast_at", "share"),
    [
        (lambda w: 40 + w, lambda w: 0.95 - 0.04 * w, 1),
        (lambda w: 40 + w * (0.6 - w), lambda w: 0.95, 0.5),
        (lambda w: 40 + w, lambda w: 0.95 - 0.15 * w, 0.25),
        (lambda w: 40 - w, lambda w: 0.95, 0),
    ],
)
def test_the_guard_keeps_what_costs_neither_psnr_nor_lesions(psnr_at, contrast_at, share):
    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    model = keras.Sequential([keras.Input((1,)), layer])

    def validate():
        weight = layer.kernel.numpy().item()
        scores = {"psnr": psnr_at(weight), "contrast": contrast_at(weight), "bicubic_contrast": 0.9}
        return {f"validation_{name}": value for name, value in scores.items()}

    guard = Guard(model, validate)
    layer.kernel.assign([[1]])
    assert guard.settle() == (share, validate())
    assert layer.kernel.numpy().item() == share


def test_repeat_captures_alone_adapt_a_model(cli, retina, tmp_path):
    scene, rng = cv2.GaussianBlur(np.float32(retina), (0, 0), 1.2), np.random.default_rng(0)

    def capture(image):
        """With more noise than the shipped model removes."""
        return bursts.sensed(image, 12, rng.integers(999))

    for eye, turned in enumerate((scene, scene[::-1], scene[:, ::-1])):
        (tmp_path / "eyes" / str(eye)).mkdir(parents=True)
        for number in range(3):
            view = bursts.view(turned, rng.uniform(-8, 8, 2))
            Image.fromarray(capture(view)).save(tmp_path / "eyes" / str(eye) / f"{number}.png")
    (tmp_path / "eyes" / "0" / "bad.png").touch()
    options = "--from", "fundus", "--repeats", "--steps", 60
    result = cli("train", tmp_path / "eyes", "-o", tmp_path / "run", *options)
    assert result.exit_code == 0 and "On held-out eyes" in result.stdout
    assert f"Passed over: {tmp_path}/eyes/0/bad.png: the file is empty\n" in result.stderr
    truth = bursts.view(scene, (90, 60))
    low, models = capture(truth), ("fundus", tmp_path / "run" / "model.keras")
    before, after = (bursts.psnr(retina_tf.upscale(low, model=m), truth) for m in models)
    assert after > before + 0.3
    assert json.loads((tmp_path / "run/run.json").read_text())["version"] == retina_tf.__version__
