"""Which lesion masks belong to which photograph."""

import re
from collections import defaultdict
from pathlib import Path

from retina_tf.core.errors import InputError
from retina_tf.datasets.finding import Survey
from retina_tf.datasets.photographs import Photograph
from retina_tf.images.finding import find_images

_ENDING = re.compile(r"[-_. ](?=[a-z])")  # where a mask's name may go on, as in IDRiD_01_MA
_OPTIC_DISC = "_od"  # IDRiD keeps its masks beside those of lesions


def match_lesion_masks(
    found: Survey, folder: Path
) -> tuple[dict[Photograph, list[Path]], list[str]]:
    """Each photograph's masks under `folder`, and a line for each file that is unmatched."""
    photographs, inside = found.photographs, folder.resolve()
    if not found.folder.resolve().is_relative_to(inside):  # a graded mask looks like a photograph
        photographs = [p for p in photographs if not p.path.resolve().is_relative_to(inside)]
    named, masks, errors = defaultdict(list), defaultdict(list), []
    for photograph in photographs:
        named[photograph.path.stem.lower()].append(photograph)
    taken = {photograph.path.resolve() for photograph in photographs}
    for mask in (path for path in find_images(folder) if path.resolve() not in taken):
        stem = mask.stem.lower()
        starts = [stem, *(stem[: at.start()] for at in reversed([*_ENDING.finditer(stem)]))]
        name = next((start for start in starts if start in named), "")
        if stem == name + _OPTIC_DISC:
            continue
        if owner := _nearest(mask, named.get(name, [])):
            masks[owner].append(mask)
        else:
            errors.append(
                f"{mask}: {'several photographs have' if name else 'no photograph has'} its name"
            )
    if not masks:
        raise InputError(f"{folder}: no mask has the name of a photograph in {found.folder}")
    errors += [f"{p.path}: no lesion mask has its name" for p in photographs if p not in masks]
    return {
        photograph: masks[photograph] for photograph in photographs if photograph in masks
    }, errors


def _nearest(mask: Path, namesakes: list[Photograph]) -> Photograph | None:
    """The one whose folders' names are most like the mask's."""
    shared = [len({*p.path.parent.parts} & {*mask.parent.parts}) for p in namesakes]
    best = [p for p, count in zip(namesakes, shared, strict=True) if count == max(shared)]
    return best[0] if len(best) == 1 else None
