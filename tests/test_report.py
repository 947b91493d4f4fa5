"""`--report` and `demo PHOTO`."""

import base64
import io
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from bursts import as_bytes, burst
from PIL import Image
from playwright.sync_api import sync_playwright
from test_dicom import OPHTHALMIC, dicom

from retina_tf import InputError, __version__, upscale
from retina_tf.batch import fuse_files, job, upscale_files
from retina_tf.core.resampling import resize
from retina_tf.images.picture import Frame
from retina_tf.reports import page, survey
from retina_tf.reports.removal import Place, worst_places
from retina_tf.reports.sheets import Pair, overview

IN, OUT, REPORT = Path("in"), Path("out"), Path("report.html")
NAME = '<img src=x onerror="document.title=1"><!--<script>$data&.png'


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IN.mkdir()


def data(path=REPORT):
    return json.loads(re.search(r'json">(.*?)</script>', path.read_text("utf-8"))[1])


def decoded(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))))


def window_of(sheet):
    (width, height), top, left = sheet["size"], sheet["top"], sheet["left"]
    return np.s_[top : top + height, left : left + width]


def with_dot(image, y, x, sigma=1.5, depth=16):
    rows, columns = np.ogrid[: len(image), : image.shape[1]]
    dot = np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 2 / sigma**2)
    return as_bytes(image - depth * dot[..., None])


def grainy(image, noise, seed=0):
    return as_bytes(image + np.random.default_rng(seed).normal(0, noise, image.shape))


def test_erased_lesions_lead_the_list_above_grain_the_rim_and_kept_lesions(retina, monkeypatch):
    erased = {3: (150, 90, 1.5, 16), 8: (60, 140, 4, 10), 11: (170, 170, 1.2, -20)}
    without = {}
    for number in range(12):
        clean = grainy(
            with_dot(retina[:224, :224], 190, 120), 2 if number in erased else number + 1
        )
        if number % 3 == 1:  # which rings beside the rim
            Image.fromarray(clean).save(IN / f"{number}.jpg", quality=50)
            continue
        if number in erased:
            y, x, *shape = erased[number]
            photograph = with_dot(clean, y + 20, x + 30, *shape)
            without[photograph.tobytes()] = clean
        Image.fromarray(photograph if number in erased else clean).save(IN / f"{number}.png")
    method = job.get_method("fundus")

    def erase(image, *more):
        return method.enlarge(without.get(image.tobytes(), image), *more)

    monkeypatch.setattr(job, "get_method", lambda *_: replace(method, enlarge=erase))
    upscale_files(IN, OUT, report=REPORT)
    places = data()["places"]
    assert {place["name"] for place in places[:3]} == {f"in/{number}.png" for number in erased}
    for place in places[:3]:
        y, x, _, depth = erased[int(Path(place["name"]).stem)]
        assert (place["row"], place["column"]) == pytest.approx((y + 20, x + 30), abs=3)
        assert place["after"] - place["before"] == pytest.approx(depth, rel=0.4)
        removed = decoded(data()["sheets"][place["sheet"]]["pictures"]["removed"])
        assert np.sign(depth) * (128 - int(removed[int(place["y"]), int(place["x"])])) > 50
    assert places[2]["score"] > 1.5 * places[3]["score"]
    assert sum(np.hypot(p["row"] - 352, p["column"] - 352) > 335 for p in places) <= 1  # the rim


@pytest.mark.parametrize(("scale", "format"), [(2, "png"), (2.7, "tiff"), (1, "png"), (3, "jpeg")])
def test_the_pictures_are_the_outputs_own_pixels_and_a_resumed_run_gives_the_same(
    scale, format, retina, monkeypatch
):
    monkeypatch.setattr(page, "SIDE", 20)
    photographs = {"a": grainy(retina[200:330, 100:290], 3), "b": retina[300:400, 400:490]}
    for name, photograph in photographs.items():
        Image.fromarray(photograph).save(IN / f"{name}.png")
    upscale_files(IN, OUT, scale=scale, format=format, report=REPORT)
    first, content = REPORT.read_bytes(), data()
    for place in content["places"]:
        sheet, stem = content["sheets"][place["sheet"]], Path(place["name"]).stem
        ours = np.asarray(Image.open(next(OUT.glob(f"{stem}.*"))))[window_of(sheet)]
        bicubic = upscale(photographs[stem], scale, "bicubic")[window_of(sheet)]
        pictures = {name: decoded(uri) for name, uri in sheet["pictures"].items()}
        assert np.array_equal(pictures["ours"], ours)
        assert np.array_equal(pictures["bicubic"], bicubic)
        lost = bicubic[..., 1].astype(int) - ours[..., 1]
        assert np.array_equal(pictures["removed"], as_bytes(128 + 10 * lost))
    assert len(content["sheets"]) > 2
    assert upscale_files(IN, OUT, scale=scale, format=format, report=REPORT).skipped == 2
    assert REPORT.read_bytes() == first


