"""JPEG: what is whole, what is damaged, and files of several pictures."""

import io
import re

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from retina_tf import InputError
from retina_tf.images.files import read_picture, read_pixels

END = b"\xff\xd9"


def saved(image, format="JPEG", **options):
    Image.fromarray(image).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def deep(image):
    return image.astype(np.uint16) << 4


KINDS = {
    "baseline": lambda image: saved(image, quality=95),
    "grey": lambda image: saved(image[..., 1], quality=95),
    "progressive": lambda image: saved(image, quality=95, progressive=True),
    "restarts": lambda image: saved(image, quality=95, restart_marker_blocks=2),
    "411": lambda image: cv2.imencode(".jpg", image, [7, 0x411111])[1].tobytes(),
    "12-bit": lambda image: imagecodecs.jpeg8_encode(deep(image), 90, bitspersample=12),
    "lossless": lambda image: imagecodecs.jpeg8_encode(image, lossless=True),
    "lossless 16": lambda image: imagecodecs.jpeg8_encode(
        deep(image[..., 1]) * 16, lossless=True, bitspersample=16
    ),
}


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "a.jpg").write_bytes(content)
        return read_pixels(tmp_path / "a.jpg")

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_with_all_its_pixels_is_read(kind, crop, read):
    whole = KINDS[kind](crop)
    expected = imagecodecs.jpeg8_decode(whole)
    for content in (
        whole,
        whole[:-2],
        whole[:-2] + bytes(300),
        whole[:-2] + bytes(300) + END,
        whole + b"a maker's trailer \xff\xd8\xff\xda",
        whole.replace(b"\xff\xc4", b"stray\xff\xff\xc4", 1),
        whole[:2] + b"\xff\xe1\0\x28Exif" + bytes(34) + whole[2:],
        whole[:2] + b"\xff\xe1\0\x10Exif\0\0II*\0\xff\xff\0\0" + whole[2:],
    ):
        assert np.array_equal(read(content), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_lacks_some_is_refused(kind, crop, read):
    whole = KINDS[kind](crop)
    half, lost = len(whole) * 2 // 3, len(whole) // 8
    for content in (
        whole[:half],
        whole[:half] + END,
        whole[:half] + bytes(len(whole)),
        whole[:half] + bytes(9 * len(whole)) + END,
        whole[:half] + whole[half + lost :],
        whole[:half] + whole[half - lost :],
    ):
        with pytest.raises(InputError, match="truncated"):
            read(content)


def test_a_progressive_file_without_its_last_scans_is_refused(crop, read):
    whole = KINDS["progressive"](crop)
    for scan in list(re.finditer(b"\xff\xda", whole))[1:]:
        with pytest.raises(InputError, match="truncated"):
            read(whole[: scan.start()] + END)


def test_a_harmless_oddity_does_not_hide_damage(crop, read):
    whole = (
        saved(crop).replace(b"JFIF\0\x01", b"JFIF\0\x07").replace(b"\x11\0\x3f\0", b"\x11\0\0\0")
    )
    assert np.array_equal(read(whole), read(saved(crop)))
    with pytest.raises(InputError, match="truncated"):
        read(whole[:-100] + END)


def test_damaged_jpeg_in_a_tiff_is_refused(crop, read):
    tifffile.imwrite(file := io.BytesIO(), crop, compression="jpeg")
    whole = file.getvalue()
    with pytest.raises(InputError, match="damaged"):
        read(whole[:-300] + END + whole[-298:])


def test_both_views_of_a_stereo_pair_are_frames_but_a_preview_is_not(crop, tmp_path):
    for second, count in ((crop[::-1], 2), (crop[::4, ::4], 1)):
        views = {"save_all": True, "append_images": [Image.fromarray(second)], "quality": 95}
        (tmp_path / "a.jpg").write_bytes(saved(crop, "MPO", **views))
        frames = read_picture(tmp_path / "a.jpg").frames
        assert len(frames) == count
        for frame, view in zip(frames, (crop, second), strict=False):
            assert np.abs(frame.pixels - view.astype(int)).mean() < 2


def test_a_camera_that_marks_adobe_rgb_gets_its_profile(crop, tmp_path):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    (tmp_path / "a.jpg").write_bytes(saved(crop, exif=exif))
    (frame,) = read_picture(tmp_path / "a.jpg").frames
    assert frame.icc[128:] == imagecodecs.cms_profile("adobergb")[128:]
