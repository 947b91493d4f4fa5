import json
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy import stats

import retina_tf
from retina_tf import InputError
from retina_tf.evaluation import CONDITIONS, conditions
from retina_tf.evaluation.results import COLUMNS, confidence_interval


def rows(result):
    return {(r["condition"], r["model"]): r for r in json.loads(result.stdout)["results"]}


def test_every_score_is_reported_beside_bicubic(cli, photos):
    table = rows(cli("evaluate", photos, "--json"))
    ours, bicubic = table["noisy", "fundus"], table["noisy", "bicubic"]
    of_repeats = {"green_gain", "texture", "colour_dots"}
    of_lesions = {"lesions", "too_faint", "contrast", "contrast_p5", "contrast_lowest"}
    assert set(COLUMNS) - set(ours) == of_repeats | of_lesions
    gains = [scores["gain"] for scores in ours["images"].values()]
    interval = stats.ttest_1samp(gains, 0).confidence_interval()
    assert ours["intervals"]["gain"] == pytest.approx(interval, abs=1e-4)
    assert (bicubic["gain"], bicubic["invented"]) == (0, 1)
    assert ours["gain"] > 1.5 and ours["ssim"] > bicubic["ssim"] and ours["dots"] > 0.8
    assert ours["psnr"] == pytest.approx(np.mean([s["psnr"] for s in ours["images"].values()]))
    assert table["", "reference"]["blur_level"] < table["clean", "bicubic"]["blur_level"]
    printed = cli("evaluate", photos).stdout
    assert f"{ours['psnr']:.2f}" in printed and f"±{np.ptp(interval) / 2:.2f}" in printed
    assert "took 4 photographs, 4 with a vessel mask; left 4 as vessel masks" in printed


def test_scale_one_scores_denoising_alone(cli, photos):
    table = rows(cli("evaluate", photos, "--scale=1", "--condition=noisy", "--every=2", "--json"))
    assert table["noisy", "bicubic"]["psnr"] == pytest.approx(20 * np.log10(255 / 3), abs=0.3)
    assert table["noisy", "fundus"]["gain"] > 2


def test_the_surround_inflates_psnr_and_is_left_out_by_default(cli, retina, tmp_path):
    Image.fromarray(retina[:352, :352]).save(tmp_path / "eye.png")
    options = ["--model=bicubic", "--condition=lowlight", "--metric=psnr", "--grey", "--json"]
    whole, field, default = (
        rows(cli("evaluate", tmp_path, *options, *more))["lowlight", "bicubic"]["psnr"]
        for more in (["--whole-frame"], ["--field-of-view"], [])
    )
    assert whole > field + 0.5 and default == field


def test_a_picture_without_a_surround_is_scored_whole(crop, tmp_path):
    shaded = crop.copy()
    shaded[30:60, :20] = 0
    Image.fromarray(shaded).save(tmp_path / "eye.png")
    default, whole = (retina_tf.evaluate(tmp_path, whole_frame=x).results for x in (False, True))
    assert [r.means["psnr"] for r in default[1:]] == [r.means["psnr"] for r in whole[1:]]


def test_the_python_function_gives_what_the_command_prints(cli, photos):
    evaluation = retina_tf.evaluate(str(photos), "srcnn", condition="jpeg", metric="ssim", every=2)
    options = "--model=srcnn", "--condition=jpeg", "--metric=ssim", "--every=2"
    assert cli("evaluate", photos, *options).stdout == f"{evaluation}\n"
    printed = json.loads(cli("evaluate", photos, *options, "--json").stdout)
    assert printed["version"] == evaluation.version == retina_tf.__version__
    assert printed["results"][1]["gain"] == round(evaluation.result("srcnn").means["gain"], 5)


def test_less_denoising_gains_less_on_noise(photos):
    none, half, full = (
        retina_tf.evaluate(photos, denoise=share, condition="noisy", metric="psnr")
        .result("fundus")
        .means["gain"]
        for share in (0, 0.5, 1)
    )
    assert none + 1 < half < full


