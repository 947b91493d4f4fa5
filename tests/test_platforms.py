"""Limits on threads, and paths on two Windows drives."""

import ntpath
import threading
import time
from pathlib import PureWindowsPath

import numpy as np
import pytest
from PIL import Image

import retina_tf
from retina_tf import InputError
from retina_tf.batch import Summary, fuse_files, upscale_files
from retina_tf.core import paths
from retina_tf.core.limit import at_most
from retina_tf.core.threads import core_count
from retina_tf.runtime import litert

FRAME = np.random.default_rng(0).integers(0, 256, (40, 1200, 3), np.uint8)  # of several tiles


@pytest.fixture
def at_once(monkeypatch):
    """For each tile, how many were being run when it began."""
    counts, running, run = [], set(), litert._Session.__call__

    def counted(*arguments):
        running.add(threading.get_ident())
        counts.append(len(running))
        time.sleep(0.02)
        running.remove(threading.get_ident())
        return run(*arguments)

    monkeypatch.setattr(litert._Session, "__call__", counted)
    return counts


@pytest.mark.parametrize(("threads", "files"), [(1, 3), (3, 1), (2, 3)])
def test_a_run_shares_its_threads_among_its_files(threads, files, at_once, tmp_path):
    inputs = [tmp_path / f"{number}.png" for number in range(files)]
    for path in inputs:
        Image.fromarray(FRAME).save(path)
    assert upscale_files(inputs, tmp_path / "out", threads=threads).written == files
    assert max(at_once) == threads
    assert upscale_files(inputs, tmp_path / "out") == Summary(0, files, 0, 0)


def test_a_limit_holds_for_all_that_counts_cores():
    with at_most(37):
        assert core_count() == 37


def test_threads_change_no_pixel(at_once):
    alone = retina_tf.upscale(FRAME, threads=1)
    assert max(at_once) == 1
    assert np.array_equal(alone, retina_tf.upscale(FRAME, threads=3))
    assert max(at_once) == 3


@pytest.mark.parametrize(
    "wrong",
    [
        *({"threads": value} for value in (0, 1.5, "2", True)),
        *({"device": value} for value in ("tpu", None)),
        {"device": "gpu", "model": "wls"},
        {"bits": 0},
    ],
)
def test_wrong_threads_and_devices_are_named(wrong, tmp_path):
    for use in (
        lambda: retina_tf.upscale(FRAME, **wrong),
        lambda: retina_tf.fuse([FRAME], **wrong),
        lambda: upscale_files(tmp_path, tmp_path / "out", **wrong),
        lambda: fuse_files(tmp_path, tmp_path / "out", **wrong),
    ):
        with pytest.raises(InputError, match=f"^{next(iter(wrong))}"):
            use()


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(paths, "relpath", ntpath.relpath)
    monkeypatch.setattr(paths, "commonpath", ntpath.commonpath)


@pytest.mark.parametrize(
    ("manifest_folder", "way"), [(r"d:\logs", r"..\out\a.png"), (r"C:\logs", r"D:\out\a.png")]
)
def test_a_manifest_may_be_on_another_drive(windows, manifest_folder, way):
    assert paths.way_to(PureWindowsPath(r"D:\out\a.png"), PureWindowsPath(manifest_folder)) == way


@pytest.mark.parametrize(
    "places",
    [
        {r"C:\eyes\l\a.png": "l/a.png", r"c:\eyes\r\a.png": "r/a.png"},
        {r"C:\eyes\a.png": "C/eyes/a.png", r"D:\eyes\a.png": "D/eyes/a.png"},
        {"C:\\": "C", "D:\\": "D"},
        {r"\\nas.lab\eyes\a.png": "nas.lab/eyes/a.png", r"\\?\D:\a.png": "D/a.png"},
    ],
)
def test_namesakes_on_two_drives_get_a_folder_each(windows, places):
    found = paths.told_apart([*map(PureWindowsPath, places)])
    assert [place.as_posix() for place in found] == list(places.values())
