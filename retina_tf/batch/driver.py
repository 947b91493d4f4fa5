"""Check the arguments, then plan, run and record the jobs."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf.batch.dispatch import run_jobs
from retina_tf.batch.job import Options, row_for
from retina_tf.batch.manifest import Row, recording
from retina_tf.batch.plan import Plan
from retina_tf.batch.turns import pool_of
from retina_tf.core.errors import InputError
from retina_tf.core.limit import at_most, check_threads
from retina_tf.core.threads import core_count
from retina_tf.runtime.runner import check_device
from retina_tf.upscaling.checks import check_bits, check_type

_PATH = str | os.PathLike


@dataclass(frozen=True)
class Summary:
    """How many files a run dealt with in each way.

    Attributes:
        written: Outputs that were made.
        skipped: Those that were made before, from the same source and in the same way.
        failed: Sources that could not be used. The manifest gives each cause.
        passed_over: Files that are not images, or are earlier outputs.
        replaced: Those of `written` that took an existing file's place.
    """

    written: int
    skipped: int
    failed: int
    passed_over: int
    replaced: int = 0


@dataclass(frozen=True)
class Files:
    """As the caller gave them."""

    inputs: str | Path | Iterable[str | Path]
    output: str | Path
    manifest: str | Path | None
    report: str | Path | None


def run_files(
    planner: type[Plan],
    options: Options,
    files: Files,
    format: str | None,
    scheduler: str | None,
    executor: Executor | None,
    on_row: Callable[[Row], None],
    progress: Callable[[int, int], None],
) -> Summary:
    model, bits, overwrite = options.model, options.bits, options.overwrite
    inputs, output, threads = files.inputs, files.output, options.threads
    is_many = isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes | np.ndarray)
    given: list[Any] = list(inputs) if is_many else [inputs]  # type: ignore[arg-type]
    for path in given:
        check_type(_PATH, "a path", inputs=path)
    check_type(_PATH, "a path", output=output)
    check_type(_PATH | None, "a path", manifest=files.manifest, report=files.report)
    check_type(str | None, "a string", format=format, scheduler=scheduler)
    check_type(int | np.bool_, "True or False", overwrite=overwrite)
    check_type(Executor | None, "an Executor", executor=executor)
    check_type(Callable, "a function", on_row=on_row, progress=progress)
    check_bits(bits)
    check_threads(options.threads)
    check_device(options.device)
    if not given:
        raise InputError("inputs: none were given")
    sources, output = list(map(Path, given)), Path(output)
    if scheduler:  # its workers were started in other folders
        if not isinstance(model, _PATH | None):
            raise InputError("model: an object cannot go to a cluster; save it, and give its path")
        sources, output = [path.absolute() for path in sources], output.absolute()
        model = Path(model).absolute() if model and Path(model).suffix else model
    options = replace(options, model=model, bits=bits and int(bits), overwrite=bool(overwrite))
    here = replace(options, device="cpu") if scheduler or executor else options  # needs no GPU
    method, counts, replaced = here.method(), Counter[str](), 0  # a wrong one is one error
    with ExitStack() as stack:
        plan = stack.enter_context(closing(planner(sources, output, format)))
        if not (total := len(plan)):
            raise InputError(f"{', '.join(map(str, sources[:3]))}: no images found")
        manifest, report = None, None
        if files.manifest or not plan.is_one_file:
            manifest = Path(files.manifest or output / "manifest.jsonl")
            plan.check_place(manifest, "manifest")
        if files.report is not None:
            from retina_tf.batch.report import Report  # with OpenCV, which is slow to import

            report = Report(Path(files.report), sources, plan, manifest, overwrite)
        if scheduler:
            from retina_tf.batch.cluster import Cluster

            executor = stack.enter_context(Cluster(scheduler))
        record: Callable[[Sequence[Row]], None] = lambda rows: None  # noqa: E731
        if manifest:
            record = stack.enter_context(recording(manifest, overwrite=overwrite)).add
        for path, reason in plan.passed_over():
            counts["passed over"] += 1
            on_row(row_for(path, "passed over", method, reason=reason))
        if not executor:
            at_once = min(options.threads or core_count(), total)
            options = replace(options, threads=options.threads and options.threads // at_once)
            executor = stack.enter_context(pool_of(at_once))
        rows = stack.enter_context(closing(run_jobs(plan, options, method, executor, record)))
        for done, row in enumerate(rows, 1):
            counts[row.status] += 1
            replaced += row.replaced
            if report:
                report.add(row)
            on_row(row)
            progress(done, total)
    if report:
        with at_most(threads):
            report.write(options.reference_rule())
    return Summary(
        counts["written"], counts["skipped"], counts["failed"], counts["passed over"], replaced
    )
