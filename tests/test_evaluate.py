import json
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from retina_tf.evaluation.scoring import COLUMNS


def rows(result):
    return {(r["condition"], r["model"]): r for r in json.loads(result.stdout)["results"]}


def test_every_score_is_reported_beside_bicubic(cli, photos):
    table = rows(cli("evaluate", photos, "--json"))
    ours, bicubic = table["noisy", "fundus"], table["noisy", "bicubic"]
    assert set(COLUMNS) <= set(ours)
    assert (bicubic["gain"], bicubic["invented"]) == (0, 1)
    assert ours["gain"] > 1.5 and ours["ssim"] > bicubic["ssim"] and ours["dots"] > 0.8
    assert ours["psnr"] == pytest.approx(np.mean([s["psnr"] for s in ours["images"].values()]))
    assert table["", "reference"]["blur_level"] < table["clean", "bicubic"]["blur_level"]
    printed = cli("evaluate", photos).stdout
    assert f"{ours['psnr']:.2f}" in printed
    assert "took 4 photographs, 4 with a vessel mask; left 4 as vessel masks" in printed


def test_scale_one_scores_denoising_alone(cli, photos):
    table = rows(cli("evaluate", photos, "--scale=1", "--condition=noisy", "--every=2", "--json"))
    assert table["noisy", "bicubic"]["psnr"] == pytest.approx(20 * np.log10(255 / 3), abs=0.3)
    assert table["noisy", "fundus"]["gain"] > 2


def test_the_surround_inflates_psnr(cli, retina, tmp_path):
    Image.fromarray(retina[:352, :352]).save(tmp_path / "eye.png")
    options = ["--model=bicubic", "--condition=lowlight", "--metric=psnr", "--grey", "--json"]
    whole, field = (
        rows(cli("evaluate", tmp_path, *options, *more))["lowlight", "bicubic"]["psnr"]
        for more in ([], ["--field-of-view"])
    )
    assert whole > field + 0.5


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
