import weakref

import cv2
import numpy as np
import pytest
from bursts import SIDE, as_bytes, burst, psnr, sensed, view

import retina_tf
from retina_tf import InputError, fuse
from retina_tf.fusion import choose
from retina_tf.fusion.capture import Capture


@pytest.fixture(scope="module")
def frames(retina):
    return burst(retina, 4)


@pytest.fixture(scope="module")
def fused(frames):
    return fuse(frames, reference="first")


def spot(x, y, sigma=2, zoom=1):
    rows, columns = (np.mgrid[: zoom * SIDE, : zoom * SIDE] + 0.5) / zoom - 0.5
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))[..., None]


def depth(plain, marked, shape):
    return np.sum((np.float32(plain) - marked)[..., 1:2] * shape) / np.sum(shape**2)


def test_noisy_turned_and_bent_captures_beat_any_single_one(frames, fused, retina):
    truth, plain = view(retina), fuse(frames, model="bicubic", reference="first").image
    assert psnr(fused.image, truth) > psnr(retina_tf.upscale(frames[0]), truth)
    assert psnr(plain, truth) > psnr(retina_tf.upscale(frames[0], 2, "bicubic"), truth) + 2.5
    assert [use.share for use in fused.frames] == pytest.approx([0.25] * 4, abs=0.08)
    assert sum(use.share for use in fused.frames) == pytest.approx(1)


def test_aliased_frames_resolve_more_the_more_there_are(retina):
    frames, truth = burst(retina, 32, noise=0, angle=0, bend=0), view(retina)
    singles = [psnr(retina_tf.upscale(frames[0], 2, m), truth) for m in ("fundus", "bicubic")]
    scores = [psnr(fuse(frames[:n], reference="first").image, truth) for n in (2, 4, 8, 32)]
    assert scores == sorted(scores)
    assert scores[2] > max(singles) + 3


def test_the_light_and_colour_are_the_references(frames, fused):
    light = np.linspace(0.7, 1, SIDE)[:, None] * [0.9, 1.1, 1.2]
    result = fuse([frames[0], *(as_bytes(f * light + 8) for f in frames[1:])], reference="first")
    assert not any(use.reason for use in result.frames)
    assert np.abs(cv2.blur(np.float32(result.image) - fused.image, (31, 31))).max() < 1.5


def test_where_only_the_reference_covers_the_result_is_upscales(frames, retina):
    aside = sensed(view(retina, (170, 0), 20), 3, seed=9)
    result = fuse([frames[0], aside], reference="first")
    change = np.float32(result.image) - retina_tf.upscale(frames[0])
    assert 0.1 < result.frames[1].share < 0.3
    assert not change[:, :100].any()
    assert np.abs(cv2.blur(change, (15, 15))).max() < 2  # no seam


@pytest.mark.parametrize(
    ("count", "dusty", "kept"), [(4, [1], 0), (3, [0], 0), (2, [1], 0), (2, [0], 1), (4, [0, 1], 1)]
)
def test_the_majority_decides_and_else_the_reference(count, dusty, kept, retina):
    frames = [sensed(view(retina), 2, seed) for seed in range(count)]
    marked = [as_bytes(f - 30 * spot(120, 60) * (n in dusty)) for n, f in enumerate(frames)]
    images = [fuse(each, model="bicubic", reference="first").image for each in (frames, marked)]
    assert depth(*images, 30 * spot(120, 60, zoom=2)) == pytest.approx(kept, abs=0.05)


def test_a_glint_and_a_lash_lose_the_reference_its_place_and_drop_out(frames, fused):
    spoilt = frames[0].copy()
    cv2.circle(spoilt, (120, 60), 6, (255, 255, 255), -1)
    cv2.line(spoilt, (60, 110), (130, 150), (50, 20, 10), 3)
    assert fuse([spoilt, *frames[1:]]).reference != 0
    image = fuse([spoilt, *frames[1:]], reference="first").image
    assert np.abs(cv2.blur(np.float32(image) - fused.image, (7, 7))).max() < 8


def test_a_faint_lesion_in_every_capture_keeps_its_depth(retina, fused):
    scene, lesion = np.float32(retina), 8 * spot(120, 60, 1.5, zoom=2)
    scene[340 - SIDE : 340 + SIDE, 290 - SIDE : 290 + SIDE] -= lesion
    assert 0.9 < depth(fused.image, fuse(burst(scene, 4), reference="first").image, lesion) < 1.1


