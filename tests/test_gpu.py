"""LiteRT's GPU accelerator, on the software Vulkan driver that comes with Debian's chromium."""

import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import strangers
from PIL import Image

import retina_tf
from retina_tf import InputError
from retina_tf.runtime import gpu
from retina_tf_export import export

DRIVER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
CLI = "from retina_tf_cli.main import run; run()"
pytestmark = pytest.mark.skipif(
    not (DRIVER.exists() or os.environ.get("CI")), reason="needs Debian's chromium"
)


def python(program, *arguments, **variables):
    """In a process of its own, since Vulkan reads its variables once."""
    variables = {"VK_ICD_FILENAMES": str(DRIVER), "LD_LIBRARY_PATH": str(DRIVER.parent)} | variables
    variables = {name: value for name, value in (os.environ | variables).items() if value}
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture
def inputs(tmp_path, retina):
    (folder := tmp_path / "in").mkdir()
    corner = np.maximum(retina[:128, :301], np.random.default_rng(0).integers(0, 5, (128, 301, 3)))
    corner = corner.astype(np.uint8)  # whose grainy surround the network is spared
    Image.fromarray(corner).save(folder / "rim.png")
    Image.fromarray(retina[300:333, 150:181, 1] * np.uint16(257)).save(folder / "deep.png")
    return folder


def test_upscale_is_within_a_level_of_the_cpu_and_resumes_there(inputs, cli, tmp_path):
    done = python(CLI, "upscale", inputs, "-o", tmp_path / "out", "--device", "gpu")
    assert (done.stdout, done.stderr) == ("2 upscaled\n", "")
    for path in inputs.iterdir():
        wanted = retina_tf.upscale(np.array(Image.open(path))).astype(int)
        assert np.abs(np.array(Image.open(tmp_path / "out" / path.name)) - wanted).max() <= 1
    assert cli("upscale", inputs, "-o", tmp_path / "out").stdout == "2 already done\n"


def test_every_operator_of_a_gpu_export_is_on_the_accelerator(crop, tmp_path):
    for model, precision in (("fundus", "int8"), (strangers.u_net(), "float16")):
        export(model, tmp_path / precision, target="gpu", precision=precision, tile=24)
    np.save(tmp_path / "frame.npy", crop[:37, :29])
    program = """
import multiprocessing, sys, numpy
from retina_tf import InputError
from retina_tf.runtime import Upscaler, gpu
from retina_tf.upscaling.wls import KERNEL_FILE

def refusal(use):
    try:
        use()
    except InputError as error:
        print(error, flush=True)

frame = numpy.load(f"{sys.argv[1]}/frame.npy")
for precision in ("int8", "float16"):
    path = f"{sys.argv[1]}/{precision}/model.tflite"
    upscale = Upscaler(path, device="gpu", threads=2)
    model = gpu.GpuSession(open(path, "rb").read(), path).model
    counts = model.get_delegation_metrics()
    (only,) = counts["accelerators"]
    assert "GPU" in only["accelerator_name"] and model.is_non_cpu_fully_accelerated()
    assert only["delegated_node_count"] == counts["total_node_count"] > 0
    assert numpy.abs(upscale(frame) - Upscaler(path)(frame).astype(int)).max() <= 1
child = multiprocessing.get_context("fork").Process(target=refusal, args=[lambda: upscale(frame)])
child.start()
child.join(60)
refusal(lambda: Upscaler(KERNEL_FILE, device="gpu"))
"""
    done = python(program, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    forked, unfit = done.stdout.splitlines()
    assert "a forked process cannot use it" in forked
    assert unfit.endswith("wls.tflite: the GPU cannot run all its operators")


def test_tiling_in_five_dimensions_that_is_no_resize_is_not_exported_for_a_gpu(tmp_path):
    image = keras.Input((None, None, 3))
    doubled = keras.ops.repeat(keras.layers.Conv2D(6, 1)(image), 2, axis=3)
    model = strangers.around(keras.ops.depth_to_space(doubled, 2), image)
    with pytest.raises(InputError, match=r"does not run .*TILE in 5 dimensions$"):
        export(model, tmp_path, target="gpu", precision="float32", tile=8)


@pytest.mark.parametrize("has_emulator", [False, True])
def test_no_gpu_is_one_line_and_no_output(has_emulator, inputs, tmp_path):
    variables = {"VK_ICD_FILENAMES": str(tmp_path / "absent.json")}
    if has_emulator:  # as the system's only driver, which the user did not ask for
        variables = {"VK_ICD_FILENAMES": None, "VK_ADD_DRIVER_FILES": str(DRIVER)}
        variables["VK_LOADER_DRIVERS_SELECT"] = DRIVER.name
    done = python(CLI, "upscale", inputs, "-o", tmp_path / "out", "--device", "gpu", **variables)
    (line,) = done.stderr.splitlines()
    assert line.startswith("Error: device gpu: no usable GPU")
    assert ("SwiftShader" in line) == has_emulator
    assert done.returncode == 1 and not (tmp_path / "out").exists()


@pytest.mark.parametrize("wrong", [0.0, np.nan])
def test_a_gpu_that_computes_wrongly_is_refused(wrong):
    window = np.full((4, 4, 3), 0.5, np.float32)
    with pytest.raises(InputError, match=r"^m: the GPU gives other pixels"):
        gpu.check_against_cpu(lambda x: x * wrong, lambda x: x, window, "m")
