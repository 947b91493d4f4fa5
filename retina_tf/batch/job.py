"""Run one job, such as to upscale a file. This runs on a thread, or on a cluster's worker."""

import errno
import io
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from retina_tf.batch import budget
from retina_tf.batch.manifest import Row
from retina_tf.batch.plan import Job
from retina_tf.batch.stamp import Stamp, is_untouched, read_stamp, seal, stamp_for
from retina_tf.batch.turns import end_turn
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError
from retina_tf.core.limit import at_most
from retina_tf.core.pixels import scaled_size
from retina_tf.core.threads import raise_if_stopped
from retina_tf.images import formats
from retina_tf.images.files import is_damaged, read_picture, write_picture
from retina_tf.images.picture import Frame, NotAnImage, Picture, Unusable
from retina_tf.images.ranges import through
from retina_tf.upscaling.methods import Method, get_method


class DiskFull(Exception):
    """Stops a whole run. It names no path, since a cluster shows its tasks' errors."""


@dataclass(frozen=True, repr=False)
class Options:
    model: Any  # as `get_method` takes it, or None to choose by the picture
    scale: float | None
    denoise: float
    bits: int | None
    overwrite: bool
    threads: int | None  # for one job. Like `device`, it is no part of an output's stamp
    device: str
    is_reviewed: bool  # whether each output is compared with its photograph, for a report

    def method(self) -> Method:
        model = "fundus" if self.model is None else self.model
        return get_method(model, self.scale, self.denoise, self.device)

    def reference_rule(self) -> str | None:
        """How a fusion chooses its reference."""
        return None

    def run(self, job: Job, method: Method) -> Row:
        return _upscale(job, self, method)


class _StoppableFile(io.BufferedWriter):
    """Lets Ctrl-C into a writer, between two of its strips."""

    def write(self, content: Any, /) -> int:
        raise_if_stopped()
        return super().write(content)


def row_for(source: Path, status: str, method: Method, **more: Any) -> Row:
    return Row(str(source), status, method.name, method.checksum, method.scale, **more)


def run_job(job: Job, options: Options) -> Row:
    """A fault of the file becomes its row's error."""
    method = options.method()
    try:
        if job.refusal:
            raise Unusable(job.refusal)
        if job.source.is_dir() and job.captures in ((), (job.source,)):
            raise Unusable("the folder cannot be read")
        with at_most(options.threads):
            return options.run(job, method)
    except NotAnImage as error:
        if formats.by_suffix(job.source) is None and formats.by_content(job.source):
            return row_for(job.source, "passed over", method, reason=str(error))
        cause = cause_of(error)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull from None
        cause = cause_of(error)
        if error.filename and os.fspath(error.filename) != str(job.source):
            cause = f"cannot write in {job.output.parent}: {cause}"
    except Exception as error:
        cause = cause_of(error)
    return row_for(job.source, "failed", method, error=" ".join(cause.split()))


def cause_of(error: Exception) -> str:
    if isinstance(error, Unusable | InputError | RuntimeError | OSError):
        return getattr(error, "strerror", None) or str(error)
    if isinstance(error, MemoryError):
        return "not enough memory"
    return f"an unexpected {type(error).__name__}"  # its words may quote a header


def _upscale(job: Job, options: Options, method: Method) -> Row:
    with ExitStack() as held:
        area = method.scale**2
        picture = read_picture(job.source, lambda n: held.enter_context(budget.share(n * area)))
        if options.model is None and not picture.may_show_an_eye:
            method = replace(options, model="wls", scale=method.scale).method()
        is_deep = any(frame.pixels.dtype == np.uint16 for frame in picture.frames)
        bits = options.bits if is_deep else None
        stamp = stamp_for(job.source, method.checksum, method.scale, bits)

        def make() -> tuple[Picture, Stamp]:
            frames = [_upscale_frame(with_bits(frame, bits), method) for frame in picture.frames]
            return replace(picture, frames=frames), stamp

        delivery = deliver(job, stamp, method, options, make)
        row = replace(delivery.row, pixel_spacing=measured_spacing(picture.frames[0], method))
        if not options.is_reviewed:
            return row
        from retina_tf.batch.review import Subject, review  # with OpenCV, which is slow to import

        subject = Subject(job.source, job.output, method.scale, bits)
        return replace(row, review=review(subject, picture, delivery.picture))


