"""Redraw the pictures in docs/images, from scikit-image's CC0 photographs."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from retina_tf import wls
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
