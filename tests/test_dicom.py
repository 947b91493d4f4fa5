import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

import retina_tf
from retina_tf.images.files import read_picture, read_pixels

DCIODVFY = shutil.which("dciodvfy", path=Path(sys.executable).parent) or shutil.which("dciodvfy")
EMPTY = [
    "PatientBirthDate",
    "PatientSex",
    "ReferringPhysicianName",
    "AccessionNumber",
    "Manufacturer",
]
COMMON = {
    **dict.fromkeys(EMPTY, ""),
    "PatientName": "SECRET^NAME",
    "PatientID": "SECRET-1",
    "StudyID": "1",
    "StudyDate": "20200101",
    "StudyTime": "1200",
    "ContentDate": "20200101",
    "ContentTime": "12",
    "StudyInstanceUID": "2.25.1",
    "SeriesInstanceUID": "2.25.2",
    "SOPInstanceUID": "2.25.3",
    "SeriesNumber": 1,
    "InstanceNumber": 1,
}


def code(value, meaning):
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = value, "SCT", meaning
    return [item]


OPHTHALMIC = {
    "SOPClassUID": uid.OphthalmicPhotography8BitImageStorage,
    "Modality": "OP",
    "ImageType": ["ORIGINAL", "PRIMARY"],
    "PixelSpacing": [0.01, 0.02],
    "ImageLaterality": "L",
    "AcquisitionDateTime": "20200101",
    "BurnedInAnnotation": "NO",
    "LossyImageCompression": "00",
    "FrameTime": 0,
    "FrameIncrementPointer": 0x00181063,
    "PatientOrientation": ["L", "F"],
    "SynchronizationTrigger": "NO TRIGGER",
    "AcquisitionTimeSynchronized": "N",
    "SynchronizationFrameOfReferenceUID": "2.25.4",
    "AnatomicRegionSequence": code("81745001", "Eye"),
    "AcquisitionDeviceTypeCodeSequence": code("409898007", "Fundus Camera"),
    **dict.fromkeys(["DetectorType", "PatientEyeMovementCommanded", "PupilDilated"]),
    **dict.fromkeys(["EmmetropicMagnification", "IntraOcularPressure", "HorizontalFieldOfView"]),
    **dict.fromkeys(
        ["IlluminationTypeCodeSequence", "LensesCodeSequence", "RefractiveStateSequence"]
    ),
    **{f"{path}PathFilterTypeStackCodeSequence": [] for path in ("Light", "Image")},
}
ANGIOGRAM = OPHTHALMIC | {
    "SOPClassUID": uid.OphthalmicPhotography16BitImageStorage,
    "PresentationLUTShape": "IDENTITY",
}
CAPTURE = {
    "SOPClassUID": uid.SecondaryCaptureImageStorage,
    "Modality": "OT",
    "ConversionType": "WSD",
    "PatientOrientation": "",
    "Laterality": "L",
}
VL = {
    "SOPClassUID": uid.VLPhotographicImageStorage,
    "Modality": "XC",
    "AcquisitionContextSequence": [],
    "ImageType": ["ORIGINAL", "PRIMARY"],
    "LossyImageCompression": "00",
    "PatientOrientation": "",
    "Laterality": "L",
}
MR = {
    "SOPClassUID": uid.MRImageStorage,
    "Modality": "MR",
    "ImageType": ["ORIGINAL", "PRIMARY", "M"],
    "PixelSpacing": [1, 2],
    "ImagePositionPatient": [10, 20, 30],
    "FrameOfReferenceUID": "2.25.5",
    "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
    "ScanningSequence": "SE",
    "Laterality": "",
    "SequenceVariant": "NONE",
    **dict.fromkeys(
        ["PatientPosition", "PositionReferenceIndicator", "SliceThickness", "ScanOptions"]
    ),
    **dict.fromkeys(["MRAcquisitionType", "RepetitionTime", "EchoTime", "EchoTrainLength"]),
}


def dicom(kind, pixels, photometric=None, bits=None, **more):
    dataset = Dataset()
    dataset.update(COMMON | kind | more)
    photometric = photometric or ("RGB" if pixels.shape[-1] == 3 else "MONOCHROME2")
    dataset.set_pixel_data(
        pixels, photometric, bits or 8 * pixels.itemsize, generate_instance_uid=False
    )
    if dataset.Modality == "OP":
        dataset.setdefault("NumberOfFrames", 1)
    return dataset


