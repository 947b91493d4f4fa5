"""Write an export's files, and replace only those that an earlier export left unchanged."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.runtime.litert import CARD, MODEL
from retina_tf_export.targets import C_ARRAY, COMMON_FILES, TARGETS

_EVER_WRITTEN = {name for target in TARGETS.values() for name in target.files}


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """What an earlier export wrote may be replaced, unless it was edited; nothing else may."""
    ours = _earlier_files(folder)
    for path in (folder / name for name in names):
        if file := next((parent for parent in path.parents if parent.is_file()), None):
            raise InputError(f"{file}: a file, but an export needs a folder")
        if path.exists() and path not in ours:
            raise InputError(f"{path}: would be overwritten; choose another folder")


def write_folder(folder: Path, card: dict[str, Any], files: dict[str, bytes]) -> None:
    """In this order, the card describes all that is there, wherever the writing stops."""
    earlier = _earlier_files(folder)
    for path in reversed(earlier):
        path.unlink()
    subfolders = {parent for path in earlier for parent in path.parents if folder in parent.parents}
    for subfolder in sorted(subfolders, reverse=True):
        with suppress(OSError):  # unless it is empty
            subfolder.rmdir()
    for name, content in ({CARD: json.dumps(card, indent=2).encode() + b"\n"} | files).items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _earlier_files(folder: Path) -> list[Path]:
    """Those that are as an export left them, with its card first."""
    try:
        card = json.loads((folder / CARD).read_bytes())
        # A card of 0.3.0 has only its model's checksum.
        unrecorded = dict.fromkeys(COMMON_FILES + C_ARRAY * ("arena_bytes" in card))
        digests = {CARD: None} | (card["retina_tf_export"] and card.get("files", unrecorded))
        digests |= {MODEL: card["sha256"]} if "sha256" in card else {}
    except (OSError, ValueError, KeyError, TypeError):
        return []
    files = {folder / name: stated for name, stated in digests.items() if name in _EVER_WRITTEN}
    return [p for p in files if p.is_file() and files[p] in (None, digest(p.read_bytes()))]
