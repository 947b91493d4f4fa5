"""The table of shipped models. Importing this does not import TensorFlow."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retina_tf.core.errors import InputError

WEIGHTS = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class ModelSpec:
    name: str
    summary: str
    network: str | None = None  # the module here that builds it; None if it is untrained
    size: dict[str, int] = field(default_factory=dict)  # keywords of that module's `build`
    scales: tuple[int, ...] = ()  # for which weights ship
    recipe: str = ""  # that made them

    @property
    def module(self) -> Any:
        """It has `build`, `constraints` and `take_over`."""
        return importlib.import_module(f"{__name__}.{self.network}")

    def build(self, scale: int) -> Any:
        """An untrained Keras model."""
        return self.module.build(scale, self.name, **self.size)

    def file(self, scale: int, ending: str) -> Path:
        """`ending` is keras, int8.tflite or float32.tflite."""
        return WEIGHTS / f"{self.name}-x{scale}.{ending}"


_SPECS = (
    ModelSpec(
        "fundus",
        "Fast network for retinal photographs: removes a camera's noise and keeps lesions",
        network="fundus",
        size={"fine": 16, "coarse": 32, "depth": 3},
        scales=(1, 2, 3, 4),
        recipe="fundus",
    ),
    ModelSpec(
        "fundus-large",
        "The same, wider and deeper: slower, and a little cleaner",
        network="fundus",
        size={"fine": 32, "coarse": 48, "depth": 4},
        scales=(1, 2, 3, 4),
        recipe="fundus-large",
    ),
    ModelSpec(
        "srcnn",
        "SRCNN with the retinal training procedure of Krylov et al.",
        network="srcnn",
        scales=(2, 3, 4),
        recipe="srcnn-any-noise",
    ),
    ModelSpec("wls", "Weighted least squares along edges; also for MRI and microscopy"),
    ModelSpec("bicubic", "The baseline, with Pillow's kernel"),
)
MODELS = {spec.name: spec for spec in _SPECS}
NETWORKS = {spec.name: spec for spec in _SPECS if spec.network}


def check_model_file(path: Path, suffixes: tuple[str, ...], names: Iterable[str]) -> None:
    """Refuse anything but a file with one of `suffixes`. `names` are the other choices."""
    if path.suffix in suffixes and path.is_file():
        return
    for suffix in suffixes:
        if (inside := path / f"model{suffix}").is_file():
            raise InputError(f"{path}: a folder; name the file in it, {inside}")
    if path.suffix in suffixes and not path.exists():
        raise InputError(f"{path}: no such file")
    raise InputError(f"{path}: not a {' or '.join(suffixes)} file, nor one of {', '.join(names)}")