@pytest.fixture
def rgb(crop):
    return np.ascontiguousarray(crop[:23, :31])


@pytest.fixture
def upscaled(cli, tmp_path):
    def run(dataset, *options):
        dataset.save_as(tmp_path / "in.dcm", enforce_file_format=True)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        result = cli("upscale", tmp_path / "in.dcm", "-o", tmp_path / "out", *options)
        assert result.exit_code == 0, result.output
        report = subprocess.run([DCIODVFY, tmp_path / "out/in.dcm"], capture_output=True, text=True)
        assert "Error" not in report.stderr, report.stderr
        assert "SECRET" not in (tmp_path / "out/manifest.jsonl").read_text() + result.output
        return pydicom.dcmread(tmp_path / "out/in.dcm")

    return run


@pytest.mark.parametrize("kind", [OPHTHALMIC, CAPTURE, VL], ids=["OP", "SC", "VL"])
def test_a_derived_image_is_valid_and_names_its_source(kind, rgb, upscaled):
    new = upscaled(dicom(kind, rgb), "--scale", 3)
    assert np.array_equal(new.pixel_array, retina_tf.upscale(rgb, 3))
    assert new.ImageType[0] == "DERIVED"
    assert "x3 by retina-tf with model fundus" in new.DerivationDescription
    assert f"[version {retina_tf.__version__}]" in new.DerivationDescription
    assert new.ContributingEquipmentSequence[-1].SoftwareVersions == retina_tf.__version__
    assert (new.StudyInstanceUID, new.PatientName) == ("2.25.1", "SECRET^NAME")
    assert new.SeriesInstanceUID != "2.25.2"
    assert new.file_meta.MediaStorageSOPInstanceUID == new.SOPInstanceUID != "2.25.3"
    assert new.SourceImageSequence[0].ReferencedSOPInstanceUID == "2.25.3"
    spacing = pytest.approx([0.01 / 3, 0.02 / 3]) if kind is OPHTHALMIC else None
    assert new.get("PixelSpacing") == spacing


def test_a_series_stays_together_for_one_model_and_scale(rgb, upscaled):
    first = upscaled(dicom(OPHTHALMIC, rgb))
    second = upscaled(dicom(OPHTHALMIC, rgb, SOPInstanceUID="2.25.9"))
    larger = upscaled(dicom(OPHTHALMIC, rgb), "--scale", 4)
    assert first.SeriesInstanceUID == second.SeriesInstanceUID != larger.SeriesInstanceUID
    assert len({d.SOPInstanceUID for d in (first, second, larger)}) == 3


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEG2000Lossless, uid.JPEGLosslessSV1])
def test_lossless_frames_of_sixteen_bits(syntax, crop, upscaled):
    frames = np.moveaxis(crop[:40, :40], 2, 0).astype(np.uint16, order="C") * 250
    dataset = dicom(ANGIOGRAM, frames)
    if syntax == uid.JPEGLosslessSV1:
        streams = [imagecodecs.jpeg8_encode(f, lossless=True, bitspersample=16) for f in frames]
        dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate(streams), syntax
    else:
        dataset.compress(syntax)
    assert np.array_equal(upscaled(dataset).pixel_array, [retina_tf.upscale(f) for f in frames])


def test_lossy_jpeg_becomes_rgb_and_stays_marked(rgb, upscaled):
    lossy = {"LossyImageCompression": "01", "LossyImageCompressionRatio": 9}
    dataset = dicom(OPHTHALMIC, rgb, **lossy, LossyImageCompressionMethod="ISO_10918_1")
    dataset.PixelData = encapsulate([imagecodecs.jpeg8_encode(rgb, 95, subsampling="422")])
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    new = upscaled(dataset)
    assert np.abs(new.pixel_array - retina_tf.upscale(rgb).astype(int)).mean() < 2
    assert (new.PhotometricInterpretation, new.LossyImageCompression) == ("RGB", "01")
    assert new.LossyImageCompressionRatio == 9


