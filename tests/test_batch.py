import errno
import json
import os
import random
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from retina_tf import InputError, __version__
from retina_tf.batch import Summary, budget, dispatch, job, upscale_files
from retina_tf.core.threads import share
from retina_tf.images import png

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
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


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
    result = cli("upscale", IN, "-o", OUT)
    assert result.stdout == "7 upscaled, 4 passed over\n"
    named = [line.split(": ")[1] for line in result.stderr.splitlines()]
    assert named == ["in/.DS_Store", "in/Thumbs.db", "in/notes.txt", "in/p1/._eye.jpg"]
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
    assert [len(good.pop(key)) for key in ("model_checksum", "source_id", "output_id")] == [
        64,
        16,
        16,
    ]
    assert good == {
        **{
            "retina_tf_manifest": 1,
            "source": "in/a.tif",
            "output": "out/a.tif",
            "status": "written",
        },
        **{"model": "fundus", "scale": 1.5, "error": None, "replaced": True},
        "version": __version__,
        "pixel_spacing": pytest.approx([0.2 * 5 / 8, 0.1 * 5 / 8]),
    }
    assert (bad["output"], bad["error"]) == (None, "not an image in a supported format")


def test_only_the_same_source_model_and_scale_is_skipped():
    save(IN, "a.png", "b.png")
    assert upscale_files([IN], OUT) == Summary(2, 0, 0, 0)
    assert upscale_files([IN], OUT) == Summary(0, 2, 0, 0)
    assert upscale_files([IN], OUT, scale=3) == Summary(2, 0, 0, 0, replaced=2)
    assert upscale_files([IN], OUT, scale=3, model="bicubic").written == 2


def test_another_denoise_setting_is_other_work(cli):
    save(IN, "a.png")
    assert cli("upscale", IN, "-o", OUT).stdout == "1 upscaled\n"
    full = np.asarray(Image.open(OUT / "a.png"))
    assert cli("upscale", IN, "-o", OUT, "--denoise", 0).stdout == "1 upscaled (1 replaced)\n"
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
    assert [row["source"] for row in manifest(OUT)] == ["in/a.png", "in/b.png"]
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


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    save(folder / IN, *(f"{n % 3}/{n}.png" for n in range(120)), side=128)
    upscale_files(folder / IN, folder / OUT)
    return folder


@pytest.fixture
def unbroken(archive):
    IN.symlink_to(archive / IN)
    return contents(archive / OUT)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_outputs(count):
    wait_until(lambda: len(list(OUT.rglob("[0-9]*.png"))) >= count)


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
    with Client(n_workers=2, threads_per_worker=1, **LOOPBACK) as client:
        address, victim = client.scheduler.address, next(iter(client.run(os.getpid).values()))
        client.run(os.chdir, IN.absolute())

        def progress(done, total):
            if done == 10:
                os.kill(victim, signal.SIGKILL)

        summary = upscale_files([IN], OUT, scheduler=address, progress=progress)
        assert victim not in client.run(os.getpid, on_error="ignore").values()
        assert cli("upscale", IN, "-o", OUT, "--scheduler", address).stdout == "120 already done\n"
        for name, where in {"here.html": None, "there.html": address}.items():
            upscale_files([IN / "0/0.png", IN / "0/3.png"], name[:-5], report=name, scheduler=where)
        assert Path("there.html").read_bytes() == Path("here.html").read_bytes()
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
    assert result.stderr == "Error: in/b.png: the PNG file is truncated\n"
    assert (result.stdout, result.returncode) == ("1 upscaled, 1 failed\n", 1)


def errors(*inputs, **options):
    rows = []
    upscale_files(inputs or IN, OUT, on_row=rows.append, **{"model": "bicubic"} | options)
    return [row.error for row in rows if row.error]


