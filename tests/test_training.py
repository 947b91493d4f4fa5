import csv
import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import retina_tf
from retina_tf import train
from retina_tf.data.marks import Marks
from retina_tf.datasets import find_photographs
from retina_tf.models import parts
from retina_tf.training import losses, precision, recipes
from retina_tf.training.feed import split_photographs
from retina_tf.training.fit import fit, make_optimizer

pytestmark = pytest.mark.usefixtures("short_runs")
STORED = Path(__file__).parent / "fixtures" / "release_0_3_0" / "model.keras"


def learned(model):
    layers = parts.learned_layers(retina_tf.load_model(model))
    return [np.concatenate([w.ravel() for w in layer.get_weights()]) for layer in layers]


def unchanged(first, second):
    return [np.array_equal(a, b) for a, b in zip(learned(first), learned(second), strict=True)]


def interrupt_at(wanted):
    def progress(step, steps):
        if step >= wanted:
            raise KeyboardInterrupt

    return progress


def test_a_run_learns_and_leaves_its_record(trained):
    rows = list(csv.DictReader((trained / "history.csv").read_text().splitlines()))
    assert [int(row["step"]) for row in rows] == [20, 40, 60, 76, 90, 100]
    assert float(rows[-1]["validation_gain"]) > float(rows[0]["validation_gain"]) + 0.5
    assert np.asarray(Image.open(trained / "history.png")).std() > 0
    flat = np.full((5, 5, 3), 200, np.uint8)
    assert (retina_tf.upscale(flat, model=trained / "model.keras") == 200).all()


def test_resuming_equals_an_unbroken_run_and_keeps_layers_frozen(photos, tmp_path):
    run = partial(train, photos, start_from="fundus", freeze=2, steps=30, noise=(12, 14))
    run(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", progress=interrupt_at(20))
    steps = []
    run(tmp_path / "broken", progress=lambda step, _: steps.append(step))
    assert steps == [30]
    whole, resumed = (tmp_path / name / "model.keras" for name in ("whole", "broken"))
    assert unchanged("fundus", resumed) == [True, True, False, False, False, False, False]
    np.testing.assert_allclose(*(np.concatenate(learned(m)) for m in (whole, resumed)), atol=1e-5)
    assert len(retina_tf.load_model(resumed).trainable_weights) == 14


def test_the_papers_second_stage_trains_only_the_third_layer(photos, tmp_path):
    run = partial(
        train, photos, recipe="srcnn", natural=photos / "images", steps=8, optimizer="sgd"
    )
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, progress=interrupt_at(6))
    before = dict(np.load(tmp_path / "checkpoint.npz"))
    run(tmp_path)
    after = np.load(tmp_path / "checkpoint.npz")
    weights = [name for name in before if name.startswith("weight")]
    moved = [after[name].shape for name in weights if not np.array_equal(before[name], after[name])]
    assert moved == [(1,), (5, 5, 32, 1)]


@pytest.mark.parametrize(
    ("name", "input_noise", "target_noise"),
    [("srcnn-plain", 0, 0), ("srcnn-noise", 4.3, 0), ("srcnn", 4.3, 0), ("srcnn-literal", 0, 6)],
)
def test_recipes_put_the_noise_where_they_say(name, input_noise, target_noise):
    pairing = recipes.get_recipe(name, 2).sources[0].pairing
    example = pairing(tf.fill((96, 96, 3), 100), tf.constant([0, 1]), 0)
    assert np.std(example["input"]) * 255 == pytest.approx(input_noise, abs=0.3)
    assert np.std(example["target"]) * 255 == pytest.approx(target_noise, abs=0.3)


def test_erasing_or_exaggerating_a_mark_costs_and_keeping_it_does_not():
    marks, contrast = Marks((1, 2), (5, 10))(80, 2, tf.constant([0, 1]))[None], recipes.SMALLEST[0]

    def cost(share):
        ours, bicubics = (losses.kept_contrast(x * marks, marks, 2)[0] for x in (share, 0.8))
        return float(contrast(ours, bicubics))

    assert cost(0.3) > cost(0.7) > cost(0.9) == cost(1.0) == 0 < cost(1.3)


def test_soap_solves_a_least_squares_problem_on_which_adam_crawls():
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(12, 12)))[0] * np.logspace(0, -2, 12)
    inputs, answer = np.float32(rng.normal(size=(256, 12)) @ mixing.T), rng.normal(size=(12, 3))
    examples = tf.data.Dataset.from_tensor_slices({"x": inputs, "y": np.float32(inputs @ answer)})
    batches = examples.repeat().batch(15)

    def distance(name):
        weights, optimizer = (
            keras.Variable(np.zeros((12, 3), "f")),
            make_optimizer(name, 0.03, 3000),
        )
        optimizer.build([weights])

        def loss_of(batch):
            return tf.reduce_mean((batch["x"] @ weights - batch["y"]) ** 2)

        list(fit(loss_of, batches, optimizer, [weights], 3000))
        return np.abs(weights.numpy() - answer).max()

    assert distance("soap") < 0.01 and distance("adam") > 0.1


