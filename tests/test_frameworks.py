"""Export to ONNX and as a SavedModel."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
import strangers

import retina_tf
from retina_tf import InputError
from retina_tf.core import pixels
from retina_tf_export import export, frameworks

SIZES = [(1, 1), (2, 7), (71, 90)]


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def saved(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("saved")
    assert "any size" in cli("export", "fundus", "-o", folder, "--target", "savedmodel").stdout
    return folder


@pytest.mark.parametrize(
    "make",
    [lambda: "fundus", strangers.u_net, strangers.grey_of_a_fixed_size, strangers.globally_pooled],
    ids=["fundus", "strided, with GELU", "grey", "pooled"],
)
def test_onnx_runtime_gives_kerass_pixels_at_any_size(make, crop, tmp_path):
    card = export(model := make(), tmp_path, target="onnx")
    assert names(tmp_path) == {"model.json", *card["files"]}
    assert ("tiler.h" in card["files"]) == (card["halo"] is not None)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    model = retina_tf.load_model(model)
    for height, width in SIZES:
        image = pixels.to_float(crop[:height, :width, : card["input"]["shape"][3]])
        (output,) = session.run(["upscaled"], {"image": np.stack([image, image[::-1]])})
        wanted = retina_tf.upscale(image, model=model)
        np.testing.assert_allclose(output[0].clip(0, 1), wanted, atol=1e-5)


def test_the_saved_model_runs_without_this_package_or_keras(saved, crop, tmp_path):
    images = [pixels.to_float(crop[None, :height, :width]) for height, width in SIZES]
    np.savez(tmp_path / "in.npz", *images)
    program = """
import sys
sys.modules.update(retina_tf=None, retina_tf_export=None, keras=None)
import numpy, tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
serve = model.signatures["serving_default"]
results = [model.serve(image).numpy() for image in numpy.load("in.npz").values()]
assert numpy.array_equal(serve(image=numpy.load("in.npz")["arr_2"])["output_0"], results[2])
numpy.savez("out.npz", *results)
"""
    subprocess.run([sys.executable, "-c", program, saved / "saved_model"], cwd=tmp_path, check=True)
    model = retina_tf.load_model("fundus")
    for image, output in zip(images, np.load(tmp_path / "out.npz").values(), strict=True):
        np.testing.assert_allclose(output, model(image), atol=1e-6)


@pytest.mark.parametrize("target", ["onnx", "savedmodel"])
def test_what_differs_from_keras_at_odd_sizes_is_not_written(target, tmp_path, monkeypatch):
    def brighter_at_odd_heights(probed):
        return lambda image: (
            probed.model(image) + 0.01 * keras.ops.cast(keras.ops.shape(image)[1] % 2, "float32")
        )

    monkeypatch.setattr(frameworks, "_of_any_size", brighter_at_odd_heights)
    with pytest.raises(InputError, match=rf"{target} changes a pixel by 2\.\d levels"):
        export(strangers.grey_of_a_fixed_size(), tmp_path / "out", target=target)
    assert not (tmp_path / "out").exists()


def test_what_onnx_cannot_take_is_one_line(tmp_path, monkeypatch):
    image = keras.Input((None, None, 3))
    with pytest.raises(InputError, match=r"has a layer that cannot go to onnx$"):
        export(keras.Model(image, keras.ops.erfinv(image / 2)), tmp_path, target="onnx")
    with pytest.raises(InputError, match=r"takes only float32$"):
        export("fundus", tmp_path, target="onnx", precision="int8")
    monkeypatch.setitem(sys.modules, "tf2onnx", None)
    with pytest.raises(InputError, match=r"install retina-tf's onnx extra$"):
        export("fundus", tmp_path, target="onnx")
    assert not names(tmp_path)


def test_a_saved_model_is_replaced_only_if_it_is_as_an_export_left_it(saved, tmp_path):
    for name in ("kept", "replaced"):
        shutil.copytree(saved, tmp_path / name)
    (tmp_path / "kept/saved_model/variables/variables.index").write_text("tuned since")
    with pytest.raises(InputError, match=r"variables\.index: would be overwritten"):
        export("fundus", tmp_path / "kept", target="savedmodel")
    assert names(tmp_path / "kept") == names(saved)
    card = export(strangers.grey_of_a_fixed_size(), tmp_path / "replaced", target="onnx")
    assert names(tmp_path / "replaced") == {"model.json", *card["files"]}
    assert card == json.loads((tmp_path / "replaced/model.json").read_text())


def test_a_users_c_files_beside_an_export_of_0_3_0_are_kept(tmp_path):
    old = Path(__file__).parent / "fixtures/release_0_3_0/export"
    shutil.copytree(old, tmp_path, dirs_exist_ok=True)
    (tmp_path / "example.c").write_text("mine")
    with pytest.raises(InputError, match=r"example\.c: would be overwritten"):
        export("fundus", tmp_path)
    assert names(tmp_path) == names(old) | {"example.c"}