def test_every_kind_of_sample_is_compared_on_one_scale(crop):
    noisy = grainy(crop, 3)
    grey, alpha = noisy[..., 1], np.full(crop.shape[:2], 255, np.uint8)
    alpha[:, :40] = 0
    kinds = {
        "deep": noisy * np.uint16(257),
        "dim": noisy * np.uint16(16),
        "grey": grey,
        "alpha": np.dstack([noisy, alpha]),
        "signed": grey * np.int16(8) - 2000,
        "float": grey * np.float32(1e3),
    }
    for name, samples in kinds.items():
        tifffile.imwrite(IN / f"{name}.tif", samples, extrasamples=[2] * (name == "alpha") or None)
    tifffile.imwrite(IN / "inverted.tif", 255 - grey, photometric="miniswhite")
    for shape in ((1, 1), (2, 40000)):
        Image.fromarray(np.resize(grey, shape)).save(IN / f"{shape}.png")
    rows = []
    upscale_files(IN, OUT, scale=1, report=REPORT, on_row=rows.append)
    assert "9 photographs compared." in REPORT.read_text("utf-8")
    for row in rows[2:]:
        assert 2 < row.review.places[0].score < 7, row.source
        assert "alpha" not in row.source or min(place.x for place in row.review.places) >= 40
    for sheet in data()["sheets"]:
        assert decoded(sheet["pictures"]["removed"]).mean() == pytest.approx(128, abs=8)


def test_the_frame_of_a_dicom_file_is_named_and_its_patient_is_not(crop, monkeypatch):
    frames = np.stack([crop, with_dot(crop, 60, 70), crop])
    dataset = dicom(OPHTHALMIC, crop)
    dataset.NumberOfFrames, dataset.PixelData = 3, frames.tobytes()
    dataset.save_as(IN / "a.dcm", enforce_file_format=True)
    method = job.get_method("fundus")
    blind = replace(method, enlarge=lambda image, *more: method.enlarge(crop, *more))
    monkeypatch.setattr(job, "get_method", lambda *_: blind)
    upscale_files(IN.absolute(), OUT, report=REPORT)
    worst = data()["places"][0]
    assert (worst["name"], worst["note"], worst["row"]) == ("in/a.dcm", "frame 2 of 3", 60)
    assert not re.search(f"SECRET|{re.escape(str(Path.cwd()))}", REPORT.read_text("utf-8"))


def test_lettering_beside_the_field_is_neither_ranked_nor_in_the_overview(retina):
    lettered = retina.copy()
    lettered[10:50:4, 10:90] = lettered[10:50, 10:90:4] = 255
    places = worst_places(Frame(lettered), upscale(retina, 1, "bicubic"), 20)
    assert all(place.score < 0.1 for place in places)
    assert not overview(Frame(lettered))[:16, :28].any()


def test_a_photograph_that_lost_nothing_is_still_shown(crop):
    Image.fromarray(crop).save(IN / "a.png")
    upscale_files(IN, OUT, scale=1, model="bicubic", report=REPORT)
    assert [place["score"] for place in data()["places"]] == [0]


def test_a_long_run_keeps_only_its_worst_and_reads_only_what_it_shows(crop):
    pair, read, kept = Pair(Frame(crop), upscale(crop, 1, "bicubic"), 1), [], survey.Survey()
    for number in np.random.default_rng(0).permutation(10_000).tolist():
        places = [Place(number / 100, 0, 40, 40, 3, -5, -1)]
        kept.add(survey.Entry(str(number), places, lambda n=number: read.append(n) or [pair]))
        kept.add_fault(str(number), "a cause")
    page.write_report(kept, REPORT)
    assert read == [int(place["name"]) for place in data()["places"]] == [*range(9999, 9979, -1)]
    assert REPORT.read_text("utf-8").count("<tr>") == 2 * (survey.LISTED + 1)
    assert "The worst 200 of 10,000" in REPORT.read_text("utf-8")


