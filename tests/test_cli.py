import subprocess
import sys

from PIL import Image

from retina_tf.models import NETWORKS
from retina_tf_cli.main import COMMANDS, main


def test_demo_saves_a_picture(cli, tmp_path):
    assert cli("demo", "-o", tmp_path / "new").exit_code == 0
    width, height = Image.open(tmp_path / "new" / "retina-tf-demo.png").size
    assert width > 2.5 * height > 1000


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
    program = "from retina_tf_cli.main import run; run()"
    options = ["-o", tmp_path, "--model", NETWORKS["fundus"].file(2, "keras")]
    command = [sys.executable, "-c", program, "upscale", photos / "images", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("4 upscaled\n", "")


def test_libraries_start_quietly_from_python():
    program = """
import numpy, retina_tf
image = numpy.zeros((4, 4, 3), "float32")
print(retina_tf.upscale(image).shape, retina_tf.load_model()(image[None]).shape)
raise SystemExit("the program's own words")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("(8, 8, 3) (1, 8, 8, 3)\n", "the program's own words\n")
