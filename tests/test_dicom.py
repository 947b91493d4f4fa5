import json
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

import retina_tf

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
    step = np.tile(np.repeat(np.uint16([0, 4095]), 8), (8, 1))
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
    assert result.stdout == "1 upscaled, 2 failed, 2 passed over as not images\n"
    cut, refused = result.stderr.splitlines()
    assert "truncated" in cut and "Wide Field" in refused
    rows = map(json.loads, (tmp_path / "out/manifest.jsonl").read_text().splitlines())
    assert [Path(row["source"]).name for row in rows] == ["BARE", "CUT", "WIDE"]
    assert np.array_equal(
        pydicom.dcmread(tmp_path / "out/BARE").pixel_array, retina_tf.upscale(rgb)
    )