def test_a_fusion_is_compared_with_its_reference_even_when_it_was_made_before(retina, cli):
    frames = burst(retina, 4)
    frames[0] = with_dot(frames[0], 90, 100, 2, 30)  # dust
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(IN / f"{number}.png")
    options = ["-o", "eye.png", "--report", REPORT]
    assert cli("fuse", IN, *options, "--reference=first").stdout == "1 fused\nWrote report.html\n"
    worst = data()["places"][0]
    assert (worst["row"], worst["column"]) == pytest.approx((90, 100), abs=2)
    assert "4 frames were used" in REPORT.read_text("utf-8")
    tifffile.imwrite("stack.tif", np.stack([frames[0] // 3, *frames[1:]]))
    rows = []
    for _ in range(2):
        fuse_files("stack.tif", "stack.png", report=REPORT, on_row=rows.append)
        number = next(part.frame for part in rows[0].frames if part.reference)
        (sheet,) = data()["sheets"]
        assert data()["places"][0]["note"].endswith(f"is stack.tif, frame {number}")
        bicubic = upscale(frames[number - 1], 2, "bicubic")
        assert np.array_equal(decoded(sheet["pictures"]["bicubic"]), bicubic)
    assert rows[1].status == "skipped"


def test_the_methods_paragraph_and_the_failures(cli, crop):
    for name in ("a.png", os.fsdecode(b"caf\xe9\n.png")):
        Image.fromarray(crop).save(IN / name)
    (IN / "<b>.png").touch()
    result = cli("upscale", IN, "-o", OUT, "--scale", 3, "--denoise", 0.5, "--report", REPORT)
    assert (result.exit_code, result.stderr) == (1, "Error: in/<b>.png: the file is empty\n")
    text = REPORT.read_text("utf-8")
    assert f"2 photographs were enlarged ×3 with retina-tf {__version__}, using its fundus" in text
    assert "noise removal at 0.5" in text and "<td>in/&lt;b&gt;.png</td><td>the file is e" in text
    cli("upscale", IN / "<b>.png", "-o", OUT, "--report", REPORT)
    assert "0 photographs compared, 1 not" in REPORT.read_text("utf-8")


def test_a_bad_report_path_is_refused_before_any_work(crop):
    Image.fromarray(crop).save(IN / "a.png")
    Image.fromarray(crop).save(IN / "b.html", "png")
    Path("link.html").symlink_to(IN / "a.png")
    Path("mine.html").write_text("mine")
    Path("folder.html").mkdir()
    for name, words in {
        "in/a.png": "overwrite an input",
        "link.html": "overwrite an input",
        "in/b.html": "overwrite an input",
        "out/b.html": "the place of an output",
        "out/a.png/r.html": "the place of an output",
        "out/manifest.jsonl": "the place of the manifest",
        "folder.html": "not a regular file",
        "r.png": "must end in .html",
        "mine.html/r.html": "cannot be written",
    }.items():
        with pytest.raises(InputError, match=f"^{name}: .*{words}"):
            upscale_files(IN, OUT, report=name, overwrite=True)
    with pytest.raises(InputError, match="not our report"):
        upscale_files(IN, OUT, report="mine.html")
    assert not OUT.exists() and Path("mine.html").read_text() == "mine"
    assert upscale_files(IN, OUT, report="mine.html", overwrite=True).written == 2


def test_demo_draws_the_users_photograph_and_never_replaces_it(cli, retina):
    green = resize(retina, (300, 300))[..., 1]
    Image.fromarray(green * np.uint16(16)).save("dim.png")
    assert cli("demo", "dim.png").stdout == "Wrote retina-tf-demo.png\n"
    panel = np.asarray(Image.open("retina-tf-demo.png"))[36:, :400]
    assert (panel[..., 0] == panel[..., 2]).all() and np.percentile(panel, 2) > 30  # no surround
    Image.new("RGB", (1, 1)).save("dot.png")
    assert cli("demo", "dot.png", "-o", "new.png").exit_code == 0
    Path("bad.jpg").touch()
    assert cli("demo", "bad.jpg").stderr == "Error: bad.jpg: the file is empty\n"
    assert "would overwrite the photograph" in cli("demo", "retina-tf-demo.png").stderr
    assert "exists already" in cli("demo", "dim.png", "-o", "dot.png").stderr


def test_the_guides_commands_run(cli, crop):
    IN.rename("archive")
    for name in ("photo.jpg", "archive/a.png"):
        Image.fromarray(crop).save(name)
    guide = (Path(__file__).parents[1] / "docs" / "report.md").read_text("utf-8")
    commands = re.findall(r"(?m)^retina-tf ([^#\n]*)", guide)
    assert [cli(*command.split()).exit_code for command in commands] == [0, 0]


def test_the_citation_is_of_this_version():
    assert f"\nversion: {__version__}\n" in (Path(__file__).parents[1] / "CITATION.cff").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_works_by_mouse_and_by_keyboard(retina):
    Image.fromarray(grainy(retina[200:400, 100:300], 3)).save(IN / NAME)
    upscale_files(IN, OUT, report=REPORT)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        heard = []
        tab.on("request", lambda request: request.url[:5] == "data:" or heard.append(request.url))
        tab.on("console", lambda message: heard.append(message.text))
        tab.on("pageerror", heard.append)
        tab.goto(REPORT.absolute().as_uri())
        pane, press = tab.locator("#wipe .pane"), tab.keyboard.press

        def seen():
            """Without the edges, where the divider lies."""
            tab.evaluate("Promise.all([...document.images].map(image => image.decode()))")
            return np.asarray(Image.open(io.BytesIO(pane.screenshot())))[20:-20, 20:-20, :3]

        def offsets():
            """Of each shown picture in its pane: one, if they are linked."""
            (found,) = set(
                tab.evaluate(
                    """all('.layer img').filter(i => i.offsetParent).map(i => {
                    const [a, b] = [i, i.closest('.pane')].map(e => e.getBoundingClientRect())
                    return [a.x - b.x, a.y - b.y, a.width].map(Math.round).join() })"""
                )
            )
            return np.array(found.split(","), int)

        assert tab.title() == "retina-tf: what was removed"
        assert tab.inner_text("#name") == f"1. in/{NAME}"
        pictures = {name: decoded(uri) for name, uri in data()["sheets"][0]["pictures"].items()}
        press("m")
        for name in ("bicubic", "ours"):  # the screen holds the picture's own pixels
            press("f")
            screen, (left, top, width) = seen(), offsets()
            zoomed = pictures[name].repeat(width // 400, 0).repeat(width // 400, 1)
            assert np.array_equal(
                screen, zoomed[20 - top :, 20 - left :][: len(screen), : screen.shape[1]]
            )
        press("r")
        assert np.array_equal(red_free := seen(), screen[..., [1, 1, 1]])
        tab.get_by_label("Stretched").check()
        assert seen().std() > 1.5 * red_free.std()

        press("a"), press("+")
        box, before = pane.bounding_box(), offsets()
        tab.mouse.move(box["x"] + 100, box["y"] + 100)
        tab.mouse.down(), tab.mouse.move(box["x"] + 130, box["y"] + 80), tab.mouse.up()
        assert offsets() - before == pytest.approx([30, -20, 0], abs=1)
        press("ArrowRight")
        assert offsets() - before == pytest.approx([-10, -20, 0], abs=1)
        tab.mouse.wheel(0, -120)
        tab.wait_for_function(
            f"() => one('#wipe img').getBoundingClientRect().width > {before[2] + 9}"
        )
        press("Tab"), press("Home"), press("ArrowRight")
        assert tab.input_value("#split") == "1"
        tab.drag_and_drop("#divider", "#wipe .pane")
        assert tab.input_value("#split") == "50"

        press("n"), press("n"), press("p"), press("b")
        assert tab.inner_text("#name").startswith("2. ") and tab.is_visible("#single")
        assert offsets()[2] % 400 == 0
        tab.locator("#places button").nth(4).click()
        press("ArrowDown")
        assert tab.inner_text("#name").startswith("6. ")
        assert tab.inner_text(":focus").startswith("6. ")
        assert heard == [tab.url]