def test_a_camera_is_stated_or_estimated_from_its_captures(photos, retina, tmp_path):
    def psnr(**camera):
        evaluation = retina_tf.evaluate(photos, "bicubic", scale=1, metric="psnr", **camera)
        assert evaluation.protocol.conditions == ("camera",)
        assert evaluation.protocol.camera in evaluation.summary()
        return evaluation.result("bicubic", "camera").means["psnr"]

    assert psnr(noise=(8, 8)) == pytest.approx(20 * np.log10(255 / 8), abs=0.1)
    assert psnr(jpeg=(20, 20)) < psnr(jpeg=(90, 90)) - 2
    noisy = retina[150:550, 150:550] + np.random.default_rng(0).normal(0, 8, (400, 400, 3))
    Image.fromarray(np.uint8(noisy.clip(0, 255))).save(tmp_path / "capture.png")
    assert psnr(captures=tmp_path) == pytest.approx(psnr(noise=8), abs=1)


def test_the_commands_conditions_are_the_librarys():
    assert tuple(conditions.CONDITIONS) == CONDITIONS


def test_a_weighted_interval_counts_photographs_and_not_lesions():
    values, weights = np.array([0.9, 1.0, 0.95]), np.array([100, 100, 100])
    plain = stats.ttest_1samp(values, 0).confidence_interval()
    assert confidence_interval(values, weights) == pytest.approx(plain)
    assert np.mean(confidence_interval(values, np.array([1, 8, 1]))) == pytest.approx(0.985)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"condition": "foggy"}, "foggy: not one of clean"),
        ({"scale": 2.5}, "whole number"),
        ({"noise": (5, 2)}, "lower number first"),
        ({"every": 0}, "every 0"),
        ({"report": "page.png"}, "must end in .html"),
        ({"lesions": "nowhere"}, "nowhere: no such file"),
        ({"repeats": True, "grey": True}, "takes no --grey"),
        ({"repeats": True, "lesions": "."}, "one at a time"),
    ],
)
def test_a_wrong_argument_is_named(photos, options, words):
    with pytest.raises(InputError, match=words):
        retina_tf.evaluate(photos, **options)


def test_another_tools_outputs_are_scored(cli, photos, tmp_path):
    options = ["--condition", "jpeg", "--scale", 3, "--metric", "lesions", "--json"]
    ours = rows(cli("evaluate", photos, *options, "--save-inputs", tmp_path / "in"))[
        "jpeg", "fundus"
    ]
    cli("upscale", tmp_path / "in", "-o", tmp_path / "out", "--scale", 3)
    theirs = rows(cli("evaluate", photos, *options, "--outputs", tmp_path / "out"))
    assert theirs["jpeg", f"{tmp_path / 'out'}/"]["images"] == ours["images"]
    next((tmp_path / "out").rglob("*.png")).unlink()
    assert (
        ".png: missing" in cli("evaluate", photos, *options, "--outputs", tmp_path / "out").stderr
    )


def test_a_bad_photograph_is_named_and_the_rest_are_scored(cli, crop, tmp_path):
    Image.fromarray(crop).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_bytes(b"")
    result = cli("evaluate", tmp_path, "--json")
    assert (result.exit_code, result.stderr) == (
        1,
        f"Error: {tmp_path}/bad.png: the file is empty\n",
    )
    assert list(rows(result)["clean", "fundus"]["images"]) == ["good.png"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_report_works_in_a_browser(cli, crop, tmp_path):
    name = '<img src=x onerror="document.title=1">$table&.png'
    Image.fromarray(crop).save(tmp_path / name)
    cli("evaluate", tmp_path, "--condition", "noisy", "--report", tmp_path / "r.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.title() == "retina-tf evaluation"
        assert name in page.inner_text(".case h3")
        assert "bicubic" in page.inner_text("#means")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        views = []
        for position in ("0", "100"):
            page.fill(".slider input", position)
            views.append(page.locator(".slider div").screenshot())
        assert views[0] != views[1]
