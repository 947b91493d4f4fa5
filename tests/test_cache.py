"""A `.keras` file is converted once, and then starts without TensorFlow."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import strangers

import retina_tf
from retina_tf.core import pixels
from retina_tf.models import NETWORKS, frozen
from retina_tf.upscaling import cache, networks


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RETINA_TF_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_later_run_needs_no_tensorflow_and_gives_the_same_pixels(crop, tmp_path):
    path, image = NETWORKS["fundus"].file(2, "keras"), pixels.to_float(crop[:33, :47])
    first = retina_tf.upscale(image, model=path)
    np.testing.assert_allclose(first, retina_tf.upscale(image), atol=2e-5)
    np.save(tmp_path / "image.npy", image)
    (tmp_path / "renamed.keras").write_bytes(path.read_bytes())
    program = """
import os, sys, numpy, retina_tf
os.chdir(sys.argv[1])
sys.modules["tensorflow"] = sys.modules["keras"] = None
output = retina_tf.upscale(numpy.load("image.npy"), model="renamed.keras")
sys.stdout.buffer.write(output.tobytes())
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]) == first.tobytes()


def test_a_file_that_is_saved_anew_is_converted_anew(crop, tmp_path, folder):
    model, image = strangers.grey_of_a_fixed_size(), pixels.to_float(crop[:20, :30])
    for _ in range(2):
        model.set_weights([0.9 * weights for weights in model.get_weights()])
        model.save(tmp_path / "m.keras")
        output = retina_tf.upscale(image, model=tmp_path / "m.keras")
        np.testing.assert_allclose(output, strangers.whole(model, image), atol=2e-5)
    assert [entry.stat().st_size > 1000 for entry in folder.iterdir()] == [True, True]


def test_what_cannot_be_converted_runs_in_keras_and_is_tried_once(crop, tmp_path, monkeypatch):
    model, image = strangers.globally_pooled(), pixels.to_float(crop)
    model.save(tmp_path / "m.keras")
    for _ in range(2):
        output = retina_tf.upscale(image, model=tmp_path / "m.keras")
        np.testing.assert_allclose(output, strangers.whole(model, image), atol=2e-5)
        networks._given.cache_clear()
        monkeypatch.setattr(frozen, "to_tflite", None)


def test_a_model_with_the_callers_own_code_is_not_kept(tmp_path, folder):
    class Dim(keras.Layer):
        def call(self, x):
            return x / 2

    keras.Sequential([keras.Input((None, None, 3)), Dim()]).save(tmp_path / "m.keras")
    with keras.saving.custom_object_scope({"Dim": Dim}):
        assert (retina_tf.upscale(np.ones((4, 4)), model=tmp_path / "m.keras") == 0.5).all()
    assert not folder.exists()
    assert not frozen.is_stock(keras.Sequential([keras.layers.Activation(pixels.luma)]))


def test_a_damaged_entry_or_another_releases_is_a_miss(folder, monkeypatch):
    cache.write(b"other", b"theirs")
    (other,) = (entry.read_bytes() for entry in folder.iterdir())
    cache.write(b"source", b"made")
    whole = (entry := cache._entry(b"source")).read_bytes()
    for damaged in b"", whole[:32], whole[:-1], whole[:-1] + b"E", other:
        entry.write_bytes(damaged)
        assert cache.read(b"source") is None
    cache.write(b"source", b"made")
    assert cache.read(b"source") == b"made"
    monkeypatch.setattr(cache, "__version__", "99")
    assert cache.read(b"source") is None


def test_a_cache_that_cannot_be_written_is_only_a_miss(folder):
    folder.write_text("a file, which stops even the superuser")
    cache.write(b"source", b"made")
    assert cache.read(b"source") is None


@pytest.mark.parametrize(("bound", "value"), [("MOST_BYTES", 3 * 132), ("MOST_ENTRIES", 3)])
def test_the_longest_unused_go_and_other_files_stay(bound, value, folder, monkeypatch):
    monkeypatch.setattr(cache, bound, value)
    sources = [b"a", b"b", b"c", b"d"]
    for time, source in enumerate(sources[:3]):
        cache.write(source, bytes(100))
        os.utime(cache._entry(source), (time, time))
    (folder / "mine.converted").write_bytes(bytes(1000))
    cache.read(b"a")
    cache.write(b"d", bytes(100))
    assert [source for source in sources if cache.read(source)] == [b"a", b"c", b"d"]
    assert (folder / "mine.converted").exists()


def test_runs_at_once_see_whole_entries(folder):
    def use(_):
        cache.write(b"source", bytes(100_000))
        return cache.read(b"source")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(use, range(12))) == {bytes(100_000)}
    assert len(list(folder.iterdir())) == 1
