"""Every `retina-tf` command and Python block of the guides runs as it is written."""

import re
import shlex
import shutil
from pathlib import Path

import bursts
import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("short_runs")
GUIDES = "upscaling dicom python keras training cameras evaluation export frameworks wls"
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in GUIDES.split())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, photos, retina, crop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("retina_tf.data.estimation.PATCHES", 16)  # test_cameras.py has its accuracy
    Image.fromarray(crop).save("photo.jpg")
    for folder in ("photos", "archive", "scans", "captures", "study"):
        shutil.copytree(photos / "images", folder)
    for eye, scene in enumerate((retina, retina[::-1])):
        Path("eyes", str(eye)).mkdir(parents=True)
        for number, frame in enumerate(bursts.burst(scene, 2)):
            Image.fromarray(frame).save(f"eyes/{eye}/{number}.png")
    shutil.copytree("eyes", "other-eyes")
    shutil.copytree(photos / "manual1", "marks")
    text = page.read_text("utf-8").replace("\nother-tool ", "\nretina-tf upscale ")
    names, count = {}, 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, names)
            count += 1
        for line in re.findall(r"^retina-tf (.*)", block, re.MULTILINE):
            words = shlex.split(line, comments=True)
            result = cli(*words, *(["--steps", 1] if words[0] == "train" else []))
            assert result.exit_code == 0, (line, result.output)
            count += 1
    assert count
