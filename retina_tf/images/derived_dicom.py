"""Write an upscaled or fused picture as a valid derived DICOM image."""

import copy
import io
import uuid
from typing import BinaryIO

import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid
from pydicom.datadict import keyword_for_tag
from pydicom.tag import Tag
from pydicom.valuerep import format_number_as_ds

from retina_tf import __version__
from retina_tf.images.dicom import PHOTOGRAPHY_CLASSES
from retina_tf.images.dicom_header import SPACINGS, datasets
from retina_tf.images.dicom_pixels import frame_count
from retina_tf.images.picture import Note, Picture, Source, Unusable

# What is in the source's pixel units, or describes its pixel values or their encoding.
_STALE_WORDS = (
    *("Shutter", "IconImage", "PaletteColor", "ExtendedOffsetTable", "PixelPadding"),
    *("SmallestImagePixel", "LargestImagePixel", "PixelValueInSeries", "Histogram"),
    *("DigitalSignatures", "MACParameters", "PixelDataValueTotalLength", "TrailingPadding"),
    *("InstanceCreat", "GraphicAnnotation", "DisplayedArea", "OphthalmicFrameLocation"),
)
_OF_SEVERAL_FRAMES = (
    *("FrameIncrementPointer", "FrameTime", "FrameDelay", "Vector", "Trim", "CineRate"),
    *("FrameRate", "OfInterest", "RepresentativeFrame", "FunctionalGroups", "StereoPairs"),
    *("PreferredPlayback", "EffectiveDuration", "ActualFrameDuration"),
)
_LOSSY = "LossyImageCompression"
_LARGEST_SIDE, _LARGEST_BYTES = 2**16 - 1, 2**32 - 2


def write(file: BinaryIO, picture: Picture, note: Note) -> None:
    """The note's derivation and the source's UIDs fix the new UIDs."""
    source, first = picture.header, picture.frames[0].pixels
    if source is None:
        raise Unusable("only a DICOM image can be written as DICOM")
    if max(first.shape) > _LARGEST_SIDE or first.nbytes * len(picture.frames) > _LARGEST_BYTES:
        raise Unusable("the upscaled image is too large for DICOM")
    derived = copy.deepcopy(source)
    down, across = first.shape[0] / source.Rows, first.shape[1] / source.Columns
    _move_position(derived, down, across)
    for dataset in datasets(derived):
        _drop_stale(dataset)
        _rescale(dataset, down, across)
    _record_derivation(derived, source, note, picture.sources)
    if picture.sources:
        _record_fusion(derived, picture.sources)
    derived.Rows, derived.Columns = first.shape[:2]
    samples = io.BytesIO()
    for frame in picture.frames:
        stored = f"<{frame.pixels.dtype.kind}{derived.BitsAllocated // 8}"
        samples.write(np.ascontiguousarray(frame.pixels, stored).data)
    samples.write(b"\0" * (samples.tell() % 2))
    samples.seek(0)
    derived.add_new("PixelData", "OB" if derived.BitsAllocated == 8 else "OW", samples)
    derived.file_meta = FileMetaDataset()
    derived.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dcmwrite(file, derived, enforce_file_format=True)


def _drop_stale(dataset: Dataset) -> None:
    for tag in list(dataset.keys()):
        is_overlay_or_curve = tag.group >> 8 in (0x50, 0x60)
        if is_overlay_or_curve or any(word in keyword_for_tag(tag) for word in _STALE_WORDS):
            del dataset[tag]


def _move_position(derived: Dataset, down: float, across: float) -> None:
    position, orientation, spacing = (
        derived.get(key)
        for key in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    )
    if position and orientation and spacing:  # to the centre of the new first pixel
        shifts = np.array([spacing[1] * (1 / across - 1), spacing[0] * (1 / down - 1)]) / 2
        moved = np.array(position, float) + shifts @ np.array(orientation, float).reshape(2, 3)
        derived.ImagePositionPatient = [format_number_as_ds(float(value)) for value in moved]


