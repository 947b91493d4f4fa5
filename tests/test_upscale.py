import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import retina_tf
from retina_tf import InputError, models
from retina_tf.core import pixels, resampling
from retina_tf.evaluation import conditions, lesions
from retina_tf.evaluation.fidelity import psnr

SHIPPED = [(spec.name, scale) for spec in models.NETWORKS.values() for scale in spec.scales]

# Where the shipped weights miss the bound, as docs/models.md says: condition, scale and depth.
MARKS_SHORT = {
    "fundus": {
        *(("jpeg", 2, depth) for depth in (1, 0.5, -1)),
        *(("clean", 2, 0.5), ("clean", 2, -1), ("noisy", 2, -1)),
    },
    "fundus-large": {("jpeg", 2, 0.5), ("jpeg", 2, -1), ("noisy", 2, -1)},
}
GAIN_SHORT = {("fundus", 3), ("fundus-large", 3)}  # by under 0.1 dB


def degraded(image, condition, scale):
    low = condition(np.float32(image), scale, np.random.default_rng(0))
    return pixels.from_float(low / 255, np.uint8)


@given(
    size=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    channels=st.sampled_from([(), (1,), (2,), (3,), (4,)]),
    dtype=st.sampled_from([np.uint8, np.uint16, np.float16, np.float32, np.float64]),
    scale=st.sampled_from([1, 1.5, 2, 2.3, 3, 4, 5.5]),
    model=st.sampled_from(list(models.MODELS)),
    denoise=st.sampled_from([1, 0.3]),
)
def test_shape_and_type_are_kept(size, channels, dtype, scale, model, denoise):
    image = pixels.from_float(np.random.default_rng(0).random(size + channels), dtype)
    output = retina_tf.upscale(image, scale, model, denoise=denoise)
    assert output.shape == (*(int(side * scale + 0.5) for side in size), *channels)
    assert output.dtype == dtype
    assert not np.shares_memory(output, image)


