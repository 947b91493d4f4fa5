import functools
import hashlib
import json
import re
import shutil
import subprocess
import sys

import c_example
import numpy as np
import pytest
import strangers
from ai_edge_litert.interpreter import Interpreter

import retina_tf
from retina_tf import InputError
from retina_tf.core import pixels
from retina_tf.models import parts
from retina_tf.models.tiles import Tiles
from retina_tf.runtime import Upscaler
from retina_tf_export import export, exporter, rounding

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture(scope="module", autouse=True)
def shared_work():
    """A shipped network is opened and converted once, for all the tests that export it."""
    opened, made = functools.cache(exporter.open_model), {}
    open_model, make_tiles = exporter.open_model, exporter.Tiles

    def tiles(probed, *rest):
        return made.get(probed) or made.setdefault(probed, make_tiles(probed, *rest))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            exporter,
            "open_model",
            lambda m, s: opened(m, s or 2) if isinstance(m, str) else open_model(m, s),
        )
        patch.setattr(exporter, "Tiles", tiles)
        yield


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def make(model, scale, target, precision, **options):
        folder, model = tmp_path_factory.mktemp("export"), model() if callable(model) else model
        options |= {"scale": scale, "target": target, "precision": precision}
        return folder, export(model, folder, **options)

    return lambda *which, **options: make(*(*which, "int8")[:4], **options)


def example(folder, card, which):
    tensor = card[which]
    return np.fromfile(folder / tensor["example"], tensor["type"]).reshape(tensor["shape"])


@pytest.mark.parametrize(
    ("model", "scale", "target", "precision", "mean_error"),
    [
        ("fundus", 2, "npu", "int8", 0.15),
        ("fundus", 4, "npu", "int8", 0.2),
        ("fundus", 2, "micro", "int8", 0.15),
        ("fundus", 1, "npu", "int8", 0.15),
        ("fundus", 3, "gpu", "float16", 0.1),
        ("srcnn", 3, "cpu", "float32", 0.001),
        ("srcnn", 2, "micro", "int8", 0.4),
    ],
)
def test_an_export_matches_its_card_and_keras(
    exported, crop, model, scale, target, precision, mean_error
):
    folder, card = exported(model, scale, target, precision)
    content = (folder / "model.tflite").read_bytes()
    assert card == json.loads((folder / "model.json").read_text())
    assert card["sha256"] == hashlib.sha256(content).hexdigest()
    assert card["retina_tf_version"] == retina_tf.__version__
    assert card["input"]["type"] == ("uint8" if precision == "int8" else "float32")
    assert card["input"]["shape"][1] == card["tile"] + 2 * card["halo"]
    assert max(card["loss_db"].values()) <= {"fundus": 0.1, "srcnn": 0.3}[model]
    if (model, precision) == ("fundus", "int8"):
        assert len(content) < 64_000
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    interpreter.set_tensor(
        interpreter.get_input_details()[0]["index"], example(folder, card, "input")
    )
    interpreter.invoke()
    output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    assert np.array_equal(output, example(folder, card, "output"))
    frame = crop[:71, :90]
    wanted = retina_tf.load_model(model, scale)(pixels.to_float(frame)[None])[0].numpy()
    output = retina_tf.upscale(frame, model=folder / "model.tflite")
    assert np.abs(output - np.rint(wanted * 255)).mean() < mean_error


def test_fixed_tiles_leave_no_seams_at_any_size(exported, crop):
    small, large = (
        Upscaler(exported("fundus", 2, t)[0] / "model.tflite") for t in ("micro", "npu")
    )
    for height, width in [(1, 1), (3, 128), (64, 64), (65, 127), (96, 49)]:
        assert np.array_equal(small(crop[:height, :width]), large(crop[:height, :width]))


@pytest.mark.parametrize("scale", [1, 2, 4])
def test_vela_leaves_nothing_on_the_cpu(exported, scale, tmp_path):
    pytest.importorskip("ethosu.vela")
    model = exported("fundus", scale, "npu")[0] / "model.tflite"
    options = ["--accelerator-config", "ethos-u55-256", "--output-dir", tmp_path]
    report = subprocess.check_output(
        [sys.executable, "-m", "ethosu.vela", model, *options], text=True
    )
    assert re.search(r"CPU operators = 0 ", report), report