def test_signed_mr_goes_to_wls_and_keeps_its_place(rgb, upscaled):
    signed = (rgb[..., 1].astype(np.int16) - 105) * 20
    dataset = dicom(MR, signed, SliceLocation=10)
    dataset.add_new("LargestImagePixelValue", "SS", int(signed.max()))
    dataset.add_new(0x60000010, "US", 23)
    dataset.private_block(0x0029, "VENDOR", create=True).add_new(1, "US", 23)
    new = upscaled(dataset)
    assert "model wls" in new.DerivationDescription
    assert signed.min() < 0
    assert np.abs(new.pixel_array.reshape(23, 2, 31, 2).mean(axis=(1, 3)) - signed).mean() < 8
    assert (new.PixelSpacing, new.ImagePositionPatient) == ([0.5, 1], [10, 19.5, 30.25])
    assert not [e for e in new if e.is_private or e.tag.group == 0x6000 or "Largest" in e.keyword]
    assert "model fundus" in upscaled(dataset, "--model", "fundus").DerivationDescription


def test_monochrome1_and_stored_bits(upscaled, cli, tmp_path):
    step = np.tile(np.repeat(np.uint16([0, 4095]), 16), (8, 1))  # ends beyond the halo
    new = upscaled(dicom(CAPTURE, step, "MONOCHROME1", bits=12), "--model", "bicubic")
    assert new.PhotometricInterpretation == "MONOCHROME1"
    assert np.frombuffer(new.PixelData, "<u2").max() == 4095
    cli("upscale", tmp_path / "in.dcm", "-o", tmp_path / "shown.png")
    assert np.asarray(Image.open(tmp_path / "shown.png"))[0, [0, -1]].tolist() == [4095, 0]


def test_a_reference_point_moves_with_the_pixels(rgb, upscaled):
    keys = [f"OphthalmicAnatomicReferencePoint{axis}Coordinate" for axis in "XY"]
    new = upscaled(dicom(OPHTHALMIC, rgb, **dict.fromkeys(keys, 5.25)), "--scale", 2)
    assert [new.get(key) for key in keys] == [10.5, 10.5]


def test_an_archive_with_reports_and_faults(rgb, cli, tmp_path):
    (folder := tmp_path / "in").mkdir()
    report = Dataset()
    report.update(COMMON | {"SOPClassUID": uid.BasicTextSRStorage})
    report.file_meta = FileMetaDataset()
    report.save_as(folder / "REPORT", implicit_vr=True, enforce_file_format=True)
    shutil.copy(folder / "REPORT", folder / "DICOMDIR")
    bare = dicom(CAPTURE, rgb)
    del bare.file_meta
    bare.save_as(folder / "BARE", implicit_vr=True)
    wide = uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage
    dicom(OPHTHALMIC, rgb, SOPClassUID=wide).save_as(folder / "WIDE", enforce_file_format=True)
    (folder / "CUT").write_bytes((folder / "BARE").read_bytes()[:-100])
    result = cli("upscale", folder, "-o", tmp_path / "out")
    assert result.stdout == "1 upscaled, 2 failed, 2 passed over\n"
    index, cut, report, refused = result.stderr.splitlines()
    assert index.startswith("Passed over") and "DICOMDIR" in index
    assert report.startswith("Passed over") and "REPORT: the DICOM file has no pixel" in report
    assert "truncated" in cut and "Wide Field" in refused
    rows = map(json.loads, (tmp_path / "out/manifest.jsonl").read_text().splitlines())
    assert [Path(row["source"]).name for row in rows] == ["BARE", "CUT", "WIDE"]
    assert np.array_equal(
        pydicom.dcmread(tmp_path / "out/BARE").pixel_array, retina_tf.upscale(rgb)
    )


def holding(stream, syntax, like, photometric, bits=None, **more):
    dataset = dicom(CAPTURE, like, bits=bits)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([bytes(stream)]), syntax
    dataset.update({"PhotometricInterpretation": photometric, **more})
    return dataset


@pytest.fixture
def read(tmp_path):
    def run(dataset):
        dataset.save_as(tmp_path / "in.dcm", enforce_file_format=True)
        return read_pixels(tmp_path / "in.dcm")

    return run


JFIF = b"\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0"
ADOBE = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0"


def with_markers(stream, markers):
    """In place of the encoder's own, and with components numbered from 1."""
    stream = stream[4 + int.from_bytes(stream[4:6]) :]
    stream = re.sub(rb"(?s)\x03R(..)G(..)B", b"\x03\x01\\1\x02\\2\x03", stream, count=1)
    stream = re.sub(rb"(?s)\x03R(.)G(.)B", b"\x03\x01\\1\x02\\2\x03", stream, count=1)
    return b"\xff\xd8" + markers + stream