def test_bad_frames_are_left_out_and_change_nothing(frames, retina):
    bad = [
        ("does not match", np.ascontiguousarray(retina[350:526, 380:556])),
        ("does not match", frames[1][:, ::-1]),
        ("blurred", cv2.GaussianBlur(frames[2], (0, 0), 1.5)),
        ("too dark", frames[3] // 4),
        ("too dark", np.zeros_like(frames[0])),
        ("does not match", np.full_like(frames[0], 255)),
        ("does not match", frames[0][:3, :5]),
        ("grey", frames[1][..., 1] // 2 + 60),
    ]
    plain, result = fuse(frames), fuse([*(frame for _, frame in bad), *frames, frames[0]])
    for words, use in zip([*(words for words, _ in bad)], result.frames, strict=False):
        assert words in use.reason
        assert use.share == 0
    assert "copy" in result.frames[-1].reason
    assert np.array_equal(result.image, plain.image)


def test_a_dark_deep_frame_is_not_taken_for_one_of_fewer_bits(frames):
    deep = [np.uint16(frame) * gain for frame, gain in zip(frames, (60, 250, 250), strict=False)]
    assert "too dark" in fuse(deep, 1, "bicubic").frames[0].reason


def test_a_noisy_frame_weighs_less(frames, retina):
    noisy = sensed(view(retina, (3, 1)), 9, seed=9)
    shares = [use.share for use in fuse([*frames[:2], noisy], 1, "bicubic").frames]
    assert shares[2] < min(shares[:2]) / 3


def test_a_sharp_stranger_does_not_become_the_reference(frames, retina):
    stranger = frames[0][::-1]
    result = fuse([stranger, *(cv2.GaussianBlur(frame, (0, 0), 1) for frame in frames[:2])])
    assert [bool(use.reason) for use in result.frames] == [True, False, False]


def test_a_shared_rim_dust_and_lettering_do_not_make_two_eyes_one(retina):
    eyes = [retina[::2, ::2].copy(), retina[::-2, ::2].copy()]
    for eye in eyes:
        cv2.putText(eye, "CLINIC 0123 OD", (40, 190), cv2.FONT_HERSHEY_SIMPLEX, 1, (255,) * 3, 2)
        for centre in np.random.default_rng(0).integers(60, 290, (20, 2)):
            cv2.circle(eye, centre.tolist(), 2, (60, 30, 10), -1)
    result = fuse(eyes, reference="first")
    assert np.array_equal(result.image, retina_tf.upscale(eyes[0]))


@pytest.mark.parametrize(
    ("convert", "white", "scale"),
    [
        (lambda frame: frame[..., 1], 255, 1),
        (lambda frame: np.uint16(frame) * 16, 4080, 2.5),
        (lambda frame: frame / 255, 1, 3),
        (lambda frame: np.dstack([frame, np.full_like(frame[..., 0], 255)]), 255, 2),
    ],
    ids=["grey", "12 bits", "float", "alpha"],
)
def test_any_samples_and_scale(convert, white, scale, frames, retina):
    result = fuse(map(convert, frames), scale, "bicubic", reference="first")
    single, truth = (
        retina_tf.upscale(convert(frame), scale, "bicubic")
        for frame in (frames[0], sensed(view(retina)))
    )
    assert (result.image.shape, result.image.dtype) == (single.shape, single.dtype)
    errors = [np.std(np.float32(image) - truth) / white for image in (result.image, single)]
    assert errors[0] < 0.7 * errors[1]


def test_a_long_series_holds_few_frames_and_keeps_the_best(frames):
    alive, most_alive = weakref.WeakSet(), 0

    def captures():
        nonlocal most_alive
        for number in range(300):
            frame = np.roll(frames[0][:64, :64], number, 0) + np.uint8(number // 64)
            capture = Capture(frame if number == 123 else cv2.GaussianBlur(frame, (0, 0), 2))
            alive.add(capture)
            most_alive = max(most_alive, len(alive))
            yield capture

    kept, reasons = choose.shortlist(captures(), 4, keep_first=True)
    assert most_alive <= 4 + choose.STRETCHES + 2
    assert choose.by_quality(kept)[0] == 123
    assert 0 in kept
    assert reasons.count(None) == len(kept)


@pytest.mark.parametrize(
    "wrong",
    [
        *({"frames": v} for v in ([], None, "eye.mp4", ["a.png"], np.zeros((9, 9, 3), np.uint8))),
        *({"reference": value} for value in (0, "last")),
        *({key: "2"} for key in ("scale", "bits", "most_frames", "denoise")),
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_wrong_argument_is_named(wrong, frames):
    with pytest.raises(InputError, match=f"^{next(iter(wrong))}"):
        fuse(**{"frames": frames} | wrong)
