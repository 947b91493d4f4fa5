import numpy as np
import pytest
from scipy import ndimage, special
from skimage import data, metrics

from retina_tf.evaluation import edges, fidelity, lesions, vessels

Y, X = np.mgrid[:96, :96] - 47.3


def edge(sigma, degrees, contrast=100):
    across = X * np.cos(np.radians(degrees)) + Y * np.sin(np.radians(degrees))
    return np.float32(60 + contrast * special.ndtr(across / sigma))


def test_psnr_and_ssim_agree_with_scikit_image():
    reference = data.camera()[:128, 150:300]
    image = ndimage.gaussian_filter(reference, 1)
    pair = np.float32(reference), np.float32(image)
    assert fidelity.psnr(*pair) == pytest.approx(metrics.peak_signal_noise_ratio(reference, image))
    settings = {"gaussian_weights": True, "use_sample_covariance": False}
    expected = metrics.structural_similarity(reference, image, **settings)
    assert fidelity.ssim(*pair) == pytest.approx(expected, abs=1e-4)


def test_a_region_leaves_out_the_rest():
    reference = np.zeros((20, 20), np.float32)
    image, left = reference.copy(), np.tile(np.arange(20) < 10, (20, 1))
    image[left] = 2.55
    assert fidelity.psnr(reference, image, left) == pytest.approx(40)
    assert fidelity.psnr(reference, image) == pytest.approx(43.01, abs=0.01)


@pytest.mark.parametrize("degrees", [0, 17, 45, 90, 121, 200])
@pytest.mark.parametrize("sigma", [0.8, 1.2, 2, 3])
def test_the_width_of_a_gaussian_edge(sigma, degrees):
    for image in (edge(sigma, degrees), np.rint(edge(sigma, degrees, 70))):
        assert edges.blur_level(image, edges.find_basic_edges(image)) == pytest.approx(
            sigma, rel=0.1
        )


def test_basic_edges_are_strong_and_isolated():
    stripes = np.float32(100 + 50 * np.sin(X * 0.9))
    for image in (stripes, edge(1, 30, contrast=2), np.zeros((96, 96), np.float32)):
        found = edges.find_basic_edges(image)
        assert not found.on.any()
        assert np.isnan(edges.blur_level(image, found))
    found = edges.find_basic_edges(edge(1, 0))
    assert np.abs(X[found.on]).max() < 3 < np.abs(X[found.beside]).max() < 8
    drawn = edges.draw_basic_edges(np.zeros((96, 96, 3), np.uint8), found)
    assert drawn[48, [47, 52, 70]].tolist() == [[255, 255, 0], [0, 170, 0], [0, 0, 0]]


def test_blur_shows_on_an_edge_and_ringing_beside_it():
    reference = edge(0.8, 0)
    found = edges.find_basic_edges(reference)
    ringing = reference + 5 * np.sin(X) * (np.abs(X) > 3)
    for image, more, less in (
        (edge(1.1, 0), found.on, found.beside),
        (ringing, found.beside, found.on),
    ):
        assert fidelity.rms_error(reference, image, more) > 3 * fidelity.rms_error(
            reference, image, less
        )


@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_vessel_width_bias(degrees):
    across = X * np.cos(np.radians(degrees)) + Y * np.sin(np.radians(degrees))

    def vessel(width):
        return 100 - 30 * special.ndtr(width / 2 - np.abs(across))

    found = vessels.find_vessels(np.abs(across) < 4)
    for width in (7, 8, 8.6):
        assert vessels.width_bias(vessel(8), vessel(width), found) == pytest.approx(
            width - 8, abs=0.1
        )


def test_kept_contrast_and_false_dots():
    marks = lesions.scatter_marks(np.ones((160, 160), bool), np.random.default_rng(0))
    flat = np.full((160, 160, 1), 100, np.float32)
    change = (marks.plant(flat) - flat)[..., 0]
    assert lesions.kept_contrast(change, change / 2, marks.dots) == pytest.approx(0.5)
    # Blurring a Gaussian of variance v by s leaves 2v / (2v + s) of it.
    kept = lesions.kept_contrast(change, ndimage.gaussian_filter(change, 1.5), marks.dots)
    assert kept == pytest.approx(2 / 3, abs=0.01)
    assert lesions.false_dots(flat[..., 0], flat[..., 0] + 5) < 1e-4
    assert lesions.false_dots(flat[..., 0], flat[..., 0] + change) > 1