@pytest.mark.parametrize(
    ("coded", "subsampling", "markers", "photometric"),
    [
        ("YCbCr", "422", ADOBE + b"\x01", "YBR_FULL_422"),
        ("YCbCr", "444", ADOBE + b"\x01", "RGB"),
        ("YCbCr", "444", JFIF, "RGB"),
        ("YCbCr", "420", b"", "RGB"),
        ("YCbCr", "444", b"", "YBR_FULL"),
        ("RGB", "444", b"", "RGB"),
        ("RGB", "444", ADOBE + b"\0", "YBR_FULL_422"),
    ],
)
@pytest.mark.parametrize("bits", [8, 12])
def test_a_lossy_streams_colour(coded, subsampling, markers, photometric, bits, rgb, read):
    rgb = rgb if bits == 8 else rgb.astype(np.uint16) << 4
    options = {"outcolorspace": coded, "subsampling": subsampling, "bitspersample": bits}
    stream = with_markers(imagecodecs.jpeg8_encode(rgb, 98, colorspace="RGB", **options), markers)
    syntax = uid.JPEGBaseline8Bit if bits == 8 else uid.JPEGExtended12Bit
    pixels = read(holding(stream, syntax, rgb, photometric, bits, PlanarConfiguration=1))
    assert np.abs(pixels - rgb.astype(int)).mean() < 2 ** (bits - 7)


@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize("codec", ["plain", "jfif", "padded", "ls", "j2k", "j2k mixed"])
def test_lossless_colour_follows_the_header(codec, photometric, crop, read):
    stored = convert_color_space(crop, "RGB", photometric)
    expected = convert_color_space(stored, photometric, "RGB")
    if codec == "plain":
        assert np.array_equal(read(dicom(CAPTURE, stored, photometric)), expected)
        return
    if codec == "ls":
        stream, syntax = imagecodecs.jpegls_encode(stored), uid.JPEGLSLossless
    elif codec.startswith("j2k"):
        stored = expected if "mixed" in codec else stored  # the stream's transform overrides
        stream = imagecodecs.jpeg2k_encode(stored, 0, codecformat="j2k", mct="mixed" in codec)
        syntax = uid.JPEG2000Lossless
    else:
        stream, syntax = imagecodecs.jpeg8_encode(stored, lossless=True), uid.JPEGLosslessSV1
        stream = with_markers(stream, JFIF) if codec == "jfif" else stream + bytes(500)
    assert np.array_equal(read(holding(stream, syntax, crop, photometric)), expected)


def test_limited_range_and_deep_ybr(read):
    bars = np.uint8([[[235, 128, 128], [16, 128, 128], [81, 90, 240], [145, 54, 34]]])
    limited = dicom(CAPTURE, bars)
    limited.PhotometricInterpretation = "YBR_PARTIAL_422"
    expected = [[[255, 255, 255], [0, 0, 0], [255, 0, 0], [0, 255, 0]]]
    np.testing.assert_allclose(read(limited), expected, atol=1)
    red = dicom(CAPTURE, np.uint16([[[1224, 1357, 4095]]]), "YBR_FULL", bits=12)
    np.testing.assert_allclose(read(red), [[[4095, 0, 0]]], atol=1)


