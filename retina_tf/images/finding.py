"""Find the image files in a folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

from retina_tf.images import formats


def walk(
    root: Path, skip: Callable[[Path], bool] = lambda folder: False, _above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Every file under `root`, in order and through links, and any folder that cannot be listed."""
    if not root.is_dir():
        yield root
        return
    real = root.resolve()
    if real in _above or skip(real) or (_above and formats.is_litter(root.name)):
        return
    try:
        names = sorted(path.name for path in root.iterdir())
    except OSError:
        yield root
        return
    for name in names:
        yield from walk(root / name, skip, (*_above, real))


def expected_format(path: Path) -> str | None:
    """The file's format, or the one that it claims; None for a file to pass over."""
    if formats.is_litter(path.name):
        return None
    try:
        found = formats.by_content(path) if path.exists() else None
    except OSError:
        found = "unreadable"
    return found or formats.by_suffix(path)


def find_images(root: Path) -> list[Path]:
    return [path for path in walk(root) if expected_format(path)]
