"""`upscale_files`."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from retina_tf.batch.driver import Summary, run_files
from retina_tf.batch.job import Options
from retina_tf.batch.manifest import Row
from retina_tf.batch.plan import Plan


def upscale_files(
    inputs: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    scale: float | None = None,
    model: Any = None,
    denoise: float = 1.0,
    bits: int | None = None,
    format: str | None = None,
    overwrite: bool = False,
    manifest: str | Path | None = None,
    threads: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    executor: Executor | None = None,
    on_row: Callable[[Row], None] = lambda row: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """What `retina-tf upscale` does. A bad file is counted and recorded, not raised.

    `model` is a name, a path or a Keras model. With none, photographs get `fundus`, and files that
    say that they are not of an eye get `wls`. `bits` is how many bits of 16 are in use.
    `scheduler` is a Dask cluster's address. `executor` can be any whose workers see the same paths.
    `threads` are shared among the files; with `scheduler` or `executor`, each file gets that many.
    `device` is as in `retina_tf.upscale`. A run resumes whatever these two were.
    `on_row` hears of every file, including those that are passed over.
    """
    options = Options(model, scale, denoise, bits, overwrite, threads, device)
    return run_files(
        Plan, options, inputs, output, format, manifest, scheduler, executor, on_row, progress
    )
