"""Hand jobs to an executor, a bounded number at a time, and outlive the ones that kill a worker."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import suppress
from dataclasses import dataclass

from retina_tf.batch.job import DiskFull, Options, row_for, run_job
from retina_tf.batch.manifest import Row
from retina_tf.batch.plan import Job
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.upscaling.methods import Method

QUEUED = 256  # jobs handed to the executor and not yet reported


@dataclass
class _Ticket:
    job: Job
    future: Future[Row]
    row: Row | None = None
    is_lost: bool = False

    @property
    def is_open(self) -> bool:
        return not (self.row or self.is_lost)


def run_jobs(
    jobs: Iterable[Job],
    options: Options,
    method: Method,
    executor: Executor,
    record: Callable[[Sequence[Row]], None],
) -> Generator[Row, None, None]:
    """Rows come in the jobs' order, but `record` gets each within a moment of its job's end."""
    queue: deque[_Ticket] = deque()

    def submit(job: Job) -> _Ticket:
        return _Ticket(job, executor.submit(run_job, job, options))

    def collect() -> None:
        """Wait a moment for half of the open jobs, then record all that have ended."""
        tickets = [ticket for ticket in queue if ticket.is_open]
        with suppress(TimeoutError):
            tickets[len(tickets) // 2].future.exception(timeout=0.1)
        try:
            for ticket in tickets:
                if ticket.future.done():
                    ticket.row = _row_of(ticket)
                    ticket.is_lost = ticket.row is None
        finally:
            if rows := [ticket.row for ticket in tickets if ticket.row]:
                record(rows)

    def settle() -> None:
        while any(ticket.is_open for ticket in queue):
            collect()

    def oldest() -> Row:
        while queue[0].is_open:
            collect()
        if queue[0].is_lost:  # a worker's death is blamed on all its jobs, so try this one alone
            settle()
            queue[0] = submit(queue[0].job)
            settle()
        ticket = queue.popleft()
        if ticket.row is None:
            cause = "its worker died or failed on it, perhaps for lack of memory"
            ticket.row = row_for(ticket.job.source, "failed", method, error=cause)
            record([ticket.row])
            with suppress(OSError), replacing(ticket.job.output):
                pass  # which clears what the worker left
        return ticket.row

    try:
        for job in jobs:
            queue.append(submit(job))
            while queue and (len(queue) >= QUEUED or not queue[0].is_open):
                yield oldest()
        while queue:
            yield oldest()
    except BrokenExecutor as error:
        raise InputError("executor: a worker died, and it takes no more work; run again") from error
    finally:
        for ticket in queue:
            ticket.future.cancel()


def _row_of(ticket: _Ticket) -> Row | None:
    """None if the job's worker was lost. `run_job` itself raises only what stops a run."""
    try:
        return ticket.future.result()
    except DiskFull as error:
        output = ticket.job.output
        raise InputError(f"{output}: the disk is full; make room and run again") from error
    except (InputError, CancelledError, ImportError):
        raise
    except Exception:
        return None