def _rescale(dataset: Dataset, down: float, across: float) -> None:
    if dataset.get("PlanePositionSequence"):
        raise Unusable("frames with positions of their own are not supported")
    for key in filter(dataset.get, SPACINGS):
        row, column = dataset[key].value
        dataset[key].value = [format_number_as_ds(row / down), format_number_as_ds(column / across)]
    for axis, ratio in (("X", across), ("Y", down)):  # these count from the image's corner
        if dataset.get(key := f"OphthalmicAnatomicReferencePoint{axis}Coordinate"):
            dataset[key].value *= ratio


def _record_derivation(
    derived: Dataset, source: Dataset, note: Note, fused: tuple[Source, ...]
) -> None:
    for key in ("SOPInstanceUID", "SeriesInstanceUID"):
        name = f"{source.get(key) or note.text} {key} {note.derivation}"
        name += f" {note.text}" if fused else ""  # which tells what else went in
        setattr(derived, key, f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, name).int}")
    details = list(np.atleast_1d(source.get("ImageType") or []).tolist())[2:]
    if source.SOPClassUID in PHOTOGRAPHY_CLASSES:
        third = details[0] if any(details[:1]) else "FUSED" if fused else "UPSCALED"
        derived.ImageType = ["DERIVED", "PRIMARY", third, *details[1:]]
    else:
        needs_third = source.SOPClassUID == uid.MRImageStorage and not details
        derived.ImageType = ["DERIVED", "SECONDARY", *(["OTHER"] if needs_third else details)]
    derived.SourceImageSequence = [_reference_to(source)]
    earlier = derived.get("DerivationCodeSequence") or []
    derived.DerivationCodeSequence = [*earlier, _code("113085", "Spatial resampling")]
    earlier_note = source.get("DerivationDescription")
    description = f"{note.text} After: {earlier_note}" if earlier_note else note.text
    derived.DerivationDescription = description[:1024]
    earlier = derived.get("ContributingEquipmentSequence") or []
    derived.ContributingEquipmentSequence = [*earlier, _this_software()]


def _this_software() -> Dataset:
    """The image's own Software Versions stay the camera's."""
    software = Dataset()
    software.Manufacturer = software.ManufacturerModelName = "retina-tf"
    software.SoftwareVersions = __version__
    software.PurposeOfReferenceCodeSequence = [_code("109102", "Processing Equipment")]
    return software


def _record_fusion(derived: Dataset, fused: tuple[Source, ...]) -> None:
    """One frame, which inherits the losses and the lettering of all of its sources."""
    if not all(isinstance(source.header, Dataset) for source in fused):
        raise Unusable("only DICOM images can be fused into DICOM")
    derived.DerivationCodeSequence.append(_code("113049", "Pixel by pixel mean"))
    derived.SourceImageSequence = []
    for source in fused:
        derived.SourceImageSequence.append(reference := _reference_to(source.header))
        if frame_count(source.header) > 1:
            reference.ReferencedFrameNumber = source.frames
        if source.header.get("BurnedInAnnotation") == "YES":
            derived.BurnedInAnnotation = "YES"
        if source.header.get(_LOSSY) == "01" != derived.get(_LOSSY):
            for key in filter(source.header.get, (_LOSSY, f"{_LOSSY}Method", f"{_LOSSY}Ratio")):
                derived[key] = source.header[key]
    if frame_count(derived) > 1:
        derived.NumberOfFrames = 1
        for key in set(derived.dir(*_OF_SEVERAL_FRAMES)):
            del derived[key]
        if derived.SOPClassUID in PHOTOGRAPHY_CLASSES:  # which need them even for one frame
            derived.FrameIncrementPointer, derived.FrameTime = Tag("FrameTime"), 0


def _reference_to(source: Dataset) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = source.SOPClassUID
    reference.ReferencedSOPInstanceUID = source.get("SOPInstanceUID")
    reference.SpatialLocationsPreserved = "NO"
    purpose = _code("121322", "Source image for image processing operation")
    reference.PurposeOfReferenceCodeSequence = [purpose]
    return reference


def _code(value: str, meaning: str) -> Dataset:
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, "DCM", meaning
    return code
