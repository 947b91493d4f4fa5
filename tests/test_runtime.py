import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from retina_tf import InputError
from retina_tf.models import NETWORKS
from retina_tf.runtime import Contract, Upscaler, litert, runner
from retina_tf.runtime.tiling import haloed_spans, inset_spans, upscale_tiles

INT8 = NETWORKS["fundus"].file(2, "int8.tflite")
sides = st.integers(1, 30)


def haloed(frame, networks, scale, halo, tile):
    spans = (haloed_spans(*lengths, halo) for lengths in zip(frame.shape, tile, strict=False))
    return upscale_tiles(frame, networks, scale, *spans)


@given(size=st.tuples(sides, sides), tile=st.tuples(sides, sides), threads=st.integers(1, 3))
def test_any_tiling_gives_the_whole_frame_result(size, tile, threads):
    def whole(frame):
        return ndimage.maximum_filter(frame, (5, 5, 1), mode="nearest").repeat(3, 0).repeat(3, 1)

    frame = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    networks = [lambda window: whole(window)[6:-6, 6:-6]] * threads
    assert np.array_equal(haloed(frame, networks, 3, 2, tile), whole(frame))


@given(size=st.tuples(st.integers(4, 60), st.integers(4, 60)), side=st.integers(5, 40))
def test_inset_windows_pad_only_where_the_frame_does(size, side):
    def whole(frame):
        return ndimage.minimum_filter(frame, (5, 5, 1), mode="constant").repeat(2, 0).repeat(2, 1)

    frame = np.random.default_rng(0).integers(1, 256, (*size, 3), np.uint8)
    spans = (inset_spans(length, side, Contract(2, 2)) for length in size)
    assert np.array_equal(upscale_tiles(frame, [whole], 2, *spans), whole(frame))


@pytest.mark.parametrize("name", ["fundus", "srcnn"])
def test_tiled_equals_untiled(name, crop, monkeypatch):
    upscaler = Upscaler(NETWORKS[name].file(3, "int8.tflite"))
    untiled = upscaler(crop)
    monkeypatch.setattr(runner, "TILE", 23)
    assert np.array_equal(upscaler(crop), untiled)


def test_a_flat_surround_is_run_once_and_a_speck_in_it_is_kept():
    frame, calls = np.full((40, 400, 3), 7, np.uint8), []
    frame[21, 381] = 9

    def network(window):
        calls.append(window)
        return window[1:-1, 1:-1] + 1

    output = haloed(frame, [network], scale=1, halo=1, tile=(40, 40))
    assert np.array_equal(output, frame + 1) and len(calls) == 2


@pytest.mark.parametrize("failing", range(4))
def test_a_tile_that_fails_fails_its_frame(failing):
    def network(window):
        if window[0, 0, 0] == failing:
            raise RuntimeError("no memory")
        return window

    frame = np.arange(4, dtype=np.uint8).reshape(2, 2, 1)
    with pytest.raises(RuntimeError, match="no memory"):
        haloed(frame, [network] * 2, scale=1, halo=0, tile=(1, 1))


def test_int8_refuses_to_drop_precision():
    with pytest.raises(InputError, match="precision"):
        Upscaler(INT8)(np.zeros((4, 4), np.uint16))


@pytest.mark.parametrize("content", [b"", b"not a model", INT8.read_bytes()[:5000]], ids=len)
def test_a_damaged_file_is_named(content, tmp_path):
    (tmp_path / "m.tflite").write_bytes(content)
    with pytest.raises(InputError, match=r"m\.tflite: damaged"):
        Upscaler(tmp_path / "m.tflite")


def test_a_delegate_reaches_the_interpreter(crop, monkeypatch):
    seen, real = [], litert.Interpreter

    def interpreter(experimental_delegates, **options):
        seen.append(experimental_delegates)
        return real(**options)

    expected = Upscaler(INT8)(crop)
    monkeypatch.setattr(litert, "Interpreter", interpreter)
    assert np.array_equal(Upscaler(INT8, delegate="accelerator")(crop), expected)
    assert seen == [["accelerator"]]


def test_the_stream_example_needs_only_numpy_and_litert(crop):
    example = Path(__file__).parents[1] / "examples" / "stream.py"
    absent = ["tensorflow", "keras", "cv2", "PIL", "scipy", "skimage", "click", "imagecodecs"]
    program = (
        f"import sys, runpy; sys.modules.update(dict.fromkeys({absent}));"
        f"runpy.run_path({str(example)!r})"
    )
    frames = np.stack([crop, crop[::-1]])
    command = [sys.executable, "-c", program, INT8, "128", "96"]
    output = subprocess.check_output(command, input=frames.tobytes())
    assert output == b"".join(Upscaler(INT8)(frame).tobytes() for frame in frames)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_upscales_or_says_why_not():
    program = """
import multiprocessing, sys, threading, numpy, retina_tf
image = numpy.random.default_rng(0).integers(0, 255, (300, 300, 3), "uint8")

def child(model):
    try:
        print(retina_tf.upscale(image, model=model).shape, flush=True)
    except retina_tf.InputError as error:
        print(error, flush=True)

def fork(model):
    process = multiprocessing.get_context("fork").Process(target=child, args=[model], daemon=True)
    process.start()
    process.join(60)

retina_tf.upscale(image)
busy = threading.Thread(target=lambda: [retina_tf.upscale(image) for _ in range(20)])
busy.start()
for _ in range(3):
    fork("fundus")
busy.join()
retina_tf.upscale(image, model=(in_keras := retina_tf.load_model(sys.argv[1])))
fork("fundus")
fork(in_keras)
"""
    command = [sys.executable, "-c", program, NETWORKS["fundus"].file(2, "keras")]
    *shapes, error = subprocess.check_output(command, text=True).splitlines()
    assert shapes == ["(600, 600, 3)"] * 4 and "cannot run in a process forked" in error
