import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import retina_tf
from retina_tf.core import resampling
from retina_tf.core.resampling import Layer, compose, resize

sizes = st.tuples(st.integers(1, 90), st.integers(1, 90))


@given(before=sizes, after=sizes, channels=st.integers(1, 4))
def test_agrees_with_pillow_on_floats_and_rounds_once(before, after, channels):
    image = np.random.default_rng(0).integers(0, 256, (*before, channels), np.uint8)
    planes = [Image.fromarray(np.float32(plane)) for plane in np.moveaxis(image, 2, 0)]
    expected = np.dstack([plane.resize(after[::-1], Image.Resampling.BICUBIC) for plane in planes])
    np.testing.assert_allclose(resize(image, after), expected.clip(0, 255), atol=0.501)
    np.testing.assert_allclose(resize(image / 255, after) * 255, expected.clip(0, 255), atol=1e-3)


@pytest.mark.parametrize(
    ("model", "scale"), [("fundus-large", 2.3), ("fundus", 2), ("wls", 3.5), ("bicubic", 1.1)]
)
def test_bands_leave_no_seam(model, scale, crop, monkeypatch):
    whole = retina_tf.upscale(crop / 255, scale, model, denoise=0.2)
    monkeypatch.setattr(resampling, "BAND", 16)
    banded = retina_tf.upscale(crop / 255, scale, model, denoise=0.2)
    np.testing.assert_allclose(banded, whole, atol=1e-5)


def test_resizing_in_bands_is_seamless(crop, monkeypatch):
    whole = resize(crop / 255, (141, 77))
    monkeypatch.setattr(resampling, "BAND", 16)
    np.testing.assert_allclose(resize(crop / 255, (141, 77)), whole, atol=1e-5)


@pytest.mark.parametrize(("model", "scale"), [("fundus", 2), ("wls", 2.5), ("bicubic", 1.1)])
def test_a_wide_image_is_cut_across_without_a_seam(model, scale, crop, monkeypatch):
    whole = retina_tf.upscale(crop[:20] / 255, scale, model, denoise=0.2)
    monkeypatch.setattr(resampling, "BAND_WIDTH", 32)
    banded = retina_tf.upscale(crop[:20] / 255, scale, model, denoise=0.2)
    np.testing.assert_allclose(banded, whole, atol=1e-5)


def test_bands_start_on_multiples_and_have_their_context(monkeypatch):
    monkeypatch.setattr(resampling, "BAND", 50)
    bands = []

    def layers_of(band):
        bands.append((band[0, 0, 0], band[-1, 0, 0]))
        return [Layer(band)]

    compose(
        np.arange(160, dtype=np.uint8)[:, None, None], (160, 1), layers_of, context=20, alignment=8
    )
    assert bands == [(0, 85), (40, 149), (104, 159)]


@pytest.mark.parametrize("shape", [(8, 60_000, 3), (60_000, 8, 3)])
def test_memory_beside_the_output_does_not_grow_with_a_side(shape):
    def layers_of(band):
        return [Layer(band.repeat(3, axis=0).repeat(3, axis=1), 3)]

    image = np.zeros(shape, np.uint8)
    tracemalloc.start()
    output = compose(image, (shape[0] * 5 // 2, shape[1] * 5 // 2), layers_of)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - output.nbytes < 30e6
