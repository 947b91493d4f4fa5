"""`fuse_files`, and its job: fuse one eye."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from retina_tf.batch import budget
from retina_tf.batch.driver import Files, Summary, run_files
from retina_tf.batch.eyes import EyePlan
from retina_tf.batch.job import Delivery, Options, deliver, enlarged_frame, measured_spacing
from retina_tf.batch.manifest import Part, Row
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
    report: str | Path | None = None,
    threads: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    executor: Executor | None = None,
    on_row: Callable[[Row], None] = lambda row: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """What `retina-tf fuse` does. A bad eye is counted and recorded, not raised.

    As in `upscale_files`: `scale`, `model`, `denoise`, `bits`, `format`, `overwrite`, `manifest`,
    `threads`, `device`, `scheduler`, `executor` and `progress`.

    Args:
        inputs: The files of one eye, or folders in which each subfolder or video is an eye.
        output: A folder, or one image's name.
        reference: "best" or "first": the frame whose grid, brightness and colour the output has.
        most_frames: How many of the best frames to merge.
        report: An HTML page to write, which compares each fusion with its reference frame.
        on_row: Called with each eye's row, whose `frames` accounts for every frame.

    Returns:
        The counts of eyes.

    Raises:
        InputError: An argument cannot be used, or the disk is full.
    """
    from retina_tf.fusion.burst import check_choices  # with OpenCV, which upscaling does without

    check_choices(reference, most_frames)
    settings = model, scale, denoise, bits, overwrite, threads, device, report is not None
    options, files = (
        _Fusing(*settings, reference, most_frames),
        Files(inputs, output, manifest, report),
    )
    return run_files(EyePlan, options, files, format, scheduler, executor, on_row, progress)


@dataclass(frozen=True, repr=False)
class _Fusing(Options):
    reference: str
    most_frames: int

    def reference_rule(self) -> str:
        return self.reference

    def run(self, job: Job, method: Method) -> Row:
        from retina_tf.batch.burst import Burst, FileCapture
        from retina_tf.fusion.burst import fuse_captures

        details: dict[str, Any] = {"frames": ()}
        stamp, is_admitted = self._stamp(job, method), False
        reference: Picture | None = None

        def admit(count: int) -> None:
            nonlocal is_admitted
            if not is_admitted:  # a second share would wait for the first
                held.enter_context(budget.share(_FRAMES_HELD * count * method.scale**2))
                is_admitted = True

        def make() -> tuple[Picture, Stamp]:
            nonlocal reference
            burst = Burst(job.captures, self.bits, admit)
            fusion, chosen = fuse_captures(burst, method, self.reference, self.most_frames)
            base = cast(FileCapture, chosen)
            if self.model is None and not base.picture.may_show_an_eye:
                raise Unusable("its header says that it is not of an eye; give --model to go on")
            frame = enlarged_frame(base.frame, base.as_stored(fusion.image), method)
            parts, reference = burst.parts(fusion), base.picture
            details.update(frames=parts, pixel_spacing=measured_spacing(base.frame, method))
            fused = replace(base.picture, frames=[frame], sources=burst.sources(fusion))
            return fused, _naming_the_reference(stamp, parts, job.captures)

        with ExitStack() as held:
            delivery = deliver(job, stamp, method, self, make)
            if self.is_reviewed:
                details["review"] = self._review(job, delivery, reference)
        return replace(delivery.row, **details)

    def _review(self, job: Job, delivery: Delivery, reference: Picture | None) -> object:
        from retina_tf.batch.review import Review, Subject, review

        if not (stamp := delivery.stamp).used:
            return Review(fault="that does not name its reference; give --overwrite")
        file = job.captures[int(stamp.file) - 1]
        subject = Subject(file, job.output, delivery.row.scale, self.bits, int(stamp.frame))
        return review(subject, reference, delivery.picture, int(stamp.used))

    def _stamp(self, job: Job, method: Method) -> Stamp:
        """The same files in another order are the same source, fused in another way."""
        digests = list(map(_digest_or_none, job.captures))
        order = sorted(range(len(digests)), key=digests.__getitem__)
        way = _digest(method.checksum, self.reference, self.most_frames, order)
        stamp = stamp_for(job.source, way, method.scale, self.bits, _digest(*sorted(digests)))
        return replace(stamp, verb="Fused")


def _naming_the_reference(stamp: Stamp, parts: Sequence[Part], files: Sequence[Path]) -> Stamp:
    """So that a later run can report on the fusion without making it again."""
    reference = next(part for part in parts if part.reference)
    used, file = sum(not part.reason for part in parts), files.index(Path(reference.file)) + 1
    return replace(stamp, used=str(used), file=str(file), frame=str(reference.frame))


def _digest_or_none(path: Path) -> str:
    try:
        return digest_of(path) if path.is_file() else "none"
    except OSError:
        return "none"


def _digest(*values: object) -> str:
    return hashlib.sha256(" ".join(map(str, values)).encode()).hexdigest()
