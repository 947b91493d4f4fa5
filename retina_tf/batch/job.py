"""Upscale one file. This is what runs on a thread, or on a cluster's worker."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from retina_tf.batch.manifest import Row
from retina_tf.batch.plan import Job
from retina_tf.batch.stamp import read_stamp, stamp_for
from retina_tf.core.atomic import partial_name, replacing
from retina_tf.core.errors import InputError
from retina_tf.core.pixels import scaled_size
from retina_tf.images import formats
from retina_tf.images.files import read_picture, write_picture
from retina_tf.images.picture import Frame, NotAnImage, Picture, Unusable
from retina_tf.images.ranges import to_unit_range
from retina_tf.upscaling.methods import Method, get_method

PIXELS_AT_ONCE = 16_000_000  # of output, in one process; a larger file is upscaled alone


@dataclass(frozen=True)
class Options:
    model: str | Path | None
    scale: float | None
    denoise: float
    overwrite: bool


class _Budget:
    def __init__(self, total: int) -> None:
        self._total, self._free, self._changed = total, total, threading.Condition()

    @contextmanager
    def share(self, amount: int) -> Iterator[None]:
        amount = min(amount, self._total)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= amount)
            self._free -= amount
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._changed.notify_all()


_budget = _Budget(PIXELS_AT_ONCE)


def run_job(job: Job, options: Options) -> Row:
    """A fault of the file becomes its row's error. Only a full disk, which stops all, is raised."""
    method = get_method(options.model or "fundus", options.scale, options.denoise)
    failed = Row(str(job.source), "failed", method.name, method.checksum, method.scale)
    try:
        return _upscale(job, options, method)
    except NotAnImage as error:
        if formats.by_suffix(job.source) is None and formats.by_content(job.source):
            return replace(failed, status="passed over")  # such as a report in DICOM
        cause = str(error)
    except (Unusable, InputError, RuntimeError) as error:
        cause = str(error)
    except MemoryError:
        cause = "not enough memory"
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"{job.output}: the disk is full; make room and run again") from error
        cause = error.strerror or str(error)
        if error.filename and os.fspath(error.filename) != str(job.source):
            cause = f"cannot write in {job.output.parent}: {cause}"
    except Exception as error:  # such as a header that cannot be written; its words may quote it
        cause = f"cannot be written as {job.format} ({type(error).__name__})"
    return replace(failed, error=" ".join(cause.split()))


def _upscale(job: Job, options: Options, method: Method) -> Row:
    if job.refusal:
        raise Unusable(job.refusal)
    if job.source.is_dir():
        raise Unusable("the folder cannot be read")
    with ExitStack() as held:

        def admit(count: int) -> None:
            held.enter_context(_budget.share(round(count * method.scale**2)))

        picture = read_picture(job.source, admit)
        if options.model is None and picture.header is not None:
            from retina_tf.images.dicom import may_show_an_eye

            method = method if may_show_an_eye(picture.header) else get_method("wls", method.scale)
        stamp, earlier = stamp_for(job.source, method), read_stamp(job.output)
        is_done = earlier and earlier.is_same_work(stamp) and not options.overwrite
        if is_done:
            partial_name(job.output).unlink(missing_ok=True)
        else:
            if os.path.lexists(job.output) and not options.overwrite:
                if not earlier:
                    raise Unusable(f"its output exists and is not ours; {_ASK}")
                if not earlier.is_same_source(stamp):
                    raise Unusable(f"its output exists and was made from another file; {_ASK}")
            frames = [_upscale_frame(frame, picture, method) for frame in picture.frames]
            note, derivation = stamp.sentence(method.name), f"{stamp.model} {stamp.scale}"
            with replacing(job.output) as partial, partial.open("xb") as file:
                write_picture(file, replace(picture, frames=frames), job.format, note, derivation)
    return Row(
        str(job.source),
        "skipped" if is_done else "written",
        method.name,
        method.checksum,
        method.scale,
        output=str(job.output),
        pixel_spacing=_new_spacing(picture.frames[0], method),
    )


_ASK = "move it, or give --overwrite"


def _upscale_frame(frame: Frame, picture: Picture, method: Method) -> Frame:
    samples, back = to_unit_range(frame.pixels)
    upscaled = back(method(samples))
    if picture.header is not None:
        from retina_tf.images.dicom import stored_range

        np.clip(upscaled, *stored_range(picture.header), out=upscaled)
    return Frame(upscaled, frame.icc, _new_spacing(frame, method))


def _new_spacing(frame: Frame, method: Method) -> tuple[float, float] | None:
    """By the true ratio of each side, which rounding can make differ from the scale."""
    if frame.spacing is None:
        return None
    old, new = frame.pixels.shape, scaled_size(frame.pixels.shape, method.scale)
    return frame.spacing[0] / (new[0] / old[0]), frame.spacing[1] / (new[1] / old[1])