def test_another_photograph_at_the_same_path_leaves_the_first_ones_output_and_row():
    save(IN, "a.png")
    errors()
    first = contents(OUT)
    Image.new("RGB", (6, 6)).save(IN / "a.png")
    for scale in (2, 3):
        (error,) = errors(scale=scale)
        assert "made from another file at this path" in error
    assert contents(OUT) == first
    assert [row["status"] for row in manifest(OUT)] == ["written", "failed"]
    assert not errors(overwrite=True)
    assert [row["status"] for row in manifest(OUT)] == ["written"]


def test_an_output_that_was_drawn_on_stays():
    save(IN, "a.png")
    errors()
    image, text = Image.open(OUT / "a.png"), PngInfo()
    text.add_text("Description", image.text["Description"])
    image.putpixel((3, 3), (0, 255, 0))
    image.save(OUT / "a.png", pnginfo=text)
    drawn = contents(OUT)
    for scale in (2, 3):
        (error,) = errors(scale=scale)
        assert "was changed after it was made" in error
    assert contents(OUT) == drawn


@pytest.mark.parametrize("format", ["png", "tiff", "jpeg"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_output_is_made_again(format, kept):
    save(IN, "a.png", side=30)
    errors(format=format)
    whole = contents(OUT)
    ((name, content),) = whole.items()
    os.truncate(OUT / name, int(kept * len(content)))
    assert upscale_files(IN, OUT, model="bicubic", format=format) == Summary(1, 0, 0, 0, 1)
    assert contents(OUT) == whole
    assert upscale_files(IN, OUT, model="bicubic", format=format).skipped == 1


def test_an_output_has_one_row_however_its_paths_are_spelled(monkeypatch, tmp_path):
    save(IN, "a.png")
    (IN / "bad.png").touch()
    Path("alias").symlink_to(IN)
    for spelling in (IN, IN.absolute(), "in/../in", "alias"):
        errors(spelling)
    monkeypatch.chdir(IN)
    upscale_files(".", "../out", model="bicubic")
    assert [row["source"] for row in manifest(tmp_path / OUT)] == ["a.png", "bad.png"]


def test_the_manifest_cannot_take_an_outputs_place():
    save(IN, "a.png", "p/b.png")
    shutil.copy(IN / "a.png", IN / "IM1")
    shutil.copy(IN / "a.png", "IM2")
    for name in ("out/a.png", "out/IM1", "in/../out/IM1", "out/p", "out"):
        with pytest.raises(InputError, match="the place of an output"):
            errors(manifest=name, overwrite=True)
    errors(IN, "IM2")
    before = contents(OUT)
    with pytest.raises(InputError, match="an image's name"):  # from an earlier run
        errors(manifest="out/IM2", overwrite=True)
    assert contents(OUT) == before


def test_earlier_outputs_among_the_inputs_are_passed_over_unless_they_are_meant(cli):
    save(IN, "a.png")
    upscale_files(IN, IN / "large", model="bicubic", manifest="m")
    upscale_files(IN / "a.png", IN / "beside.jpg", model="bicubic")
    result = cli("upscale", IN, "-o", OUT, "--model", "bicubic")
    assert result.stdout == "1 upscaled, 2 passed over\n"
    assert "in/large/a.png: an output of retina-tf" in result.stderr
    assert upscale_files([IN / "large", IN / "beside.jpg"], "again", model="bicubic").written == 2


def test_a_pipe_is_never_opened():
    save(IN, "b.png")
    OUT.mkdir()
    for path in (IN / "a.png", IN / "other", OUT / "b.png", "pipe"):
        os.mkfifo(path)
    source, output = errors()
    assert "not a regular file" in source and "is not ours" in output
    with pytest.raises(InputError, match="not a regular file"):
        errors(manifest="pipe")


def test_runs_side_by_side_lose_nothing():
    names = {f"{folder}{n}.png" for folder in "ab" for n in range(60)}
    save(Path(), *(f"{name[0]}/{name}" for name in names))
    commands = [[PROGRAM, "upscale", folder, "-o", OUT, "--model", "bicubic"] for folder in "aab"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    said = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert sum(map(int, re.findall(r"(\d+) upscaled", said))) == 120
    assert set(contents(OUT)) == names
    assert sorted(Path(row["output"]).name for row in manifest(OUT)) == sorted(names)
    assert upscale_files("a", OUT, model="bicubic").skipped == 60


def test_rows_are_recorded_while_an_earlier_file_is_still_at_work(monkeypatch):
    def run_job(work, options):
        if work.source.name == "a.png":
            wait_until(lambda: len(manifest(OUT)) == 2)
        return job.run_job(work, options)

    save(IN, "a.png", "b.png", "c.png")
    monkeypatch.setattr(dispatch, "run_job", run_job)
    with ThreadPoolExecutor(2) as pool:
        assert not errors(executor=pool)
    assert [row["source"] for row in manifest(OUT)] == ["in/a.png", "in/b.png", "in/c.png"]


def test_the_next_file_starts_while_one_waits_for_the_disk(monkeypatch):
    def fsync(descriptor):
        waiting.append(descriptor)
        wait_until(lambda: len(waiting) >= 3)

    def upscale_frame(*arguments):
        assert alone.acquire(blocking=False)
        time.sleep(0.01)
        alone.release()
        return original(*arguments)

    waiting, alone, original = [], threading.Lock(), job._upscale_frame
    save(IN, "a.png", "b.png", "c.png")
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(job, "_upscale_frame", upscale_frame)
    assert not errors(threads=1)


@pytest.mark.parametrize("stage", ["upscaling", "writing"])
def test_ctrl_c_reaches_the_file_at_work(stage, monkeypatch):
    done = []

    def strip(number):
        if number == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        done.append(time.sleep(0.01))

    save(IN, "a.png")
    if stage == "upscaling":
        monkeypatch.setattr(job, "_upscale_frame", lambda *_: share(range(3000), [strip]))
    else:
        monkeypatch.setattr(png, "_deflated", lambda _: (strip(n) or b"x" for n in range(3000)))
    with pytest.raises(KeyboardInterrupt):
        errors()
    assert len(done) < 1000
    assert contents(OUT) == {}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_wait_for_its_parents_pixels():
    save(IN, "a.png")
    with budget.share(budget.PIXELS_AT_ONCE):
        if not (child := os.fork()):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            try:
                errors()
            finally:
                os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    assert list(contents(OUT)) == ["a.png"]


@pytest.mark.parametrize(
    "wrong",
    [
        *({"inputs": value} for value in (None, 3, b"in", ["in", None], np.zeros((4, 4)), [])),
        *({"bits": value} for value in ("12", 12.5, 17)),
        *({key: "2"} for key in ("scale", "denoise", "overwrite", "executor", "on_row")),
        *({key: 2} for key in ("output", "format", "manifest", "report", "scheduler", "progress")),
        {"model": object(), "scheduler": "tcp://127.0.0.1:1"},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_wrong_argument_is_named(wrong):
    save(IN, "a.png")
    with pytest.raises(InputError, match=f"^{next(iter(wrong))}"):
        upscale_files(**{"inputs": IN, "output": OUT} | wrong)
    assert not OUT.exists()


@pytest.mark.parametrize("model", ["fundus", "wls", "bicubic"])
@pytest.mark.parametrize("format", ["png", "tiff", "jpeg"])
def test_outputs_name_their_version_and_a_newer_one_resumes(model, format, monkeypatch):
    save(IN, "a.png")
    upscale_files(IN, OUT, model=model, format=format)
    (content,) = contents(OUT).values()
    assert f"[version {__version__}]".encode() in content
    for module in ("batch.stamp", "upscaling.methods"):
        monkeypatch.setattr(f"retina_tf.{module}.__version__", "99.0", raising=False)
    assert upscale_files(IN, OUT, model=model, format=format).skipped == 1
    assert manifest(OUT)[0]["version"] == __version__


def test_a_folder_from_release_0_3_0_resumes():
    shutil.copytree(Path(__file__).parent / "fixtures" / "manifest_0_3_0", ".", dirs_exist_ok=True)
    old_rows, old_files = manifest(OUT), contents(OUT)
    assert upscale_files(IN / "a.png", OUT, model="bicubic") == Summary(0, 1, 0, 0)
    assert manifest(OUT)[1:] == old_rows[1:]
    assert upscale_files(IN.absolute(), OUT, model="bicubic") == Summary(0, 2, 1, 0)
    assert [row["pixel_spacing"] for row in manifest(OUT)] == [None, [0.005, 0.005], None]
    assert [row["version"] for row in manifest(OUT)] == [None, None, __version__]
    assert ["has no seal" in error for error in errors(scale=3)] == [True, True, False]
    assert contents(OUT) == old_files
    os.truncate(OUT / "a.png", len(old_files["a.png"]) - 40)
    assert upscale_files(IN / "a.png", OUT, model="bicubic").replaced == 1


def test_a_file_that_kills_its_worker_fails_alone(monkeypatch):
    def run_job(work, options):
        from retina_tf.batch.job import run_job

        return os._exit(1) if work.source.name == "1.png" else run_job(work, options)

    save(IN, *(f"{n}.png" for n in range(8)))
    monkeypatch.setattr(dispatch, "run_job", run_job)
    monkeypatch.setitem(dask.config.get("distributed.scheduler"), "allowed-failures", 0)
    with Client(n_workers=1, threads_per_worker=2, **LOOPBACK) as client:
        (error,) = errors(scheduler=client.scheduler.address)
    assert "its worker died" in error
    statuses = [row["status"] == "failed" for row in manifest(OUT)]
    assert statuses == [n == 1 for n in range(8)]


def test_a_lost_scheduler_is_one_error():
    save(IN, "a.png")
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(errors, scheduler=cluster.scheduler_address)
        wait_until(lambda: cluster.scheduler.tasks)
        cluster.close()
        with pytest.raises(InputError, match="the cluster lost its work"):
            waiting.result(120)


def test_the_guides_cluster_listens_on_loopback_and_shows_no_path():
    guide = (Path(__file__).parents[1] / "docs" / "cluster.md").read_text()
    assert all("--dashboard-address 127.0.0.1:" in c for c in re.findall(r"(?m)^dask .*", guide))
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        port, web = a.getsockname()[1], b.getsockname()[1]
    guide = guide.replace("8786", str(port)).replace("8787", str(web))
    scheduler, worker = (shlex.split(line) for line in re.findall(r"(?m)^dask (.*) &", guide))
    address = f"tcp://127.0.0.1:{port}"
    save(IN, "SECRET.png")
    with ExitStack() as stack:
        run = stack.enter_context(ThreadPoolExecutor(1)).submit

        def start(*words):
            process = stack.enter_context(psutil.Popen([PROGRAM.with_name("dask"), *words]))
            stack.callback(process.terminate)
            return process

        def page(name):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(f"http://127.0.0.1:{web}/info/{name}.html").read().decode()

        def tasks():
            return client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))

        processes = [start(*scheduler, "--port", str(port))]
        client = stack.enter_context(Client(address, timeout=120))
        waiting = run(errors, scheduler=address)
        wait_until(tasks)
        shown = page(f"task/{tasks()[0]}")
        processes += [start(*worker)]
        assert not waiting.result(120)
        assert "run_job" in shown and "SECRET" not in shown + page("main/logs")
        processes += processes[1].children(recursive=True)
        sockets = [s for process in processes for s in process.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux's /proc")
def test_a_folder_that_takes_no_files_is_refused_and_not_waited_for(cli):
    save(IN, "a.png")
    for options in (("-o", "/proc/a.png"), ("-o", OUT, "--manifest", "/proc/m.jsonl")):
        result = cli("upscale", IN / "a.png", *options)
        assert result.exit_code == 1 and "/proc: No such file" in result.stderr


def test_a_video_among_photographs_is_passed_over_as_one(cli):
    save(IN, "a.png")
    (IN / "eye.MP4").write_bytes(b"\0\0\0\x18ftypmp42")
    result = cli("upscale", IN, "-o", OUT)
    assert result.exit_code == 0 and "eye.MP4: a video; `retina-tf fuse`" in result.stderr
