import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pydicom
import pytest
import tifffile
from bursts import burst, psnr, view, write_video
from distributed import Client
from PIL import Image
from test_dicom import ANGIOGRAM, CAPTURE, DCIODVFY, OPHTHALMIC, dicom

import retina_tf
from retina_tf.batch import Summary, fuse_files
from retina_tf.images.files import read_pixels


@pytest.fixture(scope="module")
def frames(retina):
    return burst(retina, 8)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(folder, frames, suffix=".png"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{number}{suffix}") for number in range(1, len(frames) + 1)]
    for path, frame in zip(paths, frames, strict=True):
        Image.fromarray(frame).save(path)
    return paths


def rows(folder="out"):
    lines = Path(folder, "manifest.jsonl").read_text().splitlines()
    return {Path(row["source"]).as_posix(): row for row in map(json.loads, lines)}


def test_named_files_are_one_eye_and_what_is_left_out_is_named(cli, frames):
    paths = save("in", [*frames[:2], frames[2][:, ::-1], frames[3]])
    os.truncate(paths[3], 2000)
    result = cli("fuse", *paths, "-o", "eye.png")
    assert (result.exit_code, result.stdout) == (0, "1 fused\n")
    mirrored, cut = result.stderr.splitlines()
    assert mirrored.startswith("Left out: in/3.png: does not match")
    assert cut == "Left out: in/4.png: the PNG file is truncated"
    assert np.array_equal(read_pixels(Path("eye.png")), retina_tf.fuse(frames[:2]).image)


def test_one_usable_frame_is_upscaled_and_none_is_an_error(cli, frames):
    (path,) = save("in", frames[:1])
    assert "only usable frame" in cli("fuse", path, "-o", "eye.png").stderr
    assert np.array_equal(read_pixels(Path("eye.png")), retina_tf.upscale(frames[0]))
    Path("a.mp4").write_bytes(b"")
    result = cli("fuse", "a.mp4", "-o", "out")
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: a.mp4: the file is empty\n",
    )


def test_a_folder_holds_many_eyes_and_resumes(cli, frames):
    save("in/p1/left.2024", frames[:2])
    save("in/clip", frames[:2])
    save("in", frames[:1])
    write_video("in/clip.MP4", frames[:2])
    tifffile.imwrite("in/p1/stack.tif", np.stack(frames[:2]), photometric="rgb")
    Path("in/p1/notes.txt").write_text("dilated")
    assert cli("fuse", "in", "-o", "out").stdout == "5 fused, 1 passed over\n"
    names = {path.relative_to("out").as_posix() for path in Path("out").rglob("*.png")}
    assert names == {"in.png", "clip.png", "clip.MP4.png", "p1/left.2024.png", "p1/stack.png"}
    made = rows()
    parts = made["in/p1/stack.tif"]["frames"]
    assert [part["frame"] for part in parts] == [1, 2]
    assert sum(part["share"] for part in parts) == pytest.approx(1, abs=1e-3)
    assert sum(part["reference"] for part in parts) == 1
    assert fuse_files("in", "out") == Summary(0, 5, 0, 1)
    assert rows() == {source: row | {"status": "skipped"} for source, row in made.items()}
    assert "there are 5 eyes" in cli("fuse", "in", "-o", "eye.png").stderr


def test_a_stack_of_floats_stays_tiff(frames):
    stack = np.float32(frames[:2])[..., 1] * 10 - 500
    tifffile.imwrite("a.tif", stack, photometric="minisblack")
    assert fuse_files("a.tif", "out", scale=1, reference="first").written
    assert 5 < np.std(tifffile.imread("out/a.tif") - stack[0]) < 40


def test_nothing_is_lost(cli, frames):
    paths = save("eye", frames[:2])
    assert "overwrite an input" in cli("fuse", "eye", "-o", paths[1], "--overwrite").stderr
    assert fuse_files("eye", "eye/fused.png").written
    assert fuse_files("eye", "eye/fused.png") == Summary(0, 1, 0, 1)  # and is no capture
    assert fuse_files("eye", "eye/fused.png", reference="first").replaced
    before = Path("eye/fused.png").read_bytes()
    save("eye", [frames[0], frames[2]])
    assert "made from another file" in cli("fuse", "eye", "-o", "eye/fused.png").stderr
    assert Path("eye/fused.png").read_bytes() == before


