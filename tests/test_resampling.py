import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import retina_tf
from retina_tf.core import resampling
from retina_tf.core.resampling import resize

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
