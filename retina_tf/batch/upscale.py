"""`upscale_files`."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from retina_tf.batch.driver import Files, Summary, run_files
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
    report: str | Path | None = None,
    threads: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    executor: Executor | None = None,
    on_row: Callable[[Row], None] = lambda row: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """What `retina-tf upscale` does. A bad file is counted and recorded, not raised.

    Args:
        inputs: Image files and folders.
        output: A folder, or one image's name.
        scale: Any factor from 1 to 16. It defaults to 2, or to a model file's own.
        model: A name, a path or a Keras model. With none, photographs get `fundus`, and files that
            say that they are not of an eye get `wls`.
        denoise: How much noise a network removes, from 0 to 1.
        bits: How many bits of 16 are in use.
        format: Of the outputs: "png", "tiff", "dicom" or "jpeg".
        overwrite: Whether to replace any existing output. An input is never replaced.
        manifest: Where to record each file, instead of `manifest.jsonl` in the output folder.
        report: An HTML page to write, which shows where the most was removed.
        threads: Shared among the files. With `scheduler` or `executor`, each file gets that many.
        device: As in `retina_tf.upscale`. A run resumes whatever this and `threads` were.
        scheduler: A Dask cluster's address.
        executor: Any executor whose workers see the same paths.
        on_row: Called with the row of every file, including those that are passed over.
        progress: Called with the count of files done, and their total.

    Returns:
        The counts of files.

    Raises:
        InputError: An argument cannot be used, or the disk is full.
    """
    options = Options(model, scale, denoise, bits, overwrite, threads, device, report is not None)
    files = Files(inputs, output, manifest, report)
    return run_files(Plan, options, files, format, scheduler, executor, on_row, progress)
