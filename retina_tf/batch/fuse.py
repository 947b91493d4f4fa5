"""`fuse_files`, and its job: fuse one eye."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from retina_tf.batch import budget
from retina_tf.batch.driver import Summary, run_files
from retina_tf.batch.eyes import EyePlan
from retina_tf.batch.job import Options, deliver, enlarged_frame, measured_spacing, row_for
from retina_tf.batch.manifest import Row
from retina_tf.batch.plan import Job
from retina_tf.batch.stamp import Stamp, digest_of, stamp_for
from retina_tf.fusion import MOST_FRAMES
from retina_tf.images.picture import Picture, Unusable
from retina_tf.upscaling.methods import Method

_FRAMES_HELD = 4  # a fusion's memory, in frames of its output


def fuse_files(
    inputs: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    scale: float | None = None,
    model: Any = None,
    reference: str = "best",
    most_frames: int = MOST_FRAMES,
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
    """What `retina-tf fuse` does. It counts eyes, and a row's `frames` accounts for every frame.

    `reference` and `most_frames` are as in `retina_tf.fuse`, and the rest as in `upscale_files`.
    """
    from retina_tf.fusion.burst import check_choices  # with OpenCV, which upscaling does without

    check_choices(reference, most_frames)
    options = _Fusing(
        model, scale, denoise, bits, overwrite, threads, device, reference, most_frames
    )
    return run_files(
        EyePlan, options, inputs, output, format, manifest, scheduler, executor, on_row, progress
    )


@dataclass(frozen=True, repr=False)
class _Fusing(Options):
    reference: str
    most_frames: int

    def run(self, job: Job, method: Method) -> Row:
        from retina_tf.batch.burst import Burst, FileCapture
        from retina_tf.fusion.burst import fuse_captures

        details: dict[str, Any] = {"frames": ()}
        is_admitted = False

        def admit(count: int) -> None:
            nonlocal is_admitted
            if not is_admitted:  # a second share would wait for the first
                held.enter_context(budget.share(_FRAMES_HELD * count * method.scale**2))
                is_admitted = True

        def make() -> Picture:
            burst = Burst(job.captures, self.bits, admit)
            fusion, chosen = fuse_captures(burst, method, self.reference, self.most_frames)
            base = cast(FileCapture, chosen)
            if self.model is None and not base.picture.may_show_an_eye:
                raise Unusable("its header says that it is not of an eye; give --model to go on")
            frame = enlarged_frame(base.frame, base.as_stored(fusion.image), method)
            details.update(
                frames=burst.parts(fusion), pixel_spacing=measured_spacing(base.frame, method)
            )
            return replace(base.picture, frames=[frame], sources=burst.sources(fusion))

        with ExitStack() as held:
            details.update(deliver(job, self._stamp(job, method), method, self.overwrite, make))
        return row_for(job.source, method=method, **details)

    def _stamp(self, job: Job, method: Method) -> Stamp:
        """The same files in another order are the same source, fused in another way."""
        digests = list(map(_digest_or_none, job.captures))
        order = sorted(range(len(digests)), key=digests.__getitem__)
        way = _digest(method.checksum, self.reference, self.most_frames, order)
        stamp = stamp_for(job.source, way, method.scale, self.bits, _digest(*sorted(digests)))
        return replace(stamp, verb="Fused")


def _digest_or_none(path: Path) -> str:
    try:
        return digest_of(path) if path.is_file() else "none"
    except OSError:
        return "none"


def _digest(*values: object) -> str:
    return hashlib.sha256(" ".join(map(str, values)).encode()).hexdigest()
