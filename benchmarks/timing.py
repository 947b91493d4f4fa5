"""Time rivals in turns, so that a busy moment slows them alike."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable

Timer = Callable[[], float]  # runs once, and gives the seconds taken


def timer(function: Callable, *arguments, **options) -> Timer:
    def run() -> float:
        start = time.perf_counter()
        function(*arguments, **options)
        return time.perf_counter() - start

    return run


def race(*timers: Timer, seconds: float = 2) -> list[float]:
    """Median seconds of each, after a warm-up, over at least three rounds."""
    rounds = [[each() for each in timers]]
    deadline = time.perf_counter() + seconds
    while len(rounds) < 4 or time.perf_counter() < deadline:
        rounds.append([each() for each in timers])
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def run_program(*command) -> None:
    subprocess.run(list(map(os.fspath, command)), check=True, capture_output=True)
