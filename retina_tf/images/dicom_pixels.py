"""Decode DICOM's pixels to grey or RGB, and make the header describe the result."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, pixel_array

from retina_tf.images import colour, jpeg
from retina_tf.images.jpeg2000 import Jpeg2000Stream
from retina_tf.images.jpeg_stream import JpegStream
from retina_tf.images.picture import Damaged, Unusable

_GREYS = ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR")
_SPACES: dict[str, colour.Space] = {
    **dict.fromkeys(["RGB", "YBR_ICT", "YBR_RCT"], "rgb"),  # JPEG 2000's decoder undoes those two
    **dict.fromkeys(["YBR_FULL", "YBR_FULL_422"], "ycbcr"),
    **dict.fromkeys(["YBR_PARTIAL_422", "YBR_PARTIAL_420"], "limited ycbcr"),
}
_PLAIN = (*uid.UncompressedTransferSyntaxes, uid.RLELossless)
_JPEG = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)
_CHANNELS = ("Red", "Green", "Blue")


def decode(source: Dataset, header: Dataset) -> list[np.ndarray]:
    """`source` is as it was read, and `header` is its normalised copy."""
    syntax, name = source.file_meta.TransferSyntaxUID, header.PhotometricInterpretation
    if name not in (*_GREYS, *_SPACES):
        raise Unusable("its Photometric Interpretation is not grey, a palette, RGB or YBR")
    if header.BitsAllocated not in (8, 16, 32):
        raise Unusable(f"DICOM with {header.BitsAllocated} bits allocated is not supported")
    header.BitsStored = min(header.get("BitsStored") or 32, header.BitsAllocated)
    header.PixelRepresentation = header.get("PixelRepresentation") or 0
    if syntax in _PLAIN:
        frames = _from_samples(source, header)
    elif syntax in (*_JPEG, *uid.JPEG2000TransferSyntaxes):
        frames = _from_streams(source, header)
    else:
        raise Unusable(f"the transfer syntax {syntax.name} is not supported")
    if name == "PALETTE COLOR":
        palette, first = _palette(header), header.RedPaletteColorLookupTableDescriptor[1]
        frames = [colour.look_up(frame, palette, first) for frame in frames]
        header.BitsStored, header.PixelRepresentation = 8, 0
    header.BitsAllocated, header.HighBit = 8 * frames[0].itemsize, header.BitsStored - 1
    header.SamplesPerPixel = 3 if frames[0].ndim == 3 else 1
    if frames[0].ndim == 3:
        header.PhotometricInterpretation, header.PlanarConfiguration = "RGB", 0
    elif name in _SPACES:
        header.PhotometricInterpretation = "MONOCHROME2"
    if len(frames) > 1:
        header.NumberOfFrames = len(frames)
    return frames


def frame_count(header: Dataset) -> int:
    try:
        return max(int(header.get("NumberOfFrames") or 1), 1)
    except (ValueError, TypeError) as error:
        raise Unusable("its Number of Frames is not a number") from error


def _from_samples(source: Dataset, header: Dataset) -> list[np.ndarray]:
    name, syntax = header.PhotometricInterpretation, source.file_meta.TransferSyntaxUID
    shape = (header.Rows, header.Columns, 3)[: 2 if name in _GREYS else 3]
    if header.get("SamplesPerPixel") != (1 if name in _GREYS else 3):
        raise Unusable("its Samples per Pixel does not suit its Photometric Interpretation")
    length = frame_count(header) * int(np.prod(shape)) * header.BitsAllocated // 8
    is_native = syntax != uid.RLELossless
    is_halved = is_native and name.endswith("422") and len(source.PixelData) < length
    if is_native and len(source.PixelData) < (length * 2 // 3 if is_halved else length):
        raise Damaged("the DICOM file is truncated: it has fewer pixels than its header states")
    if name in _SPACES:  # pydicom is only to lay the samples out
        source.PhotometricInterpretation = "YBR_FULL_422" if is_halved else "RGB"
    source.PlanarConfiguration = source.get("PlanarConfiguration") or 0
    source.PixelRepresentation, source.BitsStored = 0, header.BitsAllocated
    try:
        pixels = pixel_array(source, raw=True, decoding_plugin="" if is_native else "pydicom")
    except (RuntimeError, StopIteration) as error:
        raise Damaged("the RLE data is truncated or damaged") from error
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False).reshape(-1, *shape)
    below = (header.get("HighBit") or 0) + 1 - header.BitsStored
    if 0 < below <= header.BitsAllocated - header.BitsStored and pixels.max() >> header.BitsStored:
        pixels >>= below
    space = _SPACES.get(name, "rgb")
    return [colour.to_rgb(_as_stated(frame, header), space, header.BitsStored) for frame in pixels]


def _from_streams(source: Dataset, header: Dataset) -> list[np.ndarray]:
    """Where a stream and the header disagree about the samples, the stream is right."""
    count, syntax = frame_count(header), source.file_meta.TransferSyntaxUID
    try:
        coded = list(generate_frames(source.PixelData, number_of_frames=count))
    except ValueError:
        coded = []
    if len(coded) < count:
        raise Damaged("the DICOM file is truncated: it has fewer frames than its header states")
    streams = [JpegStream(part) if syntax in _JPEG else Jpeg2000Stream(part) for part in coded]
    if any(stream.size != (header.Rows, header.Columns) for stream in streams):
        raise Unusable("its Rows and Columns are not the size of its compressed image")
    stated = _SPACES.get(header.PhotometricInterpretation)
    frames = [
        jpeg.decode(s, stated) if isinstance(s, JpegStream) else s.decode(stated) for s in streams
    ]
    if frames[0].shape[2:] not in ((), (3,)):
        raise Unusable("its compressed image is neither grey nor of three colours")
    precision = streams[0].precision
    if any(int(frame.max()) >> header.BitsStored for frame in frames) or (
        precision < header.BitsStored and header.PixelRepresentation
    ):
        header.BitsStored = precision
    header.BitsAllocated = max(header.BitsAllocated, 8 if header.BitsStored <= 8 else 16)
    if not streams[0].is_exact:
        ratio = sum(frame.nbytes for frame in frames) / sum(map(len, coded))
        _record_loss(header, _method(syntax), ratio)
    return [_as_stated(frame, header) for frame in frames]


def _as_stated(frame: np.ndarray, header: Dataset) -> np.ndarray:
    """With its sign, and without whatever lies above Bits Stored."""
    kind = f"{'i' if header.PixelRepresentation else 'u'}{header.BitsAllocated // 8}"
    spare, frame = header.BitsAllocated - header.BitsStored, frame.astype(kind, copy=False)
    return frame << spare >> spare if spare else frame


def _method(syntax: uid.UID) -> str:
    if syntax in _JPEG:
        return "ISO_10918_1" if syntax in uid.JPEGTransferSyntaxes else "ISO_14495_1"
    return "ISO_15444_15" if "High-Throughput" in syntax.name else "ISO_15444_1"


def _record_loss(header: Dataset, method: str, ratio: float) -> None:
    """Once the pixels are uncompressed, nothing else can tell."""
    methods, ratios = (
        np.atleast_1d(header.get(f"LossyImageCompression{key}") or []).tolist()
        for key in ("Method", "Ratio")
    )
    if method not in methods:
        methods.append(method)
    if len(ratios) == len(methods) - 1:
        header.LossyImageCompressionRatio = [*ratios, f"{ratio:.4g}"]
    header.LossyImageCompression, header.LossyImageCompressionMethod = "01", methods


def _palette(header: Dataset) -> np.ndarray:
    entries, first, _ = header.RedPaletteColorLookupTableDescriptor
    entries = entries % 2**16 or 2**16
    if "RedPaletteColorLookupTableData" not in header:  # but in segments
        header.file_meta = FileMetaDataset()
        header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        return apply_color_lut(np.arange(first, first + entries), header)[:, :3]
    tables = (header[f"{channel}PaletteColorLookupTableData"].value for channel in _CHANNELS)
    return np.stack(
        [np.frombuffer(t, "<u2" if len(t) >= 2 * entries else "u1")[:entries] for t in tables], 1
    )