@dataclass(frozen=True)
class Delivery:
    row: Row
    stamp: Stamp  # as the output has it
    picture: Picture | None = None  # what the output holds, if that is known without reading it


def deliver(
    job: Job,
    wanted: Stamp,
    method: Method,
    options: Options,
    make: Callable[[], tuple[Picture, Stamp]],
) -> Delivery:
    """Make and write the output unless it is there already."""
    row = row_for(job.source, "written", method, output=str(job.output))
    with replacing(job.output) as partial:  # another run's job for this output waits here
        existed = os.path.lexists(job.output)
        if existed and not options.overwrite and _is_done(job.output, wanted):
            stamp = read_stamp(job.output) or wanted
            return Delivery(replace(row, status="skipped", version=stamp.version or None), stamp)
        picture, stamp = make()
        with _StoppableFile(io.FileIO(partial, "xb")) as file:
            write_picture(file, picture, job.format, stamp.sentence(method.name), stamp.derivation)
        seal(partial, job.format)
        if not options.is_reviewed:
            end_turn()
    is_lossy = formats.CODECS[job.format].is_lossy
    return Delivery(replace(row, replaced=existed), stamp, None if is_lossy else picture)


def _is_done(output: Path, wanted: Stamp) -> bool:
    """False if it can be replaced without loss. Raises Unusable if it must stay."""
    if output.is_file() and output.stat().st_size == 0:
        return False
    if (earlier := read_stamp(output)) is None:
        fault = "is not ours"
    elif earlier.source != wanted.source:
        where = " at this path" if earlier.origin == wanted.origin else ""
        fault = f"was made from another file{where}"
    elif is_untouched(output, earlier):
        return earlier.derivation == wanted.derivation
    elif is_damaged(output):
        return False
    elif earlier.seal:
        fault = "was changed after it was made"
    elif earlier.derivation == wanted.derivation:
        return True
    else:
        fault = "has no seal to show that it is unchanged"
    raise Unusable(f"its output exists and {fault}; move it, or give --overwrite")


def with_bits(frame: Frame, bits: int | None) -> Frame:
    if bits is None or frame.pixels.dtype != np.uint16:
        return frame
    if (highest := int(frame.pixels.max())) >> bits:
        raise Unusable(f"a sample of {highest} does not fit in {bits} bits")
    return replace(frame, bits=min(bits, frame.bits or bits))


def _upscale_frame(frame: Frame, method: Method) -> Frame:
    return enlarged_frame(frame, through(method, frame), method)


def enlarged_frame(frame: Frame, pixels: np.ndarray, method: Method) -> Frame:
    """Around its new pixels."""
    if (extra := frame.extra) is not None:  # not known to be pictures, so treated as alpha is
        bicubic = get_method("bicubic", method.scale)
        planes = (replace(frame, pixels=plane) for plane in np.moveaxis(extra, 2, 0))
        extra = np.dstack([through(bicubic, plane) for plane in planes])
    return replace(frame, pixels=pixels, extra=extra, spacing=_new_spacing(frame, method))


def measured_spacing(frame: Frame, method: Method) -> tuple[float, float] | None:
    return _new_spacing(frame, method) if frame.has_measured_spacing else None


def _new_spacing(frame: Frame, method: Method) -> tuple[float, float] | None:
    """By the true ratio of each side, which rounding can make differ from the scale."""
    if frame.spacing is None:
        return None
    old, new = frame.pixels.shape, scaled_size(frame.pixels.shape, method.scale)
    return frame.spacing[0] / (new[0] / old[0]), frame.spacing[1] / (new[1] / old[1])
