"""Each kind of file that people save, through `retina-tf upscale`."""

import io
import json
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, ImageSequence
from PIL.PngImagePlugin import PngInfo

import retina_tf
from retina_tf.images.files import read_picture, read_pixels, write_picture
from retina_tf.images.picture import Frame, Picture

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
    decode = imagecodecs.tiff_decode if codec == "tiff" else imagecodecs.png_decode
    output = decode(Path(upscaled("a")).read_bytes())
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


BICUBIC = "--model", "bicubic"


def row(tmp_path):
    return json.loads((tmp_path / "out" / "manifest.jsonl").read_text())


@pytest.mark.parametrize("suffix", ["gif", "webp", "png"])
def test_each_frame_keeps_its_time(suffix, upscaled, tmp_path):
    first, *rest = (Image.new("RGB", (5, 4), (level, 9, 9)) for level in (20, 120, 220))
    timing = {"duration": [40, 2500, 90_000], "loop": 2 if suffix == "gif" else 3}
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, **timing)
    output = Image.open(upscaled(f"a.{suffix}", *BICUBIC))
    assert [f.info["duration"] for f in ImageSequence.Iterator(output)] == [40, 2500, 90_000]
    assert output.info["loop"] == 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
@pytest.mark.parametrize(("dpi", "mm"), [(72, None), (96, None), (350, None), (2540, [0.005] * 2)])
def test_a_print_setting_is_no_spacing(dpi, mm, suffix, small, upscaled, tmp_path):
    Image.fromarray(small).save(tmp_path / f"a.{suffix}", dpi=(dpi, dpi))
    output = Image.open(upscaled(f"a.{suffix}", *BICUBIC))
    assert float(output.info["dpi"][0]) == pytest.approx(2 * dpi, abs=0.1)
    assert row(tmp_path)["pixel_spacing"] == (mm and pytest.approx(mm))


def test_gamma_stays_and_reaches_other_formats_as_a_profile(upscaled, tmp_path):
    chunks = PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    chunks.add_text("history", "x" * 2**21, zip=True)
    Image.new("RGB", (4, 4), (55, 55, 55)).save(tmp_path / "a.png", pnginfo=chunks)
    png = Image.open(upscaled("a.png", *BICUBIC))
    assert png.info["gamma"] == 1 and "icc_profile" not in png.info
    tiff = Image.open(upscaled("a.png", *BICUBIC, "--format", "tiff"))
    shown = ImageCms.profileToProfile(tiff, io.BytesIO(tiff.info["icc_profile"]), io.BytesIO(ICC))
    assert shown.getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize("mode", ["1", "L", "P"])
def test_a_png_with_a_transparent_value(mode, small, tmp_path):
    Image.fromarray(small).convert(mode).save(tmp_path / "a.png", transparency=0)
    expected = Image.open(tmp_path / "a.png").convert("RGBA" if mode == "P" else "LA")
    assert np.array_equal(read_pixels(tmp_path / "a.png"), expected)


def test_a_png_of_many_strips_and_frames_is_what_libpng_reads():
    frames = np.random.default_rng(0).integers(0, 2**16, (2, 500, 300, 4), np.uint16)
    write_picture(file := io.BytesIO(), Picture("png", list(map(Frame, frames))), "png", "")
    assert np.array_equal(imagecodecs.apng_decode(file.getvalue()), frames)


def test_a_damaged_png_is_refused(small, tmp_path):
    whole = imagecodecs.png_encode(small)
    taller = whole[12:23] + b"\x30" + whole[24:29]
    for content in (
        whole[:200] + bytes([whole[200] ^ 1]) + whole[201:],
        whole[:12] + taller + zlib.crc32(taller).to_bytes(4) + whole[33:],
    ):
        (tmp_path / "a.png").write_bytes(content)
        with pytest.raises(retina_tf.InputError, match="damaged"):
            read_pixels(tmp_path / "a.png")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("model", ["bicubic", "fundus"])
