"""Time programs and calls, each in a process of its own so that its memory can be told."""

import os
import shutil
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from subprocess import DEVNULL


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


class Program:
    """Timed from start to exit. `output` is removed before each run."""

    def __init__(self, *command, output=None):
        self.command, self.output = list(map(str, command)), output

    @contextmanager
    def started(self):
        yield self.run

    def run(self):
        if self.output:
            shutil.rmtree(self.output, ignore_errors=True)
        start = time.perf_counter()
        self.wait(subprocess.Popen(self.command, stdout=DEVNULL, stderr=DEVNULL))
        return time.perf_counter() - start

    def printed(self):
        return subprocess.check_output(self.command, stderr=DEVNULL, text=True)

    def wait(self, process):
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            raise subprocess.CalledProcessError(status, self.command)
        self.megabytes = usage.ru_maxrss * 1024 / 1e6


class Call(Program):
    """A program that warms up, then prints the seconds of one call for each line that it reads."""

    @contextmanager
    def started(self):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        process = subprocess.Popen(self.command, stderr=DEVNULL, bufsize=0, **pipes)

        def run():
            process.stdin.write(b"\n")
            return float(process.stdout.readline())

        try:
            yield run
        finally:
            process.stdin.close()
            self.wait(process)


def race(*rivals, rounds=1, seconds=0.8):
    """Each one's median cost. They take turns, so that a busy moment slows them alike."""
    with ExitStack() as stack:
        timers, times = [stack.enter_context(rival.started()) for rival in rivals], []
        while len(times) < rounds or sum(map(sum, times)) < seconds:
            times.append([timer() for timer in timers])
    medians = map(statistics.median, zip(*times, strict=True))
    return [Cost(median, rival.megabytes) for median, rival in zip(medians, rivals, strict=True)]