def test_a_finished_run_stays_and_a_changed_one_is_refused(cli, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "FLAGS", set())
    shutil.copytree(photos / "images", tmp_path / "photos")
    start, run = retina_tf.load_model("fundus"), tmp_path / "run"
    start.save(tmp_path / "start.keras")
    command = (
        "train",
        tmp_path / "photos",
        "-o",
        run,
        "--from",
        tmp_path / "start.keras",
        "--steps",
        1,
        "--bfloat16",
    )
    printed = cli(*command).stdout
    assert "photos: took 4 photographs; left none" in printed and "Training in float32" in printed
    written = (run / "model.keras").stat().st_mtime_ns
    assert "was finished" in cli(*command).stdout
    start.get_layer("conv3").bias.assign_add([0.1] * 32)
    start.save(tmp_path / "start.keras")
    assert "the starting weights changed since" in cli(*command).stderr
    (tmp_path / "photos" / "0.png").unlink()
    stored = json.loads((run / "run.json").read_text())
    stored["made_from"]["recipe"] = "another release's"
    (run / "run.json").write_text(json.dumps(stored))
    assert "the recipe and the files of photos and the starting" in cli(*command).stderr
    assert (run / "model.keras").stat().st_mtime_ns == written


@pytest.mark.parametrize(("flags", "has_it"), [("avx2 fma", False), ("avx2 avx512_bf16", True)])
def test_bfloat16_is_used_only_where_the_processor_has_it(flags, has_it, tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "PROCESSOR", tmp_path / "cpuinfo")
    precision.PROCESSOR.write_text(f"flags : {flags}\n")
    assert precision.has_bfloat16() == has_it


def test_validation_photographs_are_never_trained_on(photos):
    photographs = find_photographs(photos)
    training, held_out = split_photographs(photographs)
    assert held_out and set(training) == set(photographs) - set(held_out)
    assert split_photographs(photographs[::-1])[1] == held_out


def test_several_devices_share_the_work(photos, tmp_path):
    program = """
import sys, pathlib, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from retina_tf import train
from retina_tf.data import pipeline
from retina_tf.training import feed
photos, folder = map(pathlib.Path, sys.argv[1:])
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
pipeline.POOL, feed.VALIDATION_EXAMPLES = 64, 16
train(photos, folder, start_from="fundus", noise=(12, 14), steps=40, strategy=strategy)
"""
    subprocess.run([sys.executable, "-c", program, photos, tmp_path], check=True)
    first, *_, last = csv.DictReader((tmp_path / "history.csv").read_text().splitlines())
    assert float(last["validation_psnr"]) > float(first["validation_psnr"])


def test_mistakes_get_one_line_before_training_starts(cli, photos, trained, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "masks").mkdir()
    Image.new("L", (9, 9)).save(tmp_path / "masks" / "other.png")
    for arguments, words in {
        (tmp_path / "empty",): "empty: no photographs",
        (photos, "--masks", tmp_path / "masks"): "masks: no mask has the name",
        (photos, "--recipe", "best"): "not one of fundus",
        (photos, "--recipe", "srcnn"): "--natural",
        (photos / "images", "--recipe", "srcnn-vessels-only"): "--masks",
        (photos, "--noise", 5, 2): "lower number first",
        (photos, "--from", "srcnn", "--jpeg", 70, 80): "neither --jpeg",
        (photos, "--captures", tmp_path / "empty"): "empty: no photographs",
        (photos, "--from", "fundus-large", "--recipe", "fundus"): "not for a fundus-large",
        (photos, "--freeze", 7): "only 7 layers",
        (photos, "--pairs", photos): "needs two subfolders",
        (photos, "--repeats"): "add --from fundus",
        (photos, "--repeats", "--from", "fundus"): "needs two subfolders",
        (photos, "--repeats", "--from", "fundus", "--noise", 1, 2): "takes no --noise",
        (photos, "--from", STORED, "--scale", 3): "can change its scale",
        (photos, "--from", "srcnn", "--recipe", "fundus"): "not for a srcnn",
    }.items():
        result = cli("train", *arguments, "-o", tmp_path / "run")
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert words in result.stderr
        assert not (tmp_path / "run").exists()
    before = (trained / "model.keras").read_bytes()
    assert "steps 100, not 7" in cli("train", photos, "-o", trained, "--steps", 7).stderr
    assert (trained / "model.keras").read_bytes() == before


def test_a_freshly_trained_model_exports_and_evaluates(cli, trained, photos, tmp_path):
    assert cli("export", trained / "model.keras", "-o", tmp_path, "--photos", photos).exit_code == 0
    both = ["--model", trained / "model.keras", "--model", tmp_path / "model.tflite"]
    rows = json.loads(cli("evaluate", photos, *both, "--metric", "lesions", "--json").stdout)
    for condition in ("clean", "noisy"):
        _, keras, int8 = (row for row in rows["results"] if row["condition"] == condition)
        assert keras["psnr"] - int8["psnr"] <= 0.1
        assert abs(keras["dots"] - int8["dots"]) <= 0.02
