import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client
from PIL import Image

from retina_tf import InputError
from retina_tf.batch import Summary, upscale_files

PROGRAM = Path(sys.executable).with_name("retina-tf")


def save(root, *names, side=6):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(list(os.fsencode(root / name)))
        Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)).save(root / name)


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.name != "manifest.jsonl")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def manifest(root):
    return [json.loads(line) for line in (root / "manifest.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


IN, OUT = Path("in"), Path("out")


def test_names(cli):
    expected = {
        "a.jpg": "a.jpg.png",
        "a.png": "a.png.png",
        "a.jpg.png": "a.jpg.png.png",
        "b.tiff": "b.tiff",
        "IMG.JPG": "IMG.png",
        "p1/眼 1.2020.01.bmp": "p1/眼 1.2020.01.png",
        os.fsdecode(b"caf\xe9.jpg"): os.fsdecode(b"caf\xe9.png"),
    }
    save(IN, *expected, "p1/._eye.jpg")
    for litter in ("Thumbs.db", ".DS_Store", "notes.txt"):
        (IN / litter).write_text("BMI, age")
    assert cli("upscale", IN, "-o", OUT).stdout == "7 upscaled, 4 passed over as not images\n"
    assert {r["source"][3:]: r["output"][4:] for r in manifest(OUT)} == expected
    assert set(contents(OUT)) == set(expected.values())


def test_one_input_needs_no_list_and_a_wrong_format_is_named():
    save(IN, "a.png")
    with pytest.raises(InputError, match="format jpg: not one of"):
        upscale_files("in", OUT, format="jpg")
    assert upscale_files("in", OUT).written == 1


def test_several_inputs_of_one_name_stay_apart():
    save(IN, "p1/eye.jpg", "p2/eye.jpg", "p2/other.jpg", "p3/x.png")
    inputs = [IN / name for name in ("p1/eye.jpg", "p2/eye.jpg", "p2/other.jpg", "p3", "p3")]
    upscale_files(inputs, OUT, format="tiff")
    assert set(contents(OUT)) == {"p1/eye.tif", "p2/eye.tif", "other.tif", "p3/x.tif"}


def test_the_manifest_has_one_row_for_each_input(cli):
    IN.mkdir()
    Image.new("L", (5, 5)).save(IN / "a.tif", dpi=(254, 127))
    (IN / "b\n.png").write_text("<html>")
    cli("upscale", IN, "-o", OUT)
    with (OUT / "manifest.jsonl").open("a") as file:
        file.write('{"retina_tf_manifest": 1, "sour')  # as a crash leaves it
    result = cli("upscale", IN, "-o", OUT, "--scale", 1.5)
    assert result.exit_code == 1
    assert result.stderr == "Error: in/b\\n.png: not an image in a supported format\n"
    good, bad = manifest(OUT)
    assert len(good.pop("model_checksum")) == 64
    assert good == {
        **{
            "retina_tf_manifest": 1,
            "source": "in/a.tif",
            "output": "out/a.tif",
            "status": "written",
        },
        **{"model": "fundus", "scale": 1.5, "error": None},
        "pixel_spacing": pytest.approx([0.2 * 5 / 8, 0.1 * 5 / 8]),
    }
    assert (bad["output"], bad["error"]) == (None, "not an image in a supported format")


def test_only_the_same_source_model_and_scale_is_skipped():
    save(IN, "a.png", "b.png")
    assert upscale_files([IN], OUT) == Summary(2, 0, 0, 0)
    assert upscale_files([IN], OUT) == Summary(0, 2, 0, 0)
    Image.new("RGB", (6, 6)).save(IN / "a.png")
    assert upscale_files([IN], OUT) == Summary(1, 1, 0, 0)
    assert upscale_files([IN], OUT, scale=3).written == 2
    assert upscale_files([IN], OUT, scale=3, model="bicubic").written == 2


def test_another_denoise_setting_is_other_work(cli):
    save(IN, "a.png")
    assert cli("upscale", IN, "-o", OUT).stdout == "1 upscaled\n"
    full = np.asarray(Image.open(OUT / "a.png"))
    assert cli("upscale", IN, "-o", OUT, "--denoise", 0).stdout == "1 upscaled\n"
    assert not np.array_equal(np.asarray(Image.open(OUT / "a.png")), full)
    assert manifest(OUT)[0]["model"] == "fundus denoise 0"
    assert cli("upscale", IN, "-o", OUT, "--denoise", 0).stdout == "1 already done\n"


def test_nobody_elses_file_is_replaced_unasked():
    save(Path(), "in/a.png", "in/b.png", "elsewhere/b.png", "out/a.png")
    upscale_files(["elsewhere"], OUT)
    before = contents(OUT)
    assert upscale_files([IN], OUT).failed == 2
    assert contents(OUT) == before
    assert upscale_files([IN], OUT, overwrite=True).written == 2
    assert len(manifest(OUT)) == 3
    (OUT / "manifest.jsonl").write_text('{"mine": 1}\n')
    with pytest.raises(InputError, match="not our manifest"):
        upscale_files([IN], OUT)


def test_an_input_is_never_overwritten(cli):
    save(Path(), "in/a.png", "out/b.png", "top/raw/raw/c.png", "top/raw/c.png")
    (IN / "b.png").symlink_to("../out/b.png")
    (OUT / "a.png").hardlink_to(IN / "a.png")
    Path("alias").symlink_to(IN)
    before = contents(Path())
    for source, output in [
        (IN, IN),
        (IN, "alias"),
        (IN, OUT),
        ("in/a.png", IN),
        ("in/a.png", "alias/a.png"),
    ]:
        assert cli("upscale", source, "-o", output, "--overwrite").exit_code == 1
    assert contents(Path()) == before
    assert upscale_files(["top/raw"], "top", overwrite=True) == Summary(1, 0, 1, 0)
    assert Path("top/raw/c.png").read_bytes() == before["top/raw/c.png"]


def test_an_output_folder_inside_the_input_is_not_read():
    save(IN, "a.png")
    (IN / "loop").symlink_to(".")
    for _ in range(2):
        upscale_files([IN], IN / "large")
    assert list(contents(IN / "large")) == ["a.png"]


def test_a_full_disk_stops_the_run_and_it_resumes(cli, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    save(IN, "a.png", "b.png")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        result = cli("upscale", IN, "-o", OUT)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "disk is full" in result.stderr
    assert contents(OUT) == {}
    assert upscale_files([IN], OUT).written == 2


@pytest.fixture
def unbroken():
    save(IN, *(f"{n % 3}/{n}.png" for n in range(120)), side=128)
    upscale_files([IN], "unbroken")
    return contents(Path("unbroken"))


def wait_for_outputs(count):
    deadline = time.monotonic() + 120
    while len(list(OUT.rglob("[0-9]*.png"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_a_killed_run_resumes_to_the_same_files(unbroken):
    command, rng = [PROGRAM, "upscale", IN, "-o", OUT], random.Random(0)
    for count, stop in ((1, signal.SIGKILL), (25, signal.SIGINT), (50, signal.SIGKILL)):
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            wait_for_outputs(count + rng.randrange(10))
            process.send_signal(stop)
            assert b"Traceback" not in process.stderr.read()
    subprocess.run(command, check=True)
    assert contents(OUT) == unbroken
    assert len(manifest(OUT)) == 120


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_files(unbroken, cli):
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        address, victim = client.scheduler.address, next(iter(client.run(os.getpid).values()))
        client.run(os.chdir, IN.absolute())

        def progress(done, total):
            if done == 10:
                os.kill(victim, signal.SIGKILL)

        summary = upscale_files([IN], OUT, scheduler=address, progress=progress)
        assert victim not in client.run(os.getpid, on_error="ignore").values()
        assert cli("upscale", IN, "-o", OUT, "--scheduler", address).stdout == "120 already done\n"
        paths = [IN.absolute()], OUT.absolute()
        assert upscale_files(*paths, executor=client.get_executor()).skipped == 120
    assert summary.written + summary.skipped == 120
    assert contents(OUT) == unbroken


@pytest.mark.parametrize(
    ("scheme", "words"), [("tcp", "a tls:// address"), ("tls", "certificates")]
)
def test_a_scheduler_on_another_machine_needs_tls(scheme, words, cli, monkeypatch):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it connected"))
    save(IN, "a.png")
    result = cli("upscale", IN, "-o", OUT, "--scheduler", f"{scheme}://192.0.2.1:8786")
    assert result.exit_code == 1 and f"needs {words}" in result.stderr
    assert not OUT.exists()


def test_the_program_prints_nothing_but_its_own_lines():
    save(IN, "a.png")
    shutil.copy(IN / "a.png", IN / "b.png")
    os.truncate(IN / "b.png", 60)
    result = subprocess.run([PROGRAM, "upscale", IN, "-o", OUT], capture_output=True, text=True)
    assert (
        result.stderr == "Error: in/b.png: the PNG file is truncated, damaged, or of a rare kind\n"
    )
    assert (result.stdout, result.returncode) == ("1 upscaled, 1 failed\n", 1)
