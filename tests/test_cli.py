import os
import subprocess
import sys

import pytest
from PIL import Image

import retina_tf
import retina_tf_export
from retina_tf.core import quiet
from retina_tf.models import NETWORKS
from retina_tf_cli.main import COMMANDS, main


def program(*arguments, **variables):
    command = [sys.executable, "-c", "from retina_tf_cli.main import run; run()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_demo_saves_a_picture(cli, tmp_path):
    assert cli("demo", "-o", tmp_path / "new").exit_code == 0
    width, height = Image.open(tmp_path / "new" / "retina-tf-demo.png").size
    assert width > 2.5 * height > 1000


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("demo -o demo.jpg", "demo.jpg: the picture's name must end in .png"),
        ("export fundus -o mine.tflite", "give a folder, such as mine"),
        ("train run -o mine.keras", "give a folder, such as mine"),
        ("upscale eye.mp4 -o out.png", "eye.mp4: a video; `retina-tf fuse`"),
        ("upscale eye.mp4 -o out.png --model run", "run: a folder; name the file in it, run/model"),
        ("export run -o out", "run: a folder; name the file in it, run/model.keras"),
        ("upscale eye.mp4 -o out.png --model run/modle.keras", "run/modle.keras: no such file"),
    ],
)
def test_a_likely_slip_is_explained_and_writes_nothing(command, words, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    for name in ("run/model.keras", "eye.mp4"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypmp42")
    result = cli(*command.split())
    assert result.exit_code and words in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["eye.mp4", "run"]


def test_the_documented_packages_need_no_import_of_their_own():
    program = """
import retina_tf
assert {"upscale", "batch"} <= set(dir(retina_tf))
retina_tf.runtime.Upscaler, retina_tf.batch.upscale_files
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_models_lists_what_upscale_takes(cli):
    names = [line.split()[0] for line in cli("models").stdout.splitlines()]
    assert names == ["fundus", "fundus-large", "srcnn", "wls", "bicubic"]


def test_every_option_has_help():
    options = [p for name in COMMANDS for p in main.get_command(None, name).params]
    assert [p.name for p in options if p.param_type_name == "option" and not p.help] == []


def test_help_imports_nothing_heavy():
    program = """
import sys
from retina_tf_cli.main import main
main(["--help"], standalone_mode=False)
assert not {"numpy", "rich"} & set(sys.modules)
"""
    assert "upscale" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_tensorflows_logging_does_not_reach_the_terminal(photos, tmp_path):
    options = ["-o", tmp_path, "--model", NETWORKS["fundus"].file(2, "keras")]
    done = program("upscale", photos / "images", *options)
    assert (done.stdout, done.stderr) == ("4 upscaled\n", "")


def test_libraries_start_quietly_from_python():
    program = """
import os, numpy, retina_tf
image = numpy.zeros((4, 4, 3), "float32")
print(retina_tf.upscale(image).shape, retina_tf.load_model()(image[None]).shape)
import tensorflow as tf
assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
assert not tf.config.experimental.tensor_float_32_execution_enabled()
raise SystemExit("the program's own words")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("(8, 8, 3) (1, 8, 8, 3)\n", "the program's own words\n")


def test_a_program_may_start_tensorflow_first_and_choose_tf32_afterwards():
    import tensorflow as tf

    tf.constant(0)  # after which its devices cannot be set up
    quiet._set_up_for_a_gpu.cache_clear()
    for is_on_after_our_start in (False, True):
        tf.config.experimental.enable_tensor_float_32_execution(True)
        quiet.start_tensorflow()
        assert tf.config.experimental.tensor_float_32_execution_enabled() == is_on_after_our_start
    tf.config.experimental.enable_tensor_float_32_execution(False)


@pytest.mark.parametrize("encoding", ["ascii", "cp437"])
def test_a_console_that_lacks_a_character_gets_it_spelled(encoding, photos, tmp_path):
    done = program("models", PYTHONIOENCODING=encoding)
    assert (done.returncode, done.stderr) == (0, "") and "x2" in done.stdout
    (model := tmp_path / "眼.tflite").write_bytes(
        NETWORKS["fundus"].file(2, "int8.tflite").read_bytes()
    )
    options = ["-o", tmp_path / "out", "--model", model, "--scale", "3"]
    done = program("upscale", photos / "images", *options, PYTHONIOENCODING=encoding)
    assert done.stderr.endswith("\\u773c.tflite: a x2 model cannot enlarge by 3\n")


@pytest.mark.parametrize("command", ["export", "upscale", "train"])
def test_a_keras_backend_that_a_command_cannot_use_is_one_line(command, photos, tmp_path):
    model = NETWORKS["fundus"].file(2, "keras")
    given = {"export": [model], "upscale": [photos, "--model", model], "train": [photos]}[command]
    done = program(command, *given, "-o", tmp_path / "out", KERAS_BACKEND="jax")
    assert done.stderr == "Error: KERAS_BACKEND is jax, but this needs it to be tensorflow\n"
    assert done.returncode == 1 and not (tmp_path / "out").exists()


def test_a_keras_backend_that_a_function_cannot_use_is_an_input_error(monkeypatch, crop, tmp_path):
    model = retina_tf.load_model()
    monkeypatch.setattr("keras.backend.backend", lambda: "jax")
    for use in (
        lambda: retina_tf.upscale(crop, model=model),
        lambda: retina_tf_export.export(model, tmp_path),
    ):
        with pytest.raises(retina_tf.InputError, match=r"^KERAS_BACKEND is jax"):
            use()


def test_a_command_without_keras_takes_any_backend(photos, tmp_path):
    done = program("upscale", photos / "images", "-o", tmp_path, KERAS_BACKEND="jax")
    assert (done.stdout, done.stderr) == ("4 upscaled\n", "")