@pytest.mark.parametrize(("model", "scale"), [("fundus", 2), ("fundus", 4), ("srcnn", 2)])
def test_tflite_micro_agrees_within_the_arena(exported, model, scale):
    micro = pytest.importorskip("tflite_micro").runtime
    folder, card = exported(model, scale, "micro")
    assert card["arena_bytes"] <= 256 * 1024
    interpreter = micro.Interpreter.from_file(
        str(folder / "model.tflite"), arena_size=card["arena_bytes"]
    )
    interpreter.set_input(example(folder, card, "input"), 0)
    interpreter.invoke()
    assert (
        np.abs(interpreter.get_output(0) - example(folder, card, "output").astype(int)).max() <= 1
    )


@needs_cc
def test_the_c_array_holds_the_model(exported, tmp_path):
    folder, _ = exported("fundus", 2, "micro")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "model.h"\n'
        "int main(void) { fwrite(retina_tf_model, 1, RETINA_TF_MODEL_BYTES, stdout); }"
    )
    subprocess.run(["cc", "-I", folder, folder / "model.c", "main.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out") == (folder / "model.tflite").read_bytes()


@needs_cc
@pytest.mark.parametrize(
    ("which", "options"),
    [
        (("fundus", 2, "micro"), {}),
        (("fundus", 3, "cpu", "float32"), {"tile": 10}),
        (("fundus", 2, "cpu"), {"signed": True, "tile": 10}),
        ((strangers.u_net, 2, "cpu", "float32"), {"tile": 12}),
        ((strangers.grey_of_a_fixed_size, 3, "cpu", "float32"), {"tile": 7}),
    ],
    ids=["uint8", "float", "signed", "inset and strided", "inset and grey"],
)
def test_the_c_tiler_gives_the_python_runtimes_pixels(exported, retina, tmp_path, which, options):
    folder, card = exported(*which, **options)
    in_c, in_python = c_example.Example(folder, tmp_path), Upscaler(folder / "model.tflite")
    tile, side = card["tile"], card["input"]["shape"][1]
    for height, width in [(1, 1), (2, 7), (tile, tile + 1), (side + 1, side), (3, 2 * side + 5)]:
        frame = retina[300 : 300 + height, 1 : 1 + width]  # across the field's rim
        for given in (frame, frame[..., 1]):
            assert np.array_equal(in_c(given), in_python(given)), given.shape


@needs_cc
def test_the_c_example_streams_and_names_what_is_wrong(exported, crop, tmp_path):
    folder, _ = exported("fundus", 2, "micro")
    program, frames = c_example.Example(folder, tmp_path), np.stack([crop[:9], crop[9:18]])
    wanted = b"".join(Upscaler(folder / "model.tflite")(frame).tobytes() for frame in frames)
    assert program.run(frames.tobytes(), 128, 9).stdout == wanted
    failures = {
        b"cut short": program.run(frames.tobytes()[:100], 128, 9),
        b"the model failed": program.run(frames.tobytes(), 128, 9, tiles=1),
        b"usage": program.run(b"", 128, -9),
    }
    program.bytes[0] -= 1
    failures[b"not the model"] = program.run(frames.tobytes(), 128, 9)
    for words, done in failures.items():
        (line,) = done.stderr.splitlines()
        assert words in line and done.returncode and not done.stdout


@needs_cc
def test_the_c_tiler_keeps_to_strides_and_suits_cpp_beside_the_array(exported, tmp_path):
    (tmp_path / "main.c").write_text(r"""
#include <assert.h>
#include <string.h>
#include "model.h"
#include "tiler.h"
static retina_tf_sample input[RETINA_TF_INPUT_SAMPLES], output[RETINA_TF_OUTPUT_SAMPLES];
static int run(void *context) {
    assert(!context && !memchr(input, 9, sizeof input) && memchr(input, 2, sizeof input));
    return !memset(output, 7, sizeof output);
}
int main(void) {
    uint8_t pixels[] = {1, 9, 9, 2}, result[12] = {0};
    retina_tf_network network = {input, output, run, NULL};
    retina_tf_frame frame = {pixels, 1, 2, 1, 3};
    assert(retina_tf_upscale(&network, &frame, result, 1) == RETINA_TF_BAD_FRAME);
    assert(!retina_tf_upscale(&network, &frame, result, 3));
    assert(!memcmp(result, "\7\7\0\7\7\0\7\7\0\7\7\0", 12));
    frame.height = 0;
    assert(retina_tf_upscale(&network, &frame, result, 3) == RETINA_TF_BAD_FRAME);
}
""")
    source = ["-I", exported("fundus", 2, "micro")[0], "main.c"]
    as_cpp = ["-x", "c++", "-fsyntax-only", *c_example.WARNINGS]
    for options in (as_cpp, c_example.STRICT):
        subprocess.run(["cc", *options, *source], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "a.out").returncode == 0


def test_fitting_rescues_what_rounding_spoils(tmp_path):
    model = retina_tf.load_model("fundus")
    first, second = parts.learned_layers(model)[:2]
    # A channel that never fires, with a huge weight on it: the int8 grid of the rest gets coarse.
    (kernel, bias), (following, its_bias) = first.get_weights(), second.get_weights()
    kernel[..., 0], bias[0], following[1, 1, 0] = 0, -1, 40 * np.abs(following).max()
    first.set_weights([kernel, bias])
    second.set_weights([following, its_bias])
    model.save(tmp_path / "m.keras")
    card = export(tmp_path / "m.keras", tmp_path / "out")
    assert card["fine_tuned"]
    assert max(card["loss_db"].values()) <= 0.1


def test_a_failed_check_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="cannot go to npu: Ethos-U55"):
        export("fundus", tmp_path / "out", scale=3, target="npu")
    with pytest.raises(InputError, match="target coral: not one of"):
        export("fundus", tmp_path / "out", target="coral")
    with pytest.raises(InputError, match="absent: no photographs"):
        export("fundus", tmp_path / "out", photos=str(tmp_path / "absent"))
    with pytest.raises(InputError, match="takes only int8"):
        export("fundus", tmp_path / "out", target="micro", precision="float16")
    with pytest.raises(InputError, match="over the bound"):
        export("fundus", tmp_path / "out", max_loss=-1)
    with pytest.raises(InputError, match="does not run GELU"):
        export(strangers.u_net(), tmp_path / "out", target="micro")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("precision", "levels"), [("float32", 1.5), ("int8", 15)])
