"""Read DICOM, tolerantly. No message quotes a patient's field."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.datadict import dictionary_description
from pydicom.errors import BytesLengthException

from retina_tf.images import dicom_pixels
from retina_tf.images.dicom_header import normalised
from retina_tf.images.picture import (
    Admit,
    Damaged,
    Frame,
    NotAnImage,
    Picture,
    Unusable,
    truncated,
)

PHOTOGRAPHY_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
}
# Those whose every pixel-bound attribute `derived_dicom` rescales or drops.
SUPPORTED_CLASSES = PHOTOGRAPHY_CLASSES | {
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.VLPhotographicImageStorage,
    uid.MRImageStorage,
}
_MAYBE_EYE_MODALITIES = {"OP", "XC", "OT", "SC", "FA", "FS", ""}
_MAYBE_EYE_PARTS = ("EYE", "RETINA", "FUNDUS", "MACULA", "OPTIC", "ORBIT", "CHOROID", "HEAD")
_SUBJECT = (
    ("PatientID", "patient ID"),
    ("PatientName", "patient name"),
    ("PatientBirthDate", "patient birth date"),
    ("ImageLaterality", "side"),
    ("Laterality", "side"),
    ("StudyDate", "study date"),
)
_REQUIRED = ("Rows", "Columns", "BitsAllocated", "PhotometricInterpretation")


def read(path: Path, format: str, admit: Admit) -> Picture:
    try:
        return _read(path, format, admit)
    except (Unusable, MemoryError, ImportError):
        raise
    except Exception as error:  # pydicom's words may quote the header
        if isinstance(error, OSError) and error.errno:
            raise
        if isinstance(error, EOFError | OSError | struct.error | zlib.error | BytesLengthException):
            raise truncated(format) from error
        raise Unusable(f"the DICOM header is malformed ({type(error).__name__})") from error


def _read(path: Path, format: str, admit: Admit) -> Picture:
    start = _parsed(path, stop_before_pixels=True)
    stored_class = uid.UID(start.file_meta.get("MediaStorageSOPClassUID") or "")
    sop_class = uid.UID(start.get("SOPClassUID") or stored_class)
    if "Rows" not in start:
        ends_in_meta = start.preamble and not len(start)
        if not ends_in_meta and "Image" not in sop_class.name + stored_class.name:
            raise NotAnImage("the DICOM file has no pixel data")
    elif sop_class not in SUPPORTED_CLASSES:
        name = sop_class.name or "An unnamed SOP class"
        raise Unusable(f"{name} is not supported: its geometry would not be rescaled")
    admit((start.get("Rows") or 0) * (start.get("Columns") or 0) * dicom_pixels.frame_count(start))
    source = _parsed(path, stop_before_pixels=False)
    if not source.get("PixelData"):
        raise Damaged("the DICOM file has no pixel data; it may be truncated")
    header = normalised(source)
    header.SOPClassUID = sop_class
    if missing := [key for key in _REQUIRED if not header.get(key)]:
        raise Unusable(f"the DICOM header lacks {dictionary_description(missing[0])}")
    planes = dicom_pixels.decode(source, header)
    spacing = header.get("PixelSpacing")
    frames = [
        Frame(
            pixels,
            header.get("ICCProfile"),
            spacing and (float(spacing[0]), float(spacing[1])),
            is_calibrated=True,
            bits=header.BitsStored if header.BitsStored < header.BitsAllocated else None,
            is_inverted=header.PhotometricInterpretation == "MONOCHROME1",
            duration=duration,
        )
        for pixels, duration in zip(planes, _durations(header, len(planes)), strict=True)
    ]
    return Picture(
        format, frames, header, may_show_an_eye=_may_show_an_eye(header), subject=_subject(source)
    )


def is_series(path: Path) -> bool:
    return dicom_pixels.frame_count(_parsed(path, stop_before_pixels=True)) > 1


def _subject(source: Dataset) -> tuple[tuple[str, str], ...]:
    """Not from the header to be written, whose text must stay undecoded."""
    values = ((kind, str(source.get(key) or "").strip("^= ").upper()) for key, kind in _SUBJECT)
    return tuple((kind, value) for kind, value in values if value)


def _parsed(path: Path, *, stop_before_pixels: bool) -> pydicom.FileDataset:
    with path.open("rb") as file:
        head = file.read(132)
        file.seek(0)
        lacks_preamble = head.startswith(b"DICM") and not head.endswith(b"DICM")
        content = io.BytesIO(bytes(128) + file.read()) if lacks_preamble else file
        source = pydicom.dcmread(content, force=True, stop_before_pixels=stop_before_pixels)
    if not source.file_meta.get("TransferSyntaxUID"):
        is_implicit, is_little = source.original_encoding
        explicit = uid.ExplicitVRLittleEndian if is_little else uid.ExplicitVRBigEndian
        source.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else explicit
    return source


def _durations(header: Dataset, count: int) -> list[float | None]:
    """The vector gives the time since the frame before, so the last frame's is a repeat."""
    try:
        times = np.array(header.get("FrameTimeVector") or [], float, ndmin=1)[1:].tolist()
        times = times or [float(header.get("FrameTime") or 0)]
    except ValueError:
        times = [0]
    return [time if time > 0 else None for time in (times + times[-1:] * count)[:count]]


def _may_show_an_eye(header: Dataset) -> bool:
    if header.get("SOPClassUID") in PHOTOGRAPHY_CLASSES:
        return True
    part = str(header.get("BodyPartExamined") or "EYE").upper()
    return (
        header.get("SOPClassUID") != uid.MRImageStorage
        and (header.get("Modality") or "") in _MAYBE_EYE_MODALITIES
        and any(word in part for word in _MAYBE_EYE_PARTS)
    )
