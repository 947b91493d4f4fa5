"""Redraw the pictures in docs/images, from scikit-image's CC0 photographs. Needs chromium."""

import io
import runpy
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright
from skimage import data

from retina_tf import fuse, upscale, wls
from retina_tf.batch import upscale_files
from retina_tf.core import pixels
from retina_tf.core.resampling import resize
from retina_tf.evaluation import edges
from retina_tf.reports import demo

folder = Path(__file__).parents[1] / "docs" / "images"
folder.mkdir(exist_ok=True)
demo.comparison().save(folder / "demo.jpg", quality=92, subsampling=0)

photo = resize(data.retina(), (705, 705))
drawn = edges.draw_basic_edges(photo, edges.find_basic_edges(photo @ pixels.LUMA))
Image.fromarray(drawn).save(folder / "basic-edges.jpg", quality=85)

low = data.camera()[130:330:2, 220:420:2]
panels = {"bicubic": resize(low, (400, 400))}
for label, settings in {"NEDI": wls.NEDI, "paper": wls.PAPER, "default": wls.DEFAULT}.items():
    panels[label] = np.asarray(wls.magnify(low[None, ..., None], 4, settings))[0, ..., 0]
demo.side_by_side(panels).convert("L").save(folder / "wls.png", optimize=True)


def compressed(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "jpeg", quality=70)
    return np.asarray(Image.open(file))


burst = runpy.run_path(str(folder.parents[1] / "tests" / "bursts.py"))["burst"]
frames = [*map(compressed, burst(resize(data.retina(), (1000, 1000))[150:, 150:], 16, noise=5))]
panels = {
    "one frame, bicubic": upscale(frames[0], 2, "bicubic"),
    "one frame, upscale": upscale(frames[0]),
    "16 frames, fuse": fuse(frames, reference="first").image,
}
mean = frames[0].mean(axis=(0, 1))


def save_at_twice_the_contrast(panels, name):
    stretched = {
        label: pixels.from_float((2.0 * image[16:-16, 16:-16] - 1.15 * mean) / 255, np.uint8)
        for label, image in panels.items()
    }
    demo.side_by_side(stretched).save(folder / name, quality=92, subsampling=0)


save_at_twice_the_contrast(panels, "fusion.jpg")

noisy = burst(resize(data.retina(), (1000, 1000))[150:, 150:], 1, noise=4)[0][:150, :150]
panels = {"bicubic": upscale(noisy, 2, "bicubic")}
panels |= {f"--denoise {amount}": upscale(noisy, denoise=amount) for amount in (0, 0.5, 1)}
save_at_twice_the_contrast(panels, "denoise.jpg")

tile, halo = 128, 8
frame = np.ascontiguousarray(data.retina()[480:800, 200:520])
marked = Image.fromarray(frame)
pen = ImageDraw.Draw(marked)
for at in range(tile, len(frame), tile):
    pen.line((at, 0, at, len(frame)), "white")
    pen.line((0, at, len(frame), at), "white")
pen.rectangle((tile - halo,) * 2 + (2 * tile + halo - 1,) * 2, outline="navy", width=2)
window = np.s_[tile - halo : 2 * tile + halo]
parts = {
    "a frame, cut into tiles": np.asarray(marked),
    "in: one tile with its halo": np.asarray(marked)[window, window],
    "out: the tile alone, enlarged": upscale(frame)[2 * tile : 4 * tile, 2 * tile : 4 * tile],
}
panels = {
    label: np.pad(part, [((len(frame) - len(part)) // 2,)] * 2 + [(0,)], constant_values=255)
    for label, part in parts.items()
}
demo.side_by_side(panels).save(folder / "tiles.jpg", quality=92, subsampling=0)

with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
    sample, report = Path(name, "retina.png"), Path(name, "report.html")
    Image.fromarray(data.retina()).save(sample)
    upscale_files(sample, Path(name, "out"), report=report)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    tab = browser.new_page(viewport={"width": 1360, "height": 720})
    tab.goto(report.as_uri())
    tab.keyboard.press("s")
    tab.evaluate("Promise.all([...document.images].map(image => image.decode()))")
    tab.screenshot(path=folder / "report.jpg", quality=88)
