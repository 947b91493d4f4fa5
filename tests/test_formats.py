"""Each kind of file that people save, through `retina-tf upscale`."""

import io
import json

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, ImageSequence

import retina_tf
from retina_tf.images.files import read_pixels

ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def small(crop):
    return np.ascontiguousarray(crop[:24, :32])


@pytest.fixture
def upscaled(cli, tmp_path):
    def run(name, *options):
        result = cli("upscale", tmp_path / name, "-o", tmp_path / "out", *options)
        assert result.exit_code == 0, result.output
        rows = (tmp_path / "out" / "manifest.jsonl").read_text().splitlines()
        return json.loads(rows[-1])["output"]

    return run


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000"])
def test_formats_are_known_by_content(format, small, upscaled, tmp_path):
    Image.fromarray(small).save(tmp_path / "scan.1", format)
    output = Image.open(upscaled("scan.1"))
    expected = retina_tf.upscale(np.asarray(Image.open(tmp_path / "scan.1").convert("RGB")))
    assert output.format == ("TIFF" if format == "TIFF" else "PNG")
    assert np.array_equal(output, expected)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("codec", ["png", "jpeg2k", "tiff"])
def test_depth_and_channels_survive(codec, dtype, channels, upscaled, tmp_path):
    top = np.iinfo(dtype).max
    image = np.random.default_rng(0).integers(top // 3, top // 2, (9, 7, channels), dtype).squeeze()
    if codec == "tiff":
        colour = "rgb" if channels > 2 else "minisblack"
        tifffile.imwrite(
            tmp_path / "a", image, photometric=colour, planarconfig="contig", byteorder=">"
        )
    else:
        options = {"level": 0} if codec == "jpeg2k" else {}
        (tmp_path / "a").write_bytes(getattr(imagecodecs, f"{codec}_encode")(image, **options))
    output = imagecodecs.imread(upscaled("a"), codec="tiff" if codec == "tiff" else "png")
    assert output.dtype == dtype
    assert np.array_equal(output, retina_tf.upscale(image))


def test_sixteen_bit_ppm(small, tmp_path):
    deep = small.astype(np.uint16) * 251
    cv2.imwrite(tmp_path / "a.ppm", deep[..., ::-1])
    assert np.array_equal(read_pixels(tmp_path / "a.ppm"), deep)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pixels_are_upright_and_resolution_follows(orientation, suffix, small, upscaled, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(small).save(tmp_path / f"a.{suffix}", exif=exif, dpi=(100, 300))
    output = Image.open(upscaled(f"a.{suffix}"))
    with (tmp_path / f"a.{suffix}").open("rb") as file:
        expected = retina_tf.upscale(np.asarray(ImageOps.exif_transpose(Image.open(file))))
    assert np.array_equal(output, expected)
    assert output.getexif().get(274, 1) == 1
    dpi = (200, 600) if orientation < 5 else (600, 200)
    assert tuple(map(float, output.info["dpi"])) == pytest.approx(dpi, abs=0.1)


@pytest.mark.parametrize("format", ["png", "tiff", "jpeg"])
def test_the_profile_stays_and_personal_fields_go(format, small, upscaled, tmp_path):
    exif = Image.Exif()
    exif[315], exif[34853] = "Private Person", {1: "N", 2: (51.0, 30.0, 0.0)}
    Image.fromarray(small).save(tmp_path / "a.jpg", exif=exif, icc_profile=ICC, comment="Private")
    path = upscaled("a.jpg", "--format", format)
    output, content = Image.open(path), (tmp_path / path).read_bytes()
    assert output.info["icc_profile"] == ICC
    assert b"Private" not in content and 34853 not in output.getexif()
    assert b"Upscaled x2 by retina-tf with model fundus" in content
    assert output.info.get("dpi", (1, 1)) == (1, 1)  # none was stated


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("CMYK", "jpg"), ("CMYK", "tif"), ("P", "png"), ("P", "tif"), ("YCbCr", "tif"), ("1", "tif")],
)
def test_other_colour_modes(mode, suffix, small, tmp_path):
    Image.fromarray(small).convert(mode).save(tmp_path / f"a.{suffix}")
    expected = Image.open(tmp_path / f"a.{suffix}").convert("L" if mode == "1" else "RGB")
    assert np.array_equal(read_pixels(tmp_path / f"a.{suffix}"), expected)


def test_unusual_tiffs(small, tmp_path):
    path, grey = tmp_path / "a.tif", small[..., 1]
    tifffile.imwrite(path, 255 - grey, photometric="miniswhite")
    assert np.array_equal(read_pixels(path), grey)
    tifffile.imwrite(path, np.moveaxis(small, 2, 0), photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_pixels(path), small)
    tifffile.imwrite(path, small, compression="jpeg")
    assert np.abs(read_pixels(path) - small.astype(int)).mean() < 3


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float32])
def test_signed_and_float_tiffs_keep_their_values(dtype, small, upscaled, tmp_path):
    image = (small[..., 1].astype(dtype) - 110) * 9
    tifffile.imwrite(tmp_path / "a.tif", image)
    output = tifffile.imread(upscaled("a.tif", "--model", "bicubic"))
    assert output.dtype == dtype
    assert np.abs(output.reshape(24, 2, 32, 2).mean(axis=(1, 3)) - image).mean() < 3


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "tif"])
def test_frames_survive(suffix, upscaled, tmp_path):
    first, *rest = (Image.new("RGB", (5, 4), (level, 9, 9)) for level in (20, 120, 220))
    first.save(
        tmp_path / f"a.{suffix}", save_all=True, append_images=rest, lossless=True, duration=50
    )
    frames = [
        np.array(f.convert("RGB"))
        for f in ImageSequence.Iterator(Image.open(upscaled(f"a.{suffix}")))
    ]
    assert [(f.shape, f[0, 0, 0]) for f in frames] == [((8, 10, 3), v) for v in (20, 120, 220)]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000"])
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_a_truncated_file_is_refused(format, share, crop, cli, tmp_path):
    image, whole = Image.fromarray(crop), io.BytesIO()
    image.save(
        whole, format, **({"save_all": True, "append_images": [image]} if format == "TIFF" else {})
    )
    (tmp_path / "cut").write_bytes(whole.getvalue()[: round(share * whole.tell())])
    result = cli("upscale", tmp_path / "cut", "-o", tmp_path / "a.png")
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert "cut: the" in line and "truncated" in line
    assert [path.name for path in tmp_path.iterdir()] == ["cut"]


def test_a_huge_image_is_refused_from_its_header(cli, tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 60000 60000 255 ")
    assert (
        "too large: 3,600 megapixels"
        in cli("upscale", tmp_path / "a.pgm", "-o", tmp_path / "o").stderr
    )


def test_a_format_that_would_lose_data_is_refused(cli, tmp_path):
    Image.new("I;16", (4, 4)).save(tmp_path / "a.png")
    assert (
        "JPEG holds one 8-bit"
        in cli("upscale", tmp_path / "a.png", "-o", tmp_path / "b.jpg").stderr
    )
    assert "only a DICOM" in cli("upscale", tmp_path / "a.png", "-o", tmp_path / "b.dcm").stderr
