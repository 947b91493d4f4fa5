"""Gather a run's rows into its report."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from retina_tf.batch.job import cause_of
from retina_tf.batch.manifest import Row
from retina_tf.batch.plan import Plan
from retina_tf.batch.review import Subject
from retina_tf.core.errors import InputError
from retina_tf.reports.markup import check_place
from retina_tf.reports.methods import counted
from retina_tf.reports.page import write_report
from retina_tf.reports.sheets import Pair
from retina_tf.reports.survey import Entry, Making, Survey


class Report:
    """Making one refuses a path that cannot or must not be written."""

    def __init__(
        self, path: Path, inputs: Sequence[Path], plan: Plan, manifest: Path | None, overwrite: bool
    ) -> None:
        plan.check_place(path, "report")
        self._path, self._survey = Path(os.path.realpath(path)), Survey()
        record = manifest and Path(os.path.realpath(manifest))
        if record and (record.is_relative_to(self._path) or self._path.is_relative_to(record)):
            raise InputError(f"{path}: the report would take the place of the manifest")
        check_place(path, overwrite)
        folders = [_absolute(source).parent for source in inputs]
        self._folder = os.path.commonpath(folders) if len({f.drive for f in folders}) == 1 else ""

    def add(self, row: Row) -> None:
        name, review = self._name(row.source), row.review
        if row.error:
            self._survey.add_fault(name, row.error)
        if review is None:
            return
        self._survey.makings[Making(row.version, row.model, row.model_checksum, row.scale)] += 1
        if review.merged:
            self._survey.merged[review.merged] += 1
        if (subject := review.subject) is None:
            self._survey.add_fault(name, f"it has an output, but {review.fault}")
            return
        note = ""
        if review.merged:
            frame = f", frame {subject.frame}" * (subject.frame != 1)
            used = counted(review.merged, "frame")
            note = f"{used} used; the reference is {subject.photograph.name}{frame}"
        self._survey.add(Entry(name, review.places, partial(_load, subject), note))

    def write(self, reference: str | None) -> None:
        write_report(self._survey, self._path, reference)

    def _name(self, source: str) -> str:
        """Without the folders above the inputs, which a grader need not see."""
        return os.path.relpath(source, self._folder) if self._folder else source


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100, links keep their names


def _load(subject: Subject) -> list[Pair]:
    try:
        return subject.pairs()
    except Exception as error:
        raise InputError(f"it could not be read again: {cause_of(error)}") from error
