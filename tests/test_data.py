import cv2
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from scipy import ndimage

from retina_tf import InputError
from retina_tf.core.resampling import resize
from retina_tf.data import pipeline, steps
from retina_tf.data.patches import degrain, sample_patches, to_bytes
from retina_tf.data.repeats import sample_pairs
from retina_tf.data.zca import Convolve, Zca
from retina_tf.datasets import Photograph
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


def test_batches_resume_exactly_and_twins_differ_by_their_marks(crop):
    patches, pairing = crop[None, :96, :96], recipes.fundus(2).sources[0].pairing

    def stream(start):
        options = {"margin": 8, "batch_size": 64, "echoes": 1, "seed": 5, "start": start}
        return pipeline.batches(patches, pairing, **options)

    batch, again = next(iter(stream(0).skip(5))), next(iter(stream(5)))
    assert all(np.array_equal(batch[key], again[key]) for key in batch)
    response = losses.bicubic(batch["planted"] - batch["input"], scale=2, halo=4)
    assert 0.75 < np.mean(losses.kept_contrast(response, batch["marks"], scale=2)[0]) < 1


def test_a_real_pairs_target_is_the_scene_without_the_inputs_noise(retina, tmp_path):
    scene, rng = np.float32(retina[130:530, 100:500]), np.random.default_rng(0)

    def capture(name, angle, light, image=scene):
        turned = ndimage.rotate(image, angle, reshape=False, mode="reflect") * light
        Image.fromarray(to_bytes(turned + rng.normal(0, 1.5, scene.shape))).save(tmp_path / name)
        return Photograph(tmp_path / name)

    eye = [capture(f"{n}.png", 3 * n, 1 - 0.08 * n) for n in range(4)]
    stranger = capture("mirrored.png", 0, 1, scene[:, ::-1])
    lines = []
    (pairs,) = sample_pairs([[*eye, stranger]], size=48, scale=1, count=40, leave_out=lines.append)
    assert lines == [f"{stranger.path}: matches no other capture in its folder"]
    pairs = np.float32(pairs)
    differences = (pairs[..., :3] - pairs[..., 3:]).std(axis=(1, 2, 3))
    # The input's noise, and a third of that variance from the three others.
    assert len(pairs) > 15 and np.median(differences) == pytest.approx(1.5 * 1.13, rel=0.15)
    assert np.abs((pairs[..., 1] - pairs[..., 4]).mean(axis=(1, 2))).max() < 0.3
    with pytest.raises(InputError, match="do not show one eye"):
        sample_pairs([[eye[0], stranger]], size=48, scale=1, count=10)


def test_degraining_removes_grain_and_keeps_a_dot():
    y, x = np.mgrid[-24:24, -24:24]
    dot = np.exp(-(x**2 + y**2) / 8)[..., None]
    grain = np.random.default_rng(0).normal(0, 1, (48, 48, 3))
    smooth = degrain(to_bytes(100 - 15 * dot + grain))
    assert smooth[:12].std() < 0.35 and ((100 - smooth) * dot).mean() > 14 * (dot**2).mean()


def test_an_input_is_grey_exactly_when_its_target_is(crop):
    pairing = pipeline.Pairing(steps.Chain(), finish=steps.sometimes(0.5, steps.Grey()))
    made = pipeline.examples(crop[None, :16, :16], pairing, margin=0, seed=0)
    batch = next(iter(made.batch(20)))
    assert 0 < (np.ptp(batch["input"], axis=3).max(axis=(1, 2)) == 0).sum() < 20
    np.testing.assert_allclose(batch["input"], batch["target"], atol=0.51 / 255)