@pytest.mark.parametrize(("model", "scale"), SHIPPED)
def test_a_flat_field_keeps_its_level_to_the_border(model, scale):
    for level in range(256):
        for colour in ((level,) * 3, (level, 255 - level, level // 2)):
            flat = np.full((2, 3, 3), colour, np.uint8)
            assert (retina_tf.upscale(flat, scale, model) == colour).all()
    for level in (0, 1, 700, 16383, 30001, 65535):
        assert (retina_tf.upscale(np.full((3, 2), level, np.uint16), scale, model) == level).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(
    ("model", "scale"), [*SHIPPED, ("fundus", 2.5), ("bicubic", 3), ("wls", 2), ("wls", 1.5)]
)
def test_a_blob_keeps_its_place(model, scale, dtype):
    y, x = np.mgrid[:40, :40]
    blob = 0.6 - 0.3 * np.exp(-((y - 19.3) ** 2 + (x - 21.6) ** 2) / 12)
    image = pixels.from_float(blob[..., None] * (1.3, 0.9, 0.6), dtype)

    def centroid(picture):
        mass = np.float64(picture[0, 0, 1]) - picture[..., 1]
        return (np.indices(mass.shape) * mass).sum(axis=(1, 2)) / mass.sum() + 0.5

    output = retina_tf.upscale(image, scale, model)
    np.testing.assert_allclose(centroid(output), centroid(image) * scale, atol=0.05)


@pytest.mark.parametrize("model", ["fundus", "fundus-large"])
@pytest.mark.parametrize("scale", [1, 2, 3, 4])
@pytest.mark.parametrize(("level", "peak", "sigma"), [(25, 150, 3), (230, -150, 3), (20, 50, 2)])
def test_a_bold_grey_spot_is_not_distorted(model, scale, level, peak, sigma):
    def spot(scale):
        places = (np.arange(40 * scale) + 0.5) / scale - 20.3
        image = level + peak * np.exp(-(places**2 + places[:, None] ** 2) / (2 * sigma**2))
        return pixels.to_rgb(np.rint(image).astype(np.uint8))

    assert np.abs(retina_tf.upscale(spot(1), scale, model) - spot(scale).astype(int)).max() <= 5


@pytest.mark.parametrize(("model", "scale"), SHIPPED)
def test_gain_on_noise_and_int8_is_close_to_float(model, scale, retina):
    reference = retina[200:440, 120:360]
    low = degraded(reference, conditions.noisy, scale)
    int8, bicubic = (retina_tf.upscale(low, scale, name) for name in (model, "bicubic"))
    float32 = pixels.from_float(retina_tf.upscale(pixels.to_float(low), scale, model), np.uint8)
    scores = [psnr(np.float32(reference), x) for x in (int8, float32, bicubic)]
    least_gains, most_loss = ((0, -0.2, -0.2), 0.3) if model == "srcnn" else ((1.5, 1, 0.5), 0.1)
    assert scores[1] - scores[0] < most_loss
    missing = scores[2] + least_gains[max(scale - 2, 0)] - scores[0]
    if 0 <= missing < 0.1 and (model, scale) in GAIN_SHORT:
        pytest.xfail(f"the shipped weights gain {missing:.2f} dB too little")
    assert missing < 0


@pytest.mark.parametrize("name", ["clean", "noisy", "lowlight", "jpeg"])
@pytest.mark.parametrize("model", ["fundus", "fundus-large"])
@pytest.mark.parametrize(("scale", "depth"), [(2, 1), (2, 0.5), (2, -1), (1, 1), (3, 1), (4, 1)])
def test_faint_marks_survive(name, model, scale, depth, retina):
    reference, condition = np.float32(retina[160:568, 160:568]), conditions.CONDITIONS[name]
    marks = lesions.scatter_marks(np.ones((408, 408), bool), np.random.default_rng(0))
    planted = reference + depth * (marks.plant(reference) - reference)

    def kept(model):
        plain, marked = (
            np.float32(retina_tf.upscale(degraded(x, condition, scale), scale, model))[..., 1]
            for x in (reference, planted)
        )
        change = (planted - reference)[..., 1]
        return [lesions.kept_contrast(change, marked - plain, m) for m in (marks.dots, marks.lines)]

    lost = np.subtract(kept("bicubic"), kept(model)).max()
    assert lost < 0.11
    if lost >= 0.05 and (name, scale, depth) in MARKS_SHORT[model]:
        pytest.xfail(f"the shipped weights keep {lost:.3f} less than bicubic")
    assert lost < 0.05


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_dim_data_is_upscaled_like_full_range(bits, crop):
    dim = np.rint(crop / crop.max() * (2**bits - 1)).astype(np.uint16)
    gain = 2 ** (16 - bits)
    output, full = retina_tf.upscale(dim), retina_tf.upscale(dim * gain)
    assert np.abs(output - np.minimum(full / gain, 2**bits - 1)).max() <= 0.5 + 1 / gain
    assert abs(output.mean() / dim.mean() - 1) < 0.001


@pytest.mark.parametrize("model", ["fundus", "wls", "bicubic"])
@pytest.mark.parametrize("bits", [None, 12])
def test_twelve_bits_stay_twelve_and_a_white_label_changes_only_its_corner(model, bits, crop):
    image = crop.astype(np.uint16) * 16
    image[50:70, 60:90] = 4095
    plain = retina_tf.upscale(image, model=model, bits=bits)
    image[:14, :30] = 65535
    labelled = retina_tf.upscale(image, model=model, bits=bits)
    assert plain.max() == 4095 and (labelled[:8, :40] == 65535).all()
    assert np.array_equal(labelled[56:], plain[56:])


def test_stated_bits_come_before_the_measure(crop):
    dark = crop.astype(np.uint16) * 4  # looks like 10 bits
    stated, full = retina_tf.upscale(dark, bits=12), retina_tf.upscale(dark * 16, bits=16)
    assert (
        np.abs(stated - full / 16).max() <= 0.6 < np.abs(retina_tf.upscale(dark) - full / 16).max()
    )


@pytest.mark.parametrize("scale", [1.5, 2])
def test_bands_leave_no_seams(scale, retina, monkeypatch):
    image = degraded(retina[100:300, 100:250], conditions.noisy, 1)
    whole = retina_tf.upscale(image, scale, denoise=0.5)
    monkeypatch.setattr(resampling, "BAND", 37)
    monkeypatch.setattr(resampling, "BAND_WIDTH", 45)
    assert np.abs(retina_tf.upscale(image, scale, denoise=0.5) - whole.astype(int)).max() <= 1


@pytest.mark.parametrize("model", ["fundus", "fundus-large"])
def test_a_cameras_grain_goes(model, retina):
    rng, scene = np.random.default_rng(0), resampling.resize(retina[250:370, 420:540], (300, 300))
    grain = ndimage.gaussian_filter(rng.normal(0, 3.5, (300, 300, 1)), (0.6, 0.6, 0))
    grain = grain + ndimage.gaussian_filter(rng.normal(0, 6, scene.shape), (1.5, 1.5, 0))
    photo = pixels.from_float((scene + grain) / 255, np.uint8)
    greens = (np.float32(retina_tf.upscale(photo, 2, m)[..., 1]) for m in (model, "bicubic"))
    ours, bicubics = ((x - ndimage.gaussian_filter(x, 2)).std() for x in greens)
    assert ours < 0.7 * bicubics


@pytest.mark.parametrize("model", ["fundus", "fundus-large"])
def test_noise_far_beyond_training_gives_no_blocks(model):
    noise = np.random.default_rng(0).normal(128, 40, (80, 80, 3)).clip(0, 255).astype(np.uint8)
    ours, bicubic = (np.float32(retina_tf.upscale(noise, 2, name)) for name in (model, "bicubic"))

    def blockiness(image):  # steps between input pixels, over those within one
        steps = np.abs(np.diff(image, axis=1))
        return steps[:, 1::2].mean() / steps[:, ::2].mean()

    assert blockiness(ours) < 1.5 * blockiness(bicubic)
    assert (ours - bicubic).std() < 0.3 * bicubic.std()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("shape", "options"), [((2400, 2400), {}), ((30000, 40), {"scale": 2.5})])
def test_memory_stays_under_twice_the_arrays_and_300_mb(shape, options):
    program = f"""
import numpy, retina_tf
image = numpy.random.default_rng(0).integers(90, 99, (*{shape}, 3), "uint8")
output = retina_tf.upscale(image, **{options})
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(1024 * int(peak) - 2 * (image.nbytes + output.nbytes))
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 300e6


def test_sixteen_bits_lose_no_precision():
    ramp = np.tile(30000 + 3 * np.arange(64, dtype=np.uint16), (20, 1))
    row = retina_tf.upscale(ramp)[20, 20:-20].astype(int)
    np.testing.assert_allclose(row, 30000 + 1.5 * (np.arange(20, 108) - 0.5), atol=3)


def test_denoise_runs_from_bicubics_grain_to_the_default():
    grain = np.uint8(np.random.default_rng(0).normal(100.5, 4, (60, 60, 3)))
    none, half, full = (retina_tf.upscale(grain, denoise=d).std() for d in (0, 0.5, 1))
    assert none == pytest.approx(retina_tf.upscale(grain, model="bicubic").std(), rel=0.08)
    assert full < half < none and full < 0.6 * none
    assert (retina_tf.upscale(np.full((9, 9), 30001, np.uint16), denoise=0) == 30001).all()


def test_without_denoising_clean_input_still_beats_bicubic(retina):
    reference = np.float32(retina[200:440, 120:360])
    low = degraded(reference, conditions.clean, 2)
    ours, bicubic = (retina_tf.upscale(low, 2, model, denoise=0) for model in ("fundus", "bicubic"))
    assert psnr(reference, ours) > psnr(reference, bicubic) + 0.3


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (np.full((4, 4), 200.0), {}, "0-1"),
        (np.full((4, 4), np.nan), {}, "0-1"),
        (np.zeros((4, 4), int), {}, "int64"),
        ("eye.jpg", {}, "upscale_files"),
        (Image.new("P", (4, 4)), {}, "mode P"),
        (np.zeros((3, 8, 8), np.uint8), {}, "shape"),
        (np.zeros((0, 8), np.uint8), {}, "shape"),
        (np.zeros((4, 4), np.uint8), {"scale": 0.5}, "from 1 to 16"),
        (np.zeros((4, 4), np.uint8), {"denoise": 2}, "from 0 to 1"),
        (np.zeros((4, 4), np.uint8), {"model": "fundsu"}, "fundus"),
    ],
)
def test_bad_arguments_are_named(image, options, words):
    with pytest.raises(InputError, match=words):
        retina_tf.upscale(image, **options)


def test_shipped_models_never_import_tensorflow():
    program = """
import sys, numpy, retina_tf, retina_tf.batch, retina_tf.evaluation.evaluator
for model in "fundus", "srcnn", "wls":
    for dtype in "uint8", "uint16":
        retina_tf.upscale(numpy.zeros((8, 8), dtype), model=model)
print({"tensorflow", "keras"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("scale", [1, 2, 3, 4])
@pytest.mark.parametrize("model", ["fundus", "fundus-large"])
def test_noisy_grey_keeps_its_level_and_loses_noise(model, scale, retina):
    reference = np.float32(retina[200:440, 120:360, 1:2])
    low = degraded(reference, conditions.noisy, scale)
    ours, bicubic = (retina_tf.upscale(low, scale, name) for name in (model, "bicubic"))
    assert abs(ours.mean() - bicubic.mean()) < 0.25
    assert psnr(reference, ours) > psnr(reference, bicubic)
