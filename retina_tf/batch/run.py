"""Run a plan's jobs, a few at a time."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from retina_tf.batch.job import Options, run_job
from retina_tf.batch.manifest import Manifest, Row
from retina_tf.batch.plan import Plan
from retina_tf.core.errors import InputError
from retina_tf.core.threads import core_count
from retina_tf.upscaling.methods import get_method

QUEUED = 256  # jobs handed to the executor and not yet reported


@dataclass(frozen=True)
class Summary:
    written: int
    skipped: int  # made before, from the same source, model and scale
    failed: int
    passed_over: int  # not images


def upscale_files(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    scale: float | None = None,
    model: str | Path | None = None,
    denoise: float = 1.0,
    format: str | None = None,
    overwrite: bool = False,
    manifest: str | Path | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    on_row: Callable[[Row], None] = lambda row: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """What `retina-tf upscale` does. A bad file is counted and recorded, not raised.

    With no `model`, photographs get `fundus`, and DICOM that is plainly not of an eye gets `wls`.
    `scheduler` is a Dask cluster's address. `executor` can be any whose workers see the same paths.
    """
    get_method(model or "fundus", scale, denoise)  # a wrong setting is one error, not one a file
    inputs = [inputs] if isinstance(inputs, str | Path) else inputs
    if scheduler:  # its workers were started in other folders
        inputs, output = [Path(path).absolute() for path in inputs], Path(output).absolute()
        model = Path(model).absolute() if model and Path(model).suffix else model
    options = Options(model, scale, denoise, overwrite)
    output, counts = Path(output), Counter[str]()
    with ExitStack() as stack:
        plan = stack.enter_context(closing(Plan(list(map(Path, inputs)), output, format)))
        if not (total := len(plan)):
            raise InputError(f"{', '.join(map(str, inputs[:3]))}: no images found")
        if scheduler:
            from retina_tf.batch.cluster import Cluster

            executor = stack.enter_context(Cluster(scheduler))
        record = None
        if manifest or not plan.is_one_file:
            path = Path(manifest or output / "manifest.jsonl")
            if plan.is_input(path):
                raise InputError(f"{path}: the manifest would overwrite an input")
            record = stack.enter_context(closing(Manifest(path, overwrite=overwrite)))
        executor = executor or stack.enter_context(ThreadPoolExecutor(core_count()))
        rows = stack.enter_context(closing(_run(plan, options, executor)))
        for row in rows:
            counts[row.status] += 1
            if record and row.status != "passed over":
                record.add(row)
            on_row(row)
            progress(counts.total(), total)
    passed_over = plan.passed_over + counts["passed over"]
    return Summary(counts["written"], counts["skipped"], counts["failed"], passed_over)


def _run(plan: Plan, options: Options, executor: Executor) -> Generator[Row, None, None]:
    queue: deque[Future[Row]] = deque()
    try:
        for job in plan:
            queue.append(executor.submit(run_job, job, options))
            while queue and (len(queue) >= QUEUED or queue[0].done()):
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()
    finally:
        for future in queue:
            future.cancel()
