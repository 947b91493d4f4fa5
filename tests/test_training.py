import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from retina_tf.training.run import Settings, train

import retina_tf
from retina_tf.data.marks import random_marks
from retina_tf.datasets import find_photographs
from retina_tf.models import parts
from retina_tf.training import recipes
from retina_tf.training.feed import split_photographs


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
    assert [int(row["step"]) for row in rows] == [20, 40, 60, 80, 90, 100]
    assert float(rows[-1]["validation_gain"]) > float(rows[0]["validation_gain"]) + 0.25
    assert np.asarray(Image.open(trained / "history.png")).std() > 0
    flat = np.full((5, 5, 3), 200, np.uint8)
    assert (retina_tf.upscale(flat, model=trained / "model.keras") == 200).all()


def test_resuming_equals_an_unbroken_run_and_keeps_layers_frozen(photos, tmp_path):
    settings = Settings(photos, start_from="fundus", freeze=2, steps=30, noise=(12, 14))
    train(settings, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path / "broken", progress=interrupt_at(20))
    steps = []
    train(settings, tmp_path / "broken", progress=lambda step, _: steps.append(step))
    assert steps == [30]
    whole, resumed = (tmp_path / name / "model.keras" for name in ("whole", "broken"))
    assert unchanged("fundus", resumed) == [True, True, False, False, False]
    np.testing.assert_allclose(*(np.concatenate(learned(m)) for m in (whole, resumed)), atol=1e-5)
    assert len(retina_tf.load_model(resumed).trainable_weights) == 10


def test_the_papers_second_stage_trains_only_the_third_layer(photos, tmp_path):
    settings = Settings(photos, "srcnn", natural=photos / "images", steps=8, optimizer="sgd")
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path, progress=interrupt_at(6))
    before = dict(np.load(tmp_path / "checkpoint.npz"))
    train(settings, tmp_path)
    after = np.load(tmp_path / "checkpoint.npz")
    weights = [name for name in before if name.startswith("weight")]
    moved = [after[name].shape for name in weights if not np.array_equal(before[name], after[name])]
    assert moved == [(1,), (5, 5, 32, 1)]


@pytest.mark.parametrize(
    ("name", "input_noise", "target_noise"),
    [("srcnn-plain", 0, 0), ("srcnn-noise", 4.3, 0), ("srcnn", 4.3, 0), ("srcnn-literal", 0, 6)],
)
def test_recipes_put_the_noise_where_they_say(name, input_noise, target_noise):
    pairing = recipes.get_recipe(name, 2).pairing
    example = pairing(tf.fill((96, 96, 3), 100), tf.constant([0, 1]), 0)
    assert np.std(example["input"]) * 255 == pytest.approx(input_noise, abs=0.3)
    assert np.std(example["target"]) * 255 == pytest.approx(target_noise, abs=0.3)


def test_erasing_or_exaggerating_a_mark_costs_and_keeping_it_does_not():
    marks = random_marks(80, tf.constant([0, 1]))[None]

    def cost(kept):
        return float(recipes.fundus(2).stages[-1].contrast(kept * marks, 0.8 * marks, marks))

    assert cost(0.3) > cost(0.7) > cost(0.9) == cost(1.0) == 0 < cost(1.3)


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
from retina_tf.training.run import Settings, train
photos, folder = map(pathlib.Path, sys.argv[1:])
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
train(Settings(photos, steps=40), folder, strategy=strategy)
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
        (photos, "--freeze", 5): "only 5 layers",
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
