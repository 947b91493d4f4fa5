"""Relate absolute paths that may lie on different Windows drives."""

import re
from collections.abc import Sequence
from os.path import commonpath, relpath
from pathlib import PurePath


def way_to(path: PurePath, start: PurePath) -> str:
    """Relative to the folder `start`, or whole if it is on another drive."""
    return relpath(path, start) if _on_one_drive([path, start]) else str(path)


def told_apart(paths: Sequence[PurePath]) -> list[PurePath]:
    """Each relative to the folder that holds them all. If none does, a drive becomes a folder."""
    if not _on_one_drive(paths):
        return [
            type(path)(*re.findall(r"[^\\/:?]*[^\\/:?.]", path.drive), *path.parts[1:])
            for path in paths
        ]
    base = commonpath([path.parent for path in paths]) if paths else ""
    return [path.relative_to(base) for path in paths]


def _on_one_drive(paths: Sequence[PurePath]) -> bool:
    return len({path.drive.casefold() for path in paths}) < 2
