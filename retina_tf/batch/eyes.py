"""Decide which files show one eye, and where its fusion goes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from retina_tf.batch.plan import NO_IMAGE, Job, Plan, identity, places
from retina_tf.batch.stamp import is_stamped
from retina_tf.core.errors import InputError
from retina_tf.images import formats
from retina_tf.images.files import is_series, needs_tiff
from retina_tf.images.finding import expected_format, walk

_OURS = "an output of retina-tf, and not a capture"


class EyePlan(Plan):
    """Named files are one eye. In a folder, so are each subfolder's stills, and each series."""

    def __iter__(self) -> Iterator[Job]:
        query = "SELECT path FROM captures WHERE eye = ? ORDER BY rowid"
        for job in super().__iter__():
            rows = self._jobs.execute(query, [os.fsencode(job.source)])
            yield replace(job, captures=tuple(Path(os.fsdecode(path)) for (path,) in rows))

    def _may_be_one_file(self, inputs: Sequence[Path]) -> bool:
        return True

    def _add_all(self, inputs: Sequence[Path]) -> None:
        self._jobs.execute("CREATE TABLE captures (eye, path, identity, UNIQUE (eye, path))")
        self._jobs.execute("CREATE INDEX captures_by_identity ON captures (identity)")
        for path in inputs:
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
        if files := self._originals([path for path in inputs if not path.is_dir()]):
            self._add_eye(files[0], Path(files[0].name), files)
        for root, place in places([path for path in inputs if path.is_dir()]):
            self._add_folder(root, place)
        if self.is_one_file and len(self) > 1:
            raise InputError(f"{self._output}: names one image, but there are {len(self)} eyes")

    def _add_folder(self, root: Path, place: Path) -> None:
        stills: dict[Path, list[Path]] = {}  # of the folders that the walk is in

        def leave_all_but(open_folders: Sequence[Path]) -> None:
            for folder in [folder for folder in stills if folder not in open_folders]:
                relative = place / folder.relative_to(root)
                name = relative if relative.name else Path(root.resolve().name or "fused")
                self._add_eye(folder, name, self._originals(stills.pop(folder)))

        for path in walk(root, self._holds_outputs(root)):
            leave_all_but(path.parents)
            if path.is_dir() or is_series(path):  # a folder here is one that cannot be listed
                self._add_eye(path, place / path.relative_to(root), [path])
            elif expected_format(path):
                stills.setdefault(path.parent, []).append(path)
            else:
                self._insert("passed_over", os.fsencode(path), NO_IMAGE)
        leave_all_but([])

    def _originals(self, files: list[Path]) -> list[Path]:
        """Outputs among originals are left from an earlier run. On their own, they are meant."""
        ours = set(filter(is_stamped, files))
        if ours == set(files):
            return files
        for path in sorted(ours):
            self._insert("passed_over", os.fsencode(path), _OURS)
        return [path for path in files if path not in ours]

    def _add_eye(self, source: Path, relative: Path, files: list[Path]) -> None:
        found = {expected_format(path) for path in files} - {None, "unreadable"}
        kept = "dicom" if found == {"dicom"} else "tiff" if any(map(needs_tiff, files)) else None
        format = self._format_for(kept)
        suffix = formats.CODECS[format].suffixes[0]
        has_suffix = (
            formats.by_suffix(relative) or relative.suffix.lower() in formats.VIDEO_SUFFIXES
        )
        name = str(relative.with_suffix(suffix)) if has_suffix and not source.is_dir() else None
        self._add_job(source, relative, name, format)
        for path in files:
            self._insert("captures", os.fsencode(source), os.fsencode(path), identity(path))

    def _is_input(self, path: Path) -> bool:
        query = "SELECT 1 FROM captures WHERE identity = ?"
        return bool(self._jobs.execute(query, [identity(path)]).fetchone())