def test_big_endian_tables(tmp_path, upscaled):
    table = np.arange(256, dtype=np.uint16) * 256 + 7
    dark = np.tile(np.uint8([0, 1, 2, 3]), (4, 1))

    def big_endian(dataset):
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        return dataset

    palette = dicom(CAPTURE, dark, "PALETTE COLOR")
    for channel, entries in (("Red", table), ("Green", table[::-1]), ("Blue", table * 0)):
        palette.add_new(f"{channel}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        palette.add_new(f"{channel}PaletteColorLookupTableData", "OW", entries.byteswap().tobytes())
    new = upscaled(big_endian(palette), "--scale", 1, "--model", "bicubic")
    assert np.array_equal(new.pixel_array, np.dstack([dark, 255 - dark, 0 * dark]))
    voi = Dataset()
    voi.add_new("LUTDescriptor", "US", [256, 0, 16])
    voi.add_new("LUTData", "OW", table.byteswap().tobytes())
    new = upscaled(big_endian(dicom(CAPTURE, dark, VOILUTSequence=[voi])), "--model", "bicubic")
    assert new.VOILUTSequence[0].LUTData == table.tobytes()


def test_bits_that_are_stored_high(read):
    values = np.uint16([[0, 1, 1000, 4095]])
    dataset = dicom(CAPTURE, values << 4)
    dataset.BitsStored, dataset.HighBit = 12, 15
    assert np.array_equal(read(dataset), values)


def edited(dataset, path, old, new, **options):
    dataset.save_as(saved := io.BytesIO(), enforce_file_format=True, **options)
    assert saved.getvalue().count(old) == 1
    path.write_bytes(saved.getvalue().replace(old, new))
    return path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"0,01\\0,02 ", [0.005, 0.01]),
        (b"0.01,0.02 ", [0.005, 0.01]),
        (b"0.01      ", [0.005, 0.005]),
        (b"0.01\\     ", [0.005, 0.005]),
        (b"0\\0       ", None),
        (b"unknown   ", None),
    ],
)
def test_odd_pixel_spacing(text, expected, rgb, cli, tmp_path):
    source = edited(dicom(OPHTHALMIC, rgb), tmp_path / "a.dcm", b"0.01\\0.02 ", text)
    assert cli("upscale", source, "-o", tmp_path / "b.dcm", "--model", "bicubic").exit_code == 0
    assert pydicom.dcmread(tmp_path / "b.dcm").get("PixelSpacing") == expected


@pytest.mark.parametrize("syntax", uid.UncompressedTransferSyntaxes[:2])
@pytest.mark.parametrize("declared", ["ISO_IR 192", "ISO 2022 IR 87", None])
def test_text_keeps_its_bytes(declared, syntax, rgb, cli, tmp_path):
    other = Dataset()
    other.PatientID = "INNER!"
    dataset = dicom(
        CAPTURE, rgb, OtherPatientIDsSequence=[other], EncapsulatedDocument=bytes(2**21)
    )
    dataset.update({"SpecificCharacterSet": declared} if declared else {})
    dataset.file_meta.TransferSyntaxUID = syntax
    source = edited(dataset, tmp_path / "a.dcm", b"SECRET-1", b"M\xfcller\xff1")
    source.write_bytes(source.read_bytes().replace(b"INNER!", b"\xe9t\xe9 \x811"))
    assert cli("upscale", source, "-o", tmp_path / "b.dcm", "--model", "bicubic").exit_code == 0
    written = (tmp_path / "b.dcm").read_bytes()
    assert b"LO\x08\0M\xfcller\xff1" in written and b"LO\x06\0\xe9t\xe9 \x811" in written
    assert pydicom.dcmread(tmp_path / "b.dcm").EncapsulatedDocument == bytes(2**21)


@pytest.mark.parametrize("kept", ["magic", "meta", "nothing"])
def test_no_preamble(kept, rgb, tmp_path):
    dicom(CAPTURE, rgb, InstanceCreationDate="20200101").save_as(
        saved := io.BytesIO(), enforce_file_format=True
    )
    start = {"magic": 128, "meta": 132, "nothing": saved.getvalue().index(b"\x08\0\x12\0DA")}
    (tmp_path / "IM1").write_bytes(saved.getvalue()[start[kept] :])
    assert np.array_equal(read_pixels(tmp_path / "IM1"), rgb)


@pytest.mark.parametrize(
    ("codec", "options", "syntax", "method"),
    [
        ("jpeg8", {}, uid.JPEGBaseline8Bit, "ISO_10918_1"),
        ("jpegls", {"level": 2}, uid.JPEGLSNearLossless, "ISO_14495_1"),
        ("jpegls", {}, uid.JPEGLSNearLossless, None),
        ("jpeg2k", {"level": 40, "reversible": False}, uid.JPEG2000, "ISO_15444_1"),
        ("jpeg2k", {"level": 0}, uid.JPEG2000, None),
    ],
)
def test_lossy_compression_is_recorded(codec, options, syntax, method, crop, upscaled):
    grey = np.ascontiguousarray(crop[..., 1])
    stream = getattr(imagecodecs, f"{codec}_encode")(grey, **options)
    new = upscaled(holding(stream, syntax, grey, "MONOCHROME2"), "--model", "bicubic")
    assert new.get("LossyImageCompression") == ("01" if method else None)
    assert new.get("LossyImageCompressionMethod") == method


