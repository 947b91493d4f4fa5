"""Run a study on each photograph or eye, and gather what it finds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.datasets import Photograph, Survey
from retina_tf.datasets.lesion_masks import match_lesion_masks
from retina_tf.datasets.repeats import Eye
from retina_tf.evaluation import conditions, marked
from retina_tf.evaluation import repeats as repeat_study
from retina_tf.evaluation.cases import WORST_CASES, WORST_LESIONS, Case, Finding
from retina_tf.evaluation.contenders import Contenders
from retina_tf.evaluation.results import Lesion, Protocol, Scores
from retina_tf.evaluation.trial import Trial

Task = tuple[str, Callable[[], Iterable[Finding]]]  # a photograph's or an eye's name, and its study


class Tally:
    """Makes each study's tasks, and gathers what they find, by condition and model."""

    def __init__(self, found: Survey, contenders: Contenders, *, pictures: bool) -> None:
        self.found, self.contenders, self.pictures = found, contenders, pictures
        self.errors = list(found.errors)
        self.scores: dict[tuple[str, str], dict[str, Scores]] = defaultdict(dict)
        self.lesions: dict[tuple[str, str], list[Lesion]] = defaultdict(list)
        self.worst: dict[tuple[str, str], list[Case]] = defaultdict(list)
        self.edges_picture: np.ndarray | None = None

    def run(self, name: str, study: Callable[[], Iterable[Finding]]) -> None:
        """What fails for one model is left out for all, so that the means compare."""
        try:
            findings = list(study())
        except InputError as error:
            self.errors.append(str(error))
            return
        for finding in findings:
            key = finding.condition, finding.model
            self.scores[key][name] = finding.scores
            self.lesions[key] += finding.lesions
            cases = sorted(self.worst[key] + finding.cases, key=lambda case: case.score)
            self.worst[key] = cases[: WORST_LESIONS if finding.lesions else WORST_CASES]

    def trials(self, protocol: Protocol, degrades: dict[str, conditions.Condition]) -> list[Task]:
        def study(photograph: Photograph) -> Iterator[Finding]:
            trial = Trial(photograph, self._name(photograph.path), protocol)
            yield from trial.findings(degrades, self.contenders, self.pictures)
            if self.pictures and self.edges_picture is None and "edges" in protocol.metrics:
                self.edges_picture = trial.reference.edges_picture()

        return [(self._name(p.path), partial(study, p)) for p in self.found.photographs]

    def repeat_tasks(self, protocol: Protocol) -> list[Task]:
        def study(photographs: list[Photograph]) -> Iterable[Finding]:
            eye = Eye(photographs, self.errors.append)
            if len(eye.captures) < 2:
                return []
            root = self.found.folder
            return repeat_study.findings(eye, root, protocol, self.contenders, self.pictures)

        if not (eyes := self.found.eyes()):
            raise InputError(f"{self.found.folder}: needs a subfolder with two captures of an eye")
        self.errors += self.found.single_captures()
        return [(self._name(eye[0].path.parent), partial(study, eye)) for eye in eyes]

    def lesion_tasks(self, folder: Path, scale: int, every: int) -> list[Task]:
        masks, errors = match_lesion_masks(self.found, folder)
        self.errors += errors
        common = scale, self.contenders, self.pictures
        named = [(self._name(photograph.path), photograph) for photograph in masks][::every]
        return [(name, partial(marked.findings, p, masks[p], name, *common)) for name, p in named]

    def _name(self, path: Path) -> str:
        root = self.found.folder
        return path.resolve().name if path == root else path.relative_to(root).as_posix()
