import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings
from skimage import data

from retina_tf import pixels
from retina_tf_cli.main import main

settings.register_profile("quick", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def retina():
    """The CC0 sample at 705 × 705, reduced so that its JPEG blocks are gone."""
    return pixels.resize(data.retina(), (705, 705))


@pytest.fixture(scope="session")
def crop(retina):
    """96 × 128, with vessels."""
    return np.ascontiguousarray(retina[200:296, 120:248])


@pytest.fixture(scope="session")
def cli():
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run
