"""Sets of fundus photographs: telling them from their masks, and the field of view."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.images.files import read_pixels
from retina_tf.images.finding import find_images

# How DRIVE, HRF, FIVES and CHASE_DB1 mark their masks, in a folder's name or at a file name's end.
_VESSEL_FOLDER = re.compile(r"(1st_)?manual1?|ground[ _]?truth|masks|labels?", re.IGNORECASE)
_OTHER_FOLDER = re.compile(r"2nd_manual|mask|microaneurysms", re.IGNORECASE)
_VESSEL_ENDING = re.compile(r"_(manual1|1stHO)$", re.IGNORECASE)
_OTHER_ENDING = re.compile(r"_(manual2|2ndHO|mask|MA)$", re.IGNORECASE)
_PHOTO_ENDING = re.compile(r"_(training|test)$", re.IGNORECASE)


@dataclass(frozen=True)
class Photograph:
    path: Path
    mask: Path | None = None

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        """RGB pixels, and the vessels as booleans if there is a mask."""
        image = pixels.to_rgb(read_pixels(self.path))
        if self.mask is None:
            return image, None
        mask = pixels.to_rgb(read_pixels(self.mask))[..., 1]
        if mask.shape != image.shape[:2]:
            raise InputError(f"{self.mask}: the mask is not the size of {self.path.name}")
        return image, mask > mask.max() / 2


def find_photographs(folder: Path, masks: Path | None = None) -> list[Photograph]:
    """The photographs under `folder`, each with its vessel mask if it has one.

    Masks are matched by name, under `masks` or else where the publishers put them under `folder`.
    """
    kinds = {path: _kind(path, folder) for path in find_images(folder)}
    candidates = {path: _kind(path, masks) for path in find_images(masks)} if masks else kinds
    # A folder of nothing but masks needs no telling names.
    mask_paths = [path for path, kind in candidates.items() if kind == "vessels"]
    if not mask_paths and masks and not folder.resolve().is_relative_to(masks.resolve()):
        mask_paths = [path for path, kind in candidates.items() if kind == "photograph"]
    taken = {path.resolve() for path in mask_paths}
    paths = [p for p, kind in kinds.items() if kind == "photograph" and p.resolve() not in taken]
    if not paths:
        raise InputError(f"{folder}: no photographs found")
    by_name: dict[str, list[Path]] = {}
    for path in mask_paths:
        by_name.setdefault(_key(path), []).append(path)
    found = [Photograph(path, _nearest(path, by_name.get(_key(path), []))) for path in paths]
    if masks and not any(photograph.mask for photograph in found):
        raise InputError(f"{masks}: no mask has the name of a photograph in {folder}")
    return found


def field_of_view(image: np.ndarray) -> np.ndarray:
    """True inside the lit disc: everything but the dark surround that touches the frame."""
    brightness = cv2.blur(pixels.to_float(pixels.to_rgb(image).max(axis=2)), (5, 5))
    dark = brightness < 0.12 * np.percentile(brightness[::4, ::4], 90)
    _, regions = cv2.connectedComponents(np.pad(dark, 1, constant_values=True).astype(np.uint8))
    return regions[1:-1, 1:-1] != regions[0, 0]


def _kind(path: Path, root: Path) -> str:
    folders = path.relative_to(root).parts[:-1]
    if _OTHER_ENDING.search(path.stem) or any(map(_OTHER_FOLDER.fullmatch, folders)):
        return "other"
    if _VESSEL_ENDING.search(path.stem) or any(map(_VESSEL_FOLDER.fullmatch, folders)):
        return "vessels"
    return "photograph"


def _key(path: Path) -> str:
    return _PHOTO_ENDING.sub("", _VESSEL_ENDING.sub("", path.stem)).lower()


def _nearest(path: Path, masks: list[Path]) -> Path | None:
    """FIVES repeats its names in train/ and test/: take the mask that shares most folders."""
    return max(masks, key=lambda mask: len(set(mask.parts) & set(path.parts)), default=None)
