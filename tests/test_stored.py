"""What release 0.3.0 wrote still opens."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import retina_tf
from retina_tf import train
from retina_tf_export import export

pytestmark = pytest.mark.usefixtures("short_runs")
STORED = Path(__file__).parent / "fixtures" / "release_0_3_0"


def picture(name):
    return np.asarray(Image.open(STORED / f"{name}.png"))


def levels_from(name, model):
    return np.abs(
        retina_tf.upscale(picture("input"), model=model) - picture(name).astype(int)
    ).max()


@pytest.fixture
def run(photos, tmp_path):
    """Stopped at step 20 of 40."""
    shutil.copytree(STORED / "unfinished", tmp_path / "run")
    settings = tmp_path / "run" / "run.json"
    settings.write_text(settings.read_text().replace("PHOTOS", photos.resolve().as_posix()))
    return partial(train, photos, tmp_path / "run", start_from="fundus", steps=40, optimizer="sgd")


def test_a_model_and_an_export_give_the_same_pixels():
    assert levels_from("keras", STORED / "model.keras") <= 1
    assert levels_from("tflite", STORED / "export" / "model.tflite") <= 1


def test_a_model_is_exported_again_over_its_export(tmp_path):
    shutil.copytree(STORED / "export", tmp_path / "export")
    card = export(STORED / "model.keras", tmp_path / "export", target="npu")
    assert (card["retina_tf_export"], card["halo"], card["loss_bound_db"]) == (1, 7, 0.1)
    assert levels_from("keras", tmp_path / "export" / "model.tflite") <= 1


def test_a_model_is_tuned_again(photos, tmp_path):
    outcome = train(photos, tmp_path, start_from=STORED / "model.keras", steps=20)
    assert outcome.after.psnr > outcome.before.psnr
    assert retina_tf.load_model(tmp_path / "model.keras").get_layer("conv3").dilation_rate == (2, 2)


def test_an_unfinished_run_goes_on_with_its_own_network(run):
    steps = []
    run(progress=lambda step, _: steps.append(step))
    assert steps == [40]
    # Twenty small steps on from the checkpoint, it is all but the model that 0.3.0 finished with.
    resumed, finished = (retina_tf.load_model(f / "model.keras") for f in (run.args[1], STORED))
    for ours, theirs in zip(resumed.get_weights(), finished.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.02)


def test_a_finished_run_keeps_its_model(run):
    shutil.copy(STORED / "model.keras", run.args[1])
    assert run().was_finished
    assert (run.args[1] / "model.keras").read_bytes() == (STORED / "model.keras").read_bytes()