def test_a_cluster_gives_the_same(frames):
    save("in/eye", frames[:2])
    with Client(
        n_workers=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as client:
        assert fuse_files("in", "out", scheduler=client.scheduler.address).written == 1
    assert np.array_equal(read_pixels(Path("out/eye.png")), retina_tf.fuse(frames[:2]).image)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg"), ("a.mkv", "mjpeg")]
)
def test_a_video_is_used_as_far_as_it_goes(name, codec, cli, frames, retina):
    write_video(name, frames, codec, **{"movflags": "faststart"} if codec == "libx264" else {})
    assert not cli("fuse", name, "-o", "whole.png", "--reference", "first").stderr
    assert psnr(read_pixels(Path("whole.png")), view(retina)) > 37
    os.truncate(name, Path(name).stat().st_size * 3 // 4)
    result = cli("fuse", name, "-o", "out")
    assert (result.exit_code, result.stderr) == (0, f"Read in part: {name}: the video is cut off\n")
    assert 3 <= sum(part["share"] > 0 for part in rows()[name]["frames"]) < 8


def test_a_phones_video_is_upright_and_its_blinks_share_a_line(cli, frames, retina):
    blinks = [frames[2] // 8, frames[3] // 8]
    turned = [np.ascontiguousarray(np.rot90(f)) for f in (*frames[:2], *blinks, *frames[4:])]
    write_video("a.mov", turned, rotation=-90)
    result = cli("fuse", "a.mov", "-o", "out", "--reference", "first", "--most-frames", 3)
    assert result.stderr == "Left out: a.mov: frames 3-4: too dark, or a blink\n"
    assert sum(part["share"] > 0 for part in rows()["a.mov"]["frames"]) == 3
    assert psnr(read_pixels(Path("out/a.png")), view(retina)) > 36


def fused_dicom(cli, *datasets):
    Path("eye").mkdir()
    for number, dataset in enumerate(datasets):
        dataset.SOPInstanceUID = f"2.25.1{number}"
        dataset.save_as(f"eye/{number}.dcm", enforce_file_format=True)
    result = cli("fuse", "eye", "-o", "out", "--reference", "first")
    assert "SECRET" not in result.output + Path("out/manifest.jsonl").read_text()
    if result.exit_code:
        return result.stderr
    (path,) = Path("out").glob("*.dcm")
    report = subprocess.run([DCIODVFY, path], capture_output=True, text=True).stderr
    assert "Error" not in report, report
    return pydicom.dcmread(path)


def test_dicom_lists_the_sources_that_were_used(cli, frames):
    lossy = {"LossyImageCompressionMethod": "ISO_10918_1", "LossyImageCompressionRatio": 9}
    new = fused_dicom(
        cli,
        dicom(OPHTHALMIC, frames[0]),
        dicom(OPHTHALMIC, frames[1][::-1].copy()),
        dicom(OPHTHALMIC, frames[2], LossyImageCompression="01", **lossy),
    )
    assert [s.ReferencedSOPInstanceUID for s in new.SourceImageSequence] == ["2.25.10", "2.25.12"]
    assert (new.ImageType[2], new.LossyImageCompression) == ("FUSED", "01")
    assert new.PixelSpacing == [0.005, 0.01]
    expected = retina_tf.fuse([frames[0], frames[2]], reference="first").image
    assert np.array_equal(new.pixel_array, expected)


@pytest.mark.parametrize("is_capture", [False, True])
def test_dicom_of_several_frames_becomes_one(is_capture, cli, frames):
    stack = np.stack([frames[0], frames[1][::-1], frames[2]])
    if is_capture:
        kind = CAPTURE | {"BurnedInAnnotation": "NO", "FrameIncrementPointer": 0x00181065}
        kind["SOPClassUID"] = pydicom.uid.MultiFrameTrueColorSecondaryCaptureImageStorage
        source = dicom(kind, stack, FrameTimeVector=[0, 30, 40])
    else:
        source = dicom(ANGIOGRAM, np.uint16(stack[..., 1]) * 257, FrameTime=30)
    new = fused_dicom(cli, source)
    assert new.NumberOfFrames == 1
    assert new.SourceImageSequence[0].ReferencedFrameNumber == [1, 3]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"PatientID": "SECRET-2"}, "patient ID"),
        ({"ImageLaterality": "R"}, "side"),
        ({"StudyDate": "20200102"}, "study date"),
    ],
)
def test_dicom_of_another_patient_side_or_day_is_refused(other, words, cli, frames):
    error = fused_dicom(cli, dicom(OPHTHALMIC, frames[0]), dicom(OPHTHALMIC, frames[1], **other))
    assert error == f"Error: eye: eye/0.dcm and eye/1.dcm differ in {words}, so are not fused\n"
    assert not list(Path("out").glob("*.dcm"))


def test_the_guides_examples_run(cli, frames):
    save("captures", frames[:2], ".jpg")
    save("clinic/p1/left", frames[:2], ".jpg")
    write_video("eye.mp4", frames[:3])
    text = (Path(__file__).parents[1] / "docs/fusion.md").read_text("utf-8")
    for line in (lines := re.findall(r"^retina-tf (.*)", text, re.MULTILINE)):
        assert cli(*shlex.split(line, comments=True)).exit_code == 0, line
    for block in (blocks := re.findall(r"```python\n(.*?)```", text, re.DOTALL)):
        exec(block, {})
    assert lines
    assert blocks
