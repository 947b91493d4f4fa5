"""Sort a folder's files into photographs and the rest."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.core.threads import core_count
from retina_tf.datasets import layouts
from retina_tf.datasets.photographs import Photograph
from retina_tf.images.files import read_pixels
from retina_tf.images.finding import find_images, walk


@dataclass(frozen=True)
class Survey:
    folder: Path
    photographs: list[Photograph]
    left: dict[Path, str]  # every other file, with the reason
    errors: list[str]  # a line for each image that cannot be used

    def __str__(self) -> str:
        count, masked = len(self.photographs), sum(bool(p.mask) for p in self.photographs)
        text = f"{self.folder}: took {count} photograph{'s' * (count != 1)}"
        text += f", {masked} with a vessel mask" if masked else ""
        reasons = ", ".join(f"{n} as {why}" for why, n in Counter(self.left.values()).items())
        return f"{text}; left {reasons or 'none'}"

    def eyes(self) -> list[list[Photograph]]:
        """The photographs of each subfolder that has several; without subfolders, the folder's."""
        groups = defaultdict(list)
        for photograph in self.photographs:
            groups[photograph.path.parent].append(photograph)
        if len(groups) > 1:
            groups.pop(self.folder, None)
        return [group for group in groups.values() if len(group) > 1]

    def single_captures(self) -> list[str]:
        """A line for each photograph that is in none of `eyes`."""
        repeated = {photograph for eye in self.eyes() for photograph in eye}
        return [
            f"{photograph.path}: not in a subfolder with another capture of its eye"
            for photograph in self.photographs
            if photograph not in repeated
        ]


def find_photographs(folder: Path, masks: Path | None = None) -> list[Photograph]:
    return survey(folder, masks).photographs


def survey(folder: Path, masks: Path | None = None, smallest: int = 1) -> Survey:
    """Vessel masks are matched by name under `masks`, or else found by a publisher's layout.

    An image that cannot be read, or that has a side under `smallest`, is among the errors.
    """
    images = find_images(folder)
    with ThreadPoolExecutor(core_count()) as pool:
        looks = dict(zip(images, pool.map(partial(_look, smallest), images), strict=True))
    left = {path: "not images" for path in walk(folder) if path not in looks and path.exists()}
    left |= {path: "two-valued" for path in images if looks[path] == "two-valued"}
    errors = {path: look for path, look in looks.items() if isinstance(look, Exception)}
    left |= dict.fromkeys(errors, "unusable")
    markings = {_place(path): path for path in images if looks[path] in ("two-valued", "grey")}
    vessels: dict[Path, Path] = {}
    for path in images:
        for place, is_vessels in layouts.companions(_place(path)):
            if place in markings:
                left[markings[place]] = "vessel masks" if is_vessels else "other markings"
                vessels |= {path: markings[place]} if is_vessels else {}
    if masks and not folder.resolve().is_relative_to(masks.resolve()):
        inside = [path for path in images if path.resolve().is_relative_to(masks.resolve())]
        left |= dict.fromkeys(inside, "vessel masks")
    paths = [path for path in images if path not in left]
    if not paths:
        raise next(iter(errors.values()), InputError(f"{folder}: no photographs found"))
    if masks:
        vessels = {p: m for p, m in vessels.items() if m.resolve().is_relative_to(masks.resolve())}
        vessels = _by_name(paths, folder, masks) | vessels
        if not vessels:
            raise InputError(f"{masks}: no mask has the name of a photograph in {folder}")
    photographs = [Photograph(path, vessels.get(path)) for path in paths]
    return Survey(folder, photographs, left, [*map(str, errors.values())])


def _place(path: Path) -> str:
    return path.absolute().with_suffix("").as_posix().lower()


def _look(smallest: int, path: Path) -> str | InputError:
    """Two-valued, grey or colour."""
    try:
        image = pixels.to_rgb(read_pixels(path))
    except InputError as error:
        return InputError(str(error))  # without the frames, which hold the file's bytes
    except OSError as error:
        return InputError(f"{path}: {error.strerror}")
    stride = max(1, min(image.shape[:2]) // 200)
    samples = pixels.to_float(image[::stride, ::stride]).reshape(-1, 3)
    brightness = samples.sum(axis=1)
    dark, light = samples[brightness.argmin()], samples[brightness.argmax()]
    away = np.minimum(*(np.abs(samples - value).sum(axis=1) for value in (dark, light)))
    span = np.abs(light - dark).sum()
    # JPEG leaves ripples around a mask's edges.
    is_rippled = image.dtype == np.uint8 and np.mean(away > 0.03 * span) < 0.25
    if not away.any() or (is_rippled and np.mean(away > 0.25 * span) < 0.002):
        return "two-valued"
    if min(image.shape[:2]) < smallest:
        return InputError(f"{path}: under {smallest} pixels, too small to use")
    return "colour" if np.ptp(samples, axis=1).any() else "grey"


def _by_name(paths: list[Path], folder: Path, masks: Path) -> dict[Path, Path]:
    """The mask in the same subfolder; or anywhere, if no other photograph or mask has the name."""
    candidates, taken = defaultdict(list), {path.resolve() for path in paths}
    for mask in find_images(masks):
        if mask.resolve() not in taken:
            candidates[layouts.shared_name(mask.stem)].append(mask)
    namesakes = Counter(layouts.shared_name(path.stem) for path in paths)
    found = {}
    for path in paths:
        name, subfolder = layouts.shared_name(path.stem), path.relative_to(folder).parent
        beside = [mask for mask in candidates[name] if mask.parent == masks / subfolder]
        if beside or len(candidates[name]) == namesakes[name] == 1:
            found[path] = (beside or candidates[name])[0]
    return found
