import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings
from PIL import Image
from scipy import ndimage
from skimage import data

from retina_tf.core.resampling import resize
from retina_tf.upscaling import networks
from retina_tf_cli.main import main

settings.register_profile("quick", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def cache_away_from_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RETINA_TF_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(autouse=True)
def empty_cache(cache_away_from_home):
    """So that no test depends on which `.keras` files others have used."""
    shutil.rmtree(cache_away_from_home, ignore_errors=True)
    networks._given.cache_clear()


@pytest.fixture(scope="session")
def retina():
    """The CC0 sample at 705 × 705, reduced so that its JPEG blocks are gone."""
    return resize(data.retina(), (705, 705))


@pytest.fixture(scope="session")
def crop(retina):
    """96 × 128, with vessels."""
    return np.ascontiguousarray(retina[200:296, 120:248])


@pytest.fixture(scope="session")
def cli():
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def photos(tmp_path_factory, retina):
    """Four small photographs in images/, with rough vessel masks in manual1/."""
    folder = tmp_path_factory.mktemp("photos")
    for name in ("images", "manual1"):
        (folder / name).mkdir()
    for number, (top, left) in enumerate([(130, 130), (130, 330), (330, 130), (330, 330)]):
        image = retina[top : top + 200, left : left + 200]
        vessels = image[..., 1] < ndimage.median_filter(image[..., 1], 15) - 5
        Image.fromarray(image).save(folder / "images" / f"{number}.png")
        Image.fromarray(vessels).save(folder / "manual1" / f"{number}.tif")
    return folder


@pytest.fixture(scope="session")
def short_runs():
    """Fewer examples are made ahead and validated on, since a run here is only a few steps."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("retina_tf.data.pipeline.POOL", 64)
        patch.setattr("retina_tf.training.feed.VALIDATION_EXAMPLES", 16)
        yield


@pytest.fixture(scope="session")
def trained(tmp_path_factory, photos, cli, short_runs):
    """The folder of a short run from scratch."""
    folder = tmp_path_factory.mktemp("run")
    result = cli("train", photos, "-o", folder, "--steps", 100)
    assert result.exit_code == 0, result.output
    return folder