def test_a_file_that_is_not_the_model_is_not_written(precision, levels, tmp_path, monkeypatch):
    graph_of = Tiles.graph

    def brighter_in_one_phase(tiles, tile):
        graph = graph_of(tiles, tile)
        last = next(conv for conv in graph.named("CONV_2D") if conv.inputs[1].shape[:2] == (12, 3))
        last.inputs[2].value[0] += levels / 255
        return graph

    monkeypatch.setattr(Tiles, "graph", brighter_in_one_phase)
    with pytest.raises(InputError, match="changes a pixel by"):
        export("fundus", tmp_path / "out", precision=precision, max_loss=100)
    assert not (tmp_path / "out").exists()


def test_only_an_exports_own_unchanged_files_are_replaced_or_deleted(exported, tmp_path):
    shutil.copytree(exported("fundus", 2, "micro")[0], tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.c").write_text("mine")
    export("fundus", tmp_path)
    assert (tmp_path / "model.c").read_text() == "mine" and not (tmp_path / "model.h").exists()
    with pytest.raises(InputError, match=r"model\.c: would be overwritten"):
        export("fundus", tmp_path, target="micro")
    for name in ("README.md", "model.json"):
        (tmp_path / name).write_text("[]")
        with pytest.raises(InputError, match=f"{name}: would be overwritten"):
            export("fundus", tmp_path)


def test_a_model_that_does_not_match_its_card_is_refused(exported, crop, tmp_path):
    shutil.copytree(exported("fundus", 2, "micro")[0], tmp_path, dirs_exist_ok=True)
    retina_tf.upscale(crop, model=tmp_path / "model.tflite")
    shutil.copy(exported("fundus", 2, "npu")[0] / "model.tflite", tmp_path)
    with pytest.raises(InputError, match=r"does not match the checksum in model\.json"):
        retina_tf.upscale(crop, model=tmp_path / "model.tflite")


def test_rounding_keeps_a_zero_sum():
    kernel = np.random.default_rng(0).normal(size=(8, 5, 5, 3))
    kernel -= kernel.mean(axis=(1, 2), keepdims=True)
    levels, steps = rounding.keeping_sums(kernel)
    assert np.array_equal(levels, np.rint(levels)) and not levels.sum(axis=(1, 2)).any()
    assert np.abs(levels - kernel / steps[:, None, None, None]).max() < 1


def test_an_srcnn_trained_elsewhere_is_exported_exactly(crop, tmp_path):
    model, rng = retina_tf.load_model("srcnn"), np.random.default_rng(0)
    for layer in parts.learned_layers(model):
        layer.set_weights([w + rng.normal(0, 1e-3, w.shape) for w in layer.get_weights()])
    export(model, tmp_path, precision="float32", tile=16)
    image = pixels.to_float(crop[:30, :30])
    np.testing.assert_allclose(
        Upscaler(tmp_path / "model.tflite")(image), model(image[None])[0], atol=1e-5
    )
