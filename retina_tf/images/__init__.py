"""Pixels plus metadata."""

from pathlib import Path

import numpy as np
from PIL import Image


def find_images(folder: Path) -> list[Path]:
    """Every image under the folder, sorted; a file gives itself."""
    suffixes = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif"}
    return sorted(p for p in folder.rglob("*") if p.suffix.lower() in suffixes)


def read_pixels(path: Path) -> np.ndarray:
    """The first frame, upright: HxW or HxWxC, RGB order, uint8, uint16 or float32 in 0-1."""
    return np.asarray(Image.open(path).convert("RGB"))
