"""Read DICOM, tolerantly. No message quotes a patient's field."""

from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, convert_color_space, pixel_array

from retina_tf.images.picture import Admit, Frame, NotAnImage, Picture, Unusable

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


def read(path: Path, format: str, admit: Admit) -> Picture:
    header = pydicom.dcmread(path, force=True, defer_size="1 MB")
    sop_class = uid.UID(header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID)
    if "PixelData" not in header:
        holds_none = sop_class.type == "SOP Class" and "Image" not in sop_class.name
        raise (NotAnImage if holds_none else Unusable)(
            "the DICOM file has no pixel data" + ("" if holds_none else "; it may be truncated")
        )
    if sop_class not in SUPPORTED_CLASSES:
        name = sop_class.name or "An unnamed SOP class"
        raise Unusable(f"{name} is not supported: its geometry would not be rescaled")
    count = int(header.get("NumberOfFrames") or 1)
    admit(header.Rows * header.Columns * count)
    if "TransferSyntaxUID" not in header.file_meta:
        is_implicit = header.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        header.file_meta.TransferSyntaxUID = syntax
    pixels = _decode(header, count)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    del header.PixelData
    if header.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, header)
        pixels = (pixels >> 8 if pixels.max() > 255 else pixels).astype(np.uint8)
        header.SamplesPerPixel, header.BitsAllocated, header.BitsStored = 3, 8, 8
    shape = (header.Rows, header.Columns, 3)[: 3 if header.SamplesPerPixel == 3 else 2]
    spacing = header.get("PixelSpacing")
    spacing = (float(spacing[0]), float(spacing[1])) if spacing and all(spacing) else None
    frames = [
        Frame(frame, header.get("ICCProfile"), spacing) for frame in pixels.reshape(-1, *shape)
    ]
    return Picture(format, frames, header)


def may_show_an_eye(header: Dataset) -> bool:
    if header.get("SOPClassUID") in PHOTOGRAPHY_CLASSES:
        return True
    part = str(header.get("BodyPartExamined") or "EYE").upper()
    return (
        header.get("SOPClassUID") != uid.MRImageStorage
        and (header.get("Modality") or "") in _MAYBE_EYE_MODALITIES
        and any(word in part for word in _MAYBE_EYE_PARTS)
    )


def as_displayed(pixels: np.ndarray, header: Dataset) -> np.ndarray:
    """For formats in which zero is always black."""
    if header.PhotometricInterpretation != "MONOCHROME1":
        return pixels
    return ~pixels if header.PixelRepresentation else 2**header.BitsStored - 1 - pixels


def stored_range(header: Dataset) -> tuple[int, int]:
    low = -(2 ** (header.BitsStored - 1)) if header.PixelRepresentation else 0
    return low, low + 2**header.BitsStored - 1


def _decode(header: Dataset, count: int) -> np.ndarray:
    syntax = header.file_meta.TransferSyntaxUID
    is_lossy_jpeg = syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
    if is_lossy_jpeg and header.BitsAllocated == 8:
        return pixel_array(header, decoding_plugin="pillow")
    if syntax not in uid.JPEGTransferSyntaxes + uid.JPEGLSTransferSyntaxes:
        return pixel_array(header)
    # For these, pydicom's plugins are under the GPL or abort the process on a damaged stream.
    decode = (
        imagecodecs.jpeg8_decode
        if syntax in uid.JPEGTransferSyntaxes
        else imagecodecs.jpegls_decode
    )
    streams = list(generate_frames(header.PixelData, number_of_frames=count))
    if len(streams) != count or not all(b"\xff\xd9" in stream[-4:] for stream in streams):
        raise EOFError
    kind = f"{'i' if header.PixelRepresentation else 'u'}{header.BitsAllocated // 8}"
    spare = header.BitsAllocated - header.BitsStored
    pixels = np.stack([decode(stream) for stream in streams]).astype(kind) << spare >> spare
    is_ybr = header.PhotometricInterpretation.startswith("YBR")
    return convert_color_space(pixels, "YBR_FULL", "RGB") if is_ybr else pixels