def test_hidden_colour_does_not_show(model, dtype, small, upscaled, tmp_path):
    image = np.dstack([small, np.full((24, 32), 255)]).astype(dtype) * (np.iinfo(dtype).max // 255)
    outputs = []
    for name, hidden in (("a.png", 0), ("b.png", np.iinfo(dtype).max)):
        image[:, 16:] = hidden, 0, hidden, 0
        imagecodecs.imwrite(tmp_path / name, image)
        outputs.append(imagecodecs.imread(upscaled(name, "--model", model)))
    assert np.array_equal(*outputs)
    assert outputs[0][:, 31, 0].mean() == pytest.approx(image[:, 15, 0].mean(), rel=0.02)


@pytest.mark.parametrize("layout", ["sub-page", "flagged", "pyramid"])
def test_a_tiffs_thumbnail_is_not_the_picture(layout, small, upscaled, tmp_path):
    pages = [(small[::4, ::4], 1), (small, 0)][:: -1 if layout == "pyramid" else 1]
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for (pixels, kind), subifds in zip(pages, [int(layout != "flagged"), 0], strict=True):
            tiff.write(pixels, subfiletype=kind, subifds=subifds)
    with tifffile.TiffFile(upscaled("a.tif", *BICUBIC)) as output:
        assert [page.shape for page in output.pages] == [(48, 64, 3)]


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_white_as_zero_keeps_its_values_and_its_meaning(dtype, upscaled, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.eye(2, dtype=dtype), photometric="miniswhite")
    path = tmp_path / upscaled("a.tif", *BICUBIC, "--scale", 1)
    assert tifffile.imread(path).tolist() == [[1, 0], [0, 1]]
    shown = read_pixels(path)
    assert shown[0, 0] < shown[0, 1]


def test_channels_that_are_not_alpha_stay_so(small, upscaled, cli, tmp_path):
    planes = np.dstack([small, small[..., :2] * (small[..., 1:] > 90)])
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", extrasamples=[0, 0])
    with tifffile.TiffFile(upscaled("a.tif", *BICUBIC, "--scale", 1)) as output:
        assert output.pages.first.extrasamples == (0, 0)
        assert np.array_equal(output.asarray(), planes)
    assert np.array_equal(read_pixels(tmp_path / "a.tif"), small)
    assert "neither colour" in cli("upscale", tmp_path / "a.tif", "-o", tmp_path / "a.png").stderr


def test_a_tiffs_primaries_stay(small, upscaled, tmp_path):
    white = (3127, 10000, 3290, 10000)
    tifffile.imwrite(tmp_path / "a.tif", small, byteorder=">", extratags=[(318, 5, 2, white)])
    with tifffile.TiffFile(upscaled("a.tif", *BICUBIC)) as output:
        assert output.pages.first.tags.valueof(318) == white


STACK = np.arange(24, dtype=np.uint16).reshape(3, 4, 2, 1, 1).repeat(5, 3).repeat(6, 4)


def test_an_imagej_hyperstack_keeps_its_axes_and_sizes(upscaled, tmp_path):
    luts = [np.tile(np.arange(256, dtype=np.uint8), (3, 1))] * 2
    stated = {"axes": "TZCYX", "unit": "um", "spacing": 3.0, "finterval": 2.5, "xorigin": 2}
    stated |= {"LUTs": luts, "Info": "Private"}
    tifffile.imwrite(
        tmp_path / "a.tif", STACK, imagej=True, resolution=(0.5, 0.25), metadata=stated
    )
    with tifffile.TiffFile(upscaled("a.tif", *BICUBIC)) as output:
        assert (output.series[0].axes, output.pages.first.resolution) == ("TZCYX", (1, 0.5))
        assert np.array_equal(output.asarray(), STACK.repeat(2, 3).repeat(2, 4))
        kept = output.imagej_metadata
    assert [kept[key] for key in ("unit", "spacing", "finterval", "xorigin")] == ["um", 3, 2.5, 4]
    assert np.array_equal(kept["LUTs"], luts) and "Info" not in kept
    assert row(tmp_path)["pixel_spacing"] == pytest.approx([0.002, 0.001])


def test_an_array_saved_by_tifffile_keeps_its_axes(upscaled, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK, metadata={"axes": "TZCYX"})
    with tifffile.TiffFile(upscaled("a.tif", *BICUBIC)) as output:
        assert output.series[0].axes == "TZCYX"
        assert np.array_equal(output.asarray(), STACK.repeat(2, 3).repeat(2, 4))


def test_an_ome_tiff_keeps_its_images_axes_and_sizes(small, upscaled, tmp_path):
    sizes = {"PhysicalSizeX": 700, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.7}
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as tiff:
        stated = {"axes": "ZTCYX", "Name": "Private", "Channel": {"Name": ["FA", "ICG µ"]}}
        tiff.write(STACK, metadata=stated | sizes)
        tiff.write(np.moveaxis(small, 2, 0), photometric="rgb", planarconfig="separate")
    with tifffile.TiffFile(upscaled("a.tif", *BICUBIC)) as output:
        assert [(s.axes, s.shape[-3:]) for s in output.series] == [
            ("ZTCYX", (2, 10, 12)),
            ("YXS", (48, 64, 3)),
        ]
        assert np.array_equal(output.asarray(), STACK.repeat(2, 3).repeat(2, 4))
        xml = output.ome_metadata
    assert 'PhysicalSizeX="350.0"' in xml and "ICG µ" in xml and "Private" not in xml
    assert row(tmp_path)["pixel_spacing"] == pytest.approx([0.00035, 0.00035])


STEP = np.tile(np.repeat(np.uint16([0, 4095]), 8), (8, 1))


def png_with_sbit(path, pixels):
    chunks = PngInfo()
    chunks.add(b"sBIT", b"\x0c")
    Image.fromarray(pixels).save(path, "PNG", pnginfo=chunks)


TWELVE_BITS = {
    "MaxSampleValue": lambda path: tifffile.imwrite(path, STEP, extratags=[(281, "H", 1, 4095)]),
    "packed": lambda path: tifffile.imwrite(path, STEP, bitspersample=12),
    "OME": lambda path: tifffile.imwrite(path, STEP, ome=True, metadata={"SignificantBits": 12}),
    "sBIT": lambda path: png_with_sbit(path, STEP),
    "PGM": lambda path: path.write_bytes(b"P5 16 8\n#\n4095\n" + STEP.byteswap().tobytes()),
    "JPEG": lambda path: path.write_bytes(imagecodecs.jpeg8_encode(STEP, 100, bitspersample=12)),
    "JPEG 2000": lambda path: path.write_bytes(imagecodecs.jpeg2k_encode(STEP, bitspersample=12)),
}


@pytest.mark.parametrize("kind", TWELVE_BITS)
def test_stated_bits_bound_the_output(kind, upscaled, tmp_path):
    TWELVE_BITS[kind](tmp_path / "a")
    assert read_picture(tmp_path / "a").frames[0].bits == 12
    assert read_pixels(tmp_path / upscaled("a", *BICUBIC)).max() == 4095


def test_samples_that_are_scaled_up_use_all_their_bits(tmp_path):
    png_with_sbit(tmp_path / "a.png", STEP << 4)
    assert read_picture(tmp_path / "a.png").frames[0].bits is None


def test_the_caller_can_state_the_bits(upscaled, cli, tmp_path):
    Image.fromarray(STEP).save(tmp_path / "a.png")
    assert read_pixels(tmp_path / upscaled("a.png", *BICUBIC, "--bits", 16)).max() > 4095
    assert read_pixels(tmp_path / upscaled("a.png", *BICUBIC, "--bits", 12)).max() == 4095
    result = cli("upscale", tmp_path / "a.png", "-o", tmp_path / "b.png", "--bits", 10)
    assert "4095 does not fit in 10 bits" in result.stderr
