import cv2
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from scipy import ndimage

from retina_tf import InputError
from retina_tf.core.resampling import resize
from retina_tf.data import pipeline, steps
from retina_tf.data.patches import sample_patches
from retina_tf.data.zca import Convolve, Zca
from retina_tf.datasets import Photograph, field_of_view, find_photographs
from retina_tf.training import losses, recipes

SEED = tf.constant([1, 2])
INNER = np.s_[5:-5, 5:-5]


@pytest.mark.parametrize("factor", [2, 4])
def test_downscalers_match_pillow_and_opencv(factor, crop):
    image, size = np.float32(crop / 2), (128 // factor, 96 // factor)
    expected = {
        steps.antialiased_cubic: resize(image / 255, size[::-1]) * 255,
        steps.plain_cubic: cv2.resize(image, size, interpolation=cv2.INTER_CUBIC),
        steps.area: cv2.resize(image, size, interpolation=cv2.INTER_AREA),
    }
    for kernel, wanted in expected.items():
        output = steps.Downscale(factor, kernel)(tf.constant(image), SEED)
        np.testing.assert_allclose(output[INNER], wanted[INNER], atol=0.01)


def test_blur_is_gaussian(crop):
    output = steps.Blur((1.2, 1.2))(tf.constant(crop, "float32"), SEED)
    expected = ndimage.gaussian_filter(np.float32(crop), (1.2, 1.2, 0))
    np.testing.assert_allclose(output[INNER], expected[INNER], atol=0.02)


def test_demosaicing_keeps_a_ramp_and_sharpening_steepens_an_edge(crop):
    ramp = np.float32(np.add.outer(np.arange(20), 2 * np.arange(20))[..., None] + (90, 40, 10))
    np.testing.assert_allclose(steps.Demosaic()(ramp, SEED)[INNER], ramp[INNER], atol=1e-3)
    image = np.float32(crop)
    developed = steps.Demosaic()(image, SEED).numpy()
    assert np.array_equal(developed[::2, ::2, 0], image[::2, ::2, 0])
    assert not np.array_equal(developed[1::2, 1::2, 0], image[1::2, 1::2, 0])
    sharpened = steps.Sharpen((1, 1))(image, SEED)
    assert np.diff(sharpened, axis=0).std() > 1.2 * np.diff(image, axis=0).std()


def test_noise_has_its_strength_and_follows_its_seed():
    flat = tf.fill((64, 64, 3), 203.0)
    noise = steps.Noise((4, 4))
    assert np.std(noise(flat, SEED)) == pytest.approx(4, rel=0.02)
    assert np.std(steps.Noise((4, 4), shot=True)(flat, SEED)) == pytest.approx(4 * 2**0.5, rel=0.02)
    assert np.ptp(steps.Noise((4, 4), shared=(1, 1))(flat, SEED), axis=2).max() == 0
    assert np.array_equal(noise(flat, SEED), noise(flat, SEED))
    assert not np.array_equal(noise(flat, SEED), noise(flat, SEED + 1))


def test_zca_keeps_flat_areas_and_sharpens(retina, crop):
    kernel = Zca().kernel(retina[100:600, 100:600].reshape(5, 100, 500, 3))
    whiten = Convolve(kernel)
    np.testing.assert_allclose(whiten(tf.fill((9, 9, 3), 80.0), SEED), 80, atol=1e-3)
    sharpened = whiten(tf.constant(crop, "float32"), SEED)
    assert np.diff(sharpened, axis=0).std() > 1.05 * np.diff(np.float32(crop), axis=0).std()


def test_patches_lie_in_the_field_and_favour_vessels(tmp_path):
    image, mask = np.zeros((300, 300, 3), np.uint8), np.zeros((300, 300), np.uint8)
    cv2.circle(image, (150, 150), 110, (150, 80, 40), -1)
    mask[100:200, 148:153], image[100:200, 148:153] = 255, (90, 30, 20)
    Image.fromarray(image).save(tmp_path / "a.png")
    Image.fromarray(mask).save(tmp_path / "m.png")
    photographs = [Photograph(tmp_path / "a.png", tmp_path / "m.png")]
    anywhere, favoured = (
        sample_patches(photographs, size=16, count=200, vessel_share=share) for share in (0, 1)
    )
    assert anywhere.any(axis=(1, 2, 3)).all()
    assert (anywhere[:, 8, 8, 0] == 90).mean() < 0.1
    assert (favoured[:, 7:10, 7:10, 0] == 90).any(axis=(1, 2)).all()


def test_a_dark_spot_is_still_in_the_field(retina):
    spotted = retina.copy()
    spotted[340:370, 340:370] = 0
    field = field_of_view(spotted)
    assert field[355, 355] and not field[5, 5]
    assert field.mean() == pytest.approx(np.pi / 4, abs=0.03)


def test_batches_resume_exactly_and_twins_differ_by_their_marks(crop):
    patches, pairing = crop[None, :96, :96], recipes.fundus(2).pairing

    def stream(start):
        options = {"margin": 8, "batch_size": 64, "echoes": 1, "seed": 5, "start": start}
        return pipeline.batches(patches, pairing, **options)

    batch, again = next(iter(stream(0).skip(5))), next(iter(stream(5)))
    assert all(np.array_equal(batch[key], again[key]) for key in batch)
    response = tf.image.resize(batch["planted"] - batch["input"], (96, 96), "bicubic")[
        :, 8:-8, 8:-8
    ]
    assert 0.75 < np.mean(losses.kept_contrast(response, batch["marks"])) < 1


@pytest.mark.parametrize(
    ("photographs", "masks", "others"),
    [
        (
            ["training/images/21_training.tif", "test/images/01_test.tif"],
            ["training/1st_manual/21_manual1.gif", "test/1st_manual/01_manual1.gif"],
            ["training/mask/21_training_mask.gif", "test/2nd_manual/01_manual2.gif"],
        ),
        (["images/02_dr.JPG"], ["manual1/02_dr.tif"], ["mask/02_dr_mask.tif"]),
        (
            ["train/Original/1_A.png", "test/Original/1_A.png"],
            ["train/Ground truth/1_A.png", "test/Ground truth/1_A.png"],
            [],
        ),
        (["Image_01L.jpg"], ["Image_01L_1stHO.png"], ["Image_01L_2ndHO.png"]),
    ],
    ids=["DRIVE", "HRF", "FIVES", "CHASE_DB1"],
)
def test_sets_work_as_published(photographs, masks, others, tmp_path):
    for name in photographs + masks + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4)).save(tmp_path / name)
    pairs = zip(photographs, masks, strict=True)
    expected = {Photograph(tmp_path / photo, tmp_path / mask) for photo, mask in pairs}
    assert set(find_photographs(tmp_path)) == set(find_photographs(tmp_path, tmp_path)) == expected
    one = find_photographs((tmp_path / photographs[0]).parent, (tmp_path / masks[0]).parent)
    assert one == [Photograph(tmp_path / photographs[0], tmp_path / masks[0])]


def test_a_mask_of_another_size_is_named(tmp_path):
    Image.new("RGB", (40, 40)).save(tmp_path / "a.png")
    Image.new("L", (30, 40)).save(tmp_path / "m.png")
    with pytest.raises(InputError, match=r"m\.png: the mask is not the size"):
        Photograph(tmp_path / "a.png", tmp_path / "m.png").read()


def test_an_input_is_grey_exactly_when_its_target_is(crop):
    pairing = pipeline.Pairing(steps.Chain(), finish=steps.sometimes(0.5, steps.Grey()))
    made = pipeline.examples(crop[None, :16, :16], pairing, margin=0, seed=0)
    batch = next(iter(made.batch(20)))
    assert 0 < (np.ptp(batch["input"], axis=3).max(axis=(1, 2)) == 0).sum() < 20
    np.testing.assert_allclose(batch["input"], batch["target"], atol=0.51 / 255)