def test_a_refusal_names_its_cause(rgb, read):
    stream = imagecodecs.jpeg8_encode(rgb)
    for dataset, words in [
        (holding(stream, uid.MPEG4HP41, rgb, "RGB"), "MPEG-4 .* is not supported"),
        (holding(stream, uid.JPEGBaseline8Bit, rgb, "HSV"), "Photometric Interpretation"),
        (holding(stream, uid.JPEGBaseline8Bit, rgb, "RGB", Rows=9), "Rows and Columns"),
        (holding(stream, uid.JPEGBaseline8Bit, rgb, "RGB", Rows=None), "lacks Rows"),
        (holding(stream, uid.JPEGBaseline8Bit, rgb, "RGB", NumberOfFrames=2), "fewer frames"),
        (holding(stream[:-30] + b"\xff\xd9", uid.JPEGBaseline8Bit, rgb, "RGB"), "truncated"),
    ]:
        with pytest.raises(retina_tf.InputError, match=words):
            read(dataset)


def test_a_file_that_is_cut_anywhere_is_a_failure_and_not_passed_over(rgb, tmp_path):
    dicom(CAPTURE, rgb[:4, :4]).save_as(whole := io.BytesIO(), enforce_file_format=True)
    for length in range(132, whole.tell(), 3):
        (tmp_path / "IM1").write_bytes(whole.getvalue()[:length])
        with pytest.raises(retina_tf.InputError, match="truncated"):
            read_pixels(tmp_path / "IM1")


def test_jpeg_ls_with_a_scan_for_each_colour(crop, read):
    planes = [imagecodecs.jpegls_encode(crop[..., n].copy()) for n in range(3)]
    start = planes[0].index(b"\xff\xf7")
    frame = b"\xff\xf7\0\x11" + planes[0][start + 4 : start + 9] + b"\3\1\x11\0\2\x11\0\3\x11\0"
    scans = (plane[plane.index(b"\xff\xda") + 6 : -2] for plane in planes)
    coded = b"".join(b"\xff\xda\0\x08\1" + bytes([n]) + scan for n, scan in enumerate(scans, 1))
    stream = b"\xff\xd8" + frame + coded + b"\xff\xd9"
    assert np.array_equal(read(holding(stream, uid.JPEGLSLossless, crop, "RGB")), crop)


@pytest.mark.parametrize(
    ("codec", "syntax"), [("jpegls", uid.JPEGLSLossless), ("jpeg2k", uid.JPEG2000Lossless)]
)
def test_a_stream_that_lacks_its_middle_or_end_is_refused(codec, syntax, crop, read):
    whole = getattr(imagecodecs, f"{codec}_encode")(crop)
    half = len(whole) // 2
    for stream in (whole[:half], whole[:half] + b"\xff\xd9", whole[:half] + whole[half + 500 :]):
        with pytest.raises(retina_tf.InputError, match=r"truncated|damaged"):
            read(holding(stream, syntax, crop, "RGB"))


def test_stated_bits_cannot_overflow_bits_stored(upscaled):
    step = np.tile(np.repeat(np.uint16([0, 4095]), 16), (8, 1))  # ends beyond the halo
    new = upscaled(dicom(CAPTURE, step, bits=12), "--model", "bicubic", "--bits", 16)
    assert np.frombuffer(new.PixelData, "<u2").max() == 4095


def test_frame_times_reach_an_animation(cli, tmp_path):
    frames = np.arange(48, dtype=np.uint8).reshape(3, 4, 4)
    dataset = dicom(CAPTURE, frames, FrameTimeVector=[0, 40, 2500])
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    cli("upscale", tmp_path / "a.dcm", "-o", tmp_path / "a.png", "--model", "bicubic")
    assert [f.duration for f in read_picture(tmp_path / "a.png").frames] == [40, 2500, 2500]


def test_a_truncated_output_is_made_again_and_an_annotated_one_stays(rgb, upscaled, cli, tmp_path):
    new, output = upscaled(dicom(CAPTURE, rgb), "--model", "bicubic"), tmp_path / "out/in.dcm"
    command = "upscale", tmp_path / "in.dcm", "-o", output, "--model", "bicubic"
    whole = output.read_bytes()
    for length in range(whole.index(b"[seal") + 30, len(whole), 199):
        output.write_bytes(whole[:length])
        assert cli(*command).stdout == "1 upscaled (1 replaced)\n"
    new.ImageComments = "a haemorrhage"
    new.save_as(output)
    assert "was changed after" in cli(*command, "--scale", 3).stderr
