"""`evaluate --repeats` and `--lesions`, where the answer is known."""

import json
import shutil

import bursts
import cv2
import numpy as np
import pytest
from PIL import Image

import retina_tf
from retina_tf.core.resampling import resize


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


def as_another_tool(inputs, outputs, change):
    """Bicubic, after `change`."""
    for path in inputs.rglob("*.png"):
        larger = retina_tf.upscale(change(np.asarray(Image.open(path))), model="bicubic")
        save(outputs / path.relative_to(inputs), larger)


@pytest.fixture(scope="module")
def scene(retina):
    """Soft, so that a capture samples all of its detail."""
    return cv2.GaussianBlur(np.float32(retina), (0, 0), 1.2)


@pytest.fixture(scope="module")
def eye(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("eyes") / "eye"
    for number, frame in enumerate(bursts.burst(scene, 2)):
        save(folder / f"{number}.png", frame)
    return folder


@pytest.mark.parametrize(
    ("noises", "light", "scale"), [((3, 3), 1, 2), ((3, 6), 0.8, 2), ((4, 4), 1, 1)]
)
def test_the_gain_from_repeats_is_the_true_gain(scene, noises, light, scale, tmp_path):
    sharp = bursts.view(scene), light * bursts.view(scene, (5.3, -3.1), 2, 0.005)
    frames = [bursts.sensed(x, noises[n], seed=n) for n, x in enumerate(sharp)]
    truths = [
        cv2.resize(x, None, fx=scale / 2, fy=scale / 2, interpolation=cv2.INTER_AREA) for x in sharp
    ]
    for number, frame in enumerate(frames):
        save(tmp_path / "eye" / f"{number}.png", frame)

    def true_error(model):
        errors = (
            retina_tf.upscale(x, scale, model) - y for x, y in zip(frames, truths, strict=True)
        )
        middle = np.s_[24 * scale : -24 * scale]
        return np.mean([np.mean(error[middle, middle] ** 2) for error in errors])

    evaluation = retina_tf.evaluate(tmp_path, repeats=True, scale=scale, metric="psnr")
    true_gain = 10 * np.log10(true_error("bicubic") / true_error("fundus"))
    assert true_gain > 2
    assert evaluation.result("fundus").means["gain"] == pytest.approx(true_gain, abs=0.3)


def test_blur_shows_in_the_shares_and_a_shift_of_colour_in_the_gain(eye, tmp_path):
    retina_tf.evaluate(eye, "bicubic", repeats=True, save_inputs=tmp_path / "in")
    changes = {
        "same": lambda x: x,
        "blurred": lambda x: cv2.GaussianBlur(x, (0, 0), 1.5),
        "tinted": lambda x: cv2.add(x, (4, 0, 0, 0)),
    }
    for name, change in changes.items():
        as_another_tool(tmp_path / "in", tmp_path / name, change)
    found = retina_tf.evaluate(eye, repeats=True, outputs=[tmp_path / name for name in changes])
    bicubic, same, blurred, tinted = (result.means for result in found.results)
    assert same == bicubic and (same["gain"], same["dots"], same["texture"]) == (0, 1, 1)
    # A Gaussian dot of σ 1.5, weighed by itself, keeps 2 / 3 under a blur of the same σ.
    assert blurred["dots"] == pytest.approx(2 / 3, abs=0.04) and blurred["texture"] < 0.7
    assert tinted["gain"] < -2 and tinted["green_gain"] == 0


def test_a_capture_that_cannot_be_paired_gets_a_line(cli, eye, scene, tmp_path):
    shutil.copytree(eye, tmp_path / "eye")
    first = np.asarray(Image.open(eye / "0.png"))
    save(tmp_path / "eye" / "2-copy.tif", first[8:, 16:])
    save(tmp_path / "eye" / "3-mirrored.png", first[:, ::-1])
    (tmp_path / "eye" / "4-empty.png").touch()
    save(tmp_path / "other" / "alone.png", first)
    result = cli("evaluate", tmp_path, "--repeats", "--json", "--report", tmp_path / "r.html")
    assert result.exit_code == 1
    assert sorted(result.stderr.replace(f"Error: {tmp_path}/", "").splitlines()) == [
        "eye/2-copy.tif: a copy of 0.png, not another capture",
        "eye/3-mirrored.png: matches no other capture in its folder",
        "eye/4-empty.png: the file is empty",
        "other/alone.png: not in a subfolder with another capture of its eye",
    ]
    _, ours = json.loads(result.stdout)["results"]
    assert list(ours["images"]) == ["eye"] and ours["gain"] > 3 and ours["dots"] > 0.9
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "other capture" in page and f"retina-tf {retina_tf.__version__} compared" in page


@pytest.fixture
def marked(tmp_path):
    """Dark spots at x 30 and 70, a bright one at 110, and a mark on nothing at 150."""
    y, x = np.mgrid[:60, :180]
    spots = [np.hypot(x - at, y - 30) <= 4 for at in (30, 70, 110, 150)]
    image = np.uint8([170, 90, 40] + (-12 * (spots[0] | spots[1]) + 20 * spots[2])[..., None])
    save(tmp_path / "photos" / "a<b>.png", image)
    save(tmp_path / "masks" / "dark" / "A<b>_MA.tif", np.uint8(1 * spots[0] + 3 * spots[1]))
    save(tmp_path / "masks" / "bright" / "a<b>.png", spots[2] | spots[3])
    save(tmp_path / "masks" / "disc" / "a<b>_OD.png", x < 10)
    return tmp_path / "photos", tmp_path / "masks"


def test_each_marked_lesion_is_measured_and_the_erased_one_comes_first(marked, tmp_path):
    photos, masks = marked

    def fade(image):
        faded = image.copy()
        faded[:, 50:90] = (image[:, 50:90] + 3 * np.int16(image[0, 0])) // 4
        return faded

    retina_tf.evaluate(photos, "bicubic", lesions=masks, save_inputs=tmp_path / "in")
    as_another_tool(tmp_path / "in", tmp_path / "out", fade)
    options = {"lesions": masks, "outputs": tmp_path / "out", "report": tmp_path / "r.html"}
    evaluation = retina_tf.evaluate(photos, "fundus", **options)
    _, ours, theirs = evaluation.results
    assert not evaluation.errors and ours.means["contrast_lowest"] > 0.9
    assert [(lesion.x, lesion.y) for lesion in theirs.lesions[::3]] == [(70, 30), (150, 30)]
    assert [lesion.kept for lesion in theirs.lesions] == [pytest.approx(0.25, abs=0.02), 1, 1, None]
    assert [lesion.depth for lesion in theirs.lesions] == pytest.approx([12, 12, -20, 0], rel=0.1)
    expected = {"lesions": 3, "too_faint": 1, "contrast": 0.75, "contrast_p5": 0.325}
    assert theirs.means == pytest.approx(expected | {"contrast_lowest": 0.25}, abs=0.02)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "a&lt;b&gt;.png at x 70, y 30" in page and "a<b>" not in page


def test_a_mask_that_does_not_fit_gets_a_line(cli, marked, crop):
    photos, masks = marked
    for name in ("small", "healthy", "left/same", "right/same"):
        save(photos / f"{name}.png", crop)
    for name in ("small", "orphan", "same"):
        save(masks / f"{name}.png", resize(crop, (20, 20))[..., 1] > 80)
    save(masks / "right" / "same_EX.png", np.pad(np.ones((6, 8), bool), ((45, 45), (60, 60))))
    result = cli("evaluate", photos, "--lesions", masks, "--json")
    assert sorted(result.stderr.replace(f"Error: {photos.parent}/", "").splitlines()) == [
        "masks/orphan.png: no photograph has its name",
        "masks/same.png: several photographs have its name",
        "masks/small.png: the mask is not the size of small.png",
        "photos/healthy.png: no lesion mask has its name",
        "photos/left/same.png: no lesion mask has its name",
    ]
    assert list(json.loads(result.stdout)["results"][1]["images"]) == ["a<b>.png", "right/same.png"]


def test_the_cause_is_given_when_nothing_can_be_scored(crop, tmp_path):
    save(tmp_path / "photos" / "a.png", crop)
    save(tmp_path / "photos" / "healthy.png", crop)
    save(tmp_path / "masks" / "a.png", crop[::2, ::2, 1] > 80)
    with pytest.raises(retina_tf.InputError, match=r"not the size of a\.png; nothing .* 1 more"):
        retina_tf.evaluate(tmp_path / "photos", lesions=tmp_path / "masks")
