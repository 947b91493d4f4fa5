"""What the user asks of a run, and the model and recipe that follow from it."""

import copy
import numbers
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.data.cameras import Camera
from retina_tf.data.estimation import known_camera
from retina_tf.data.patches import SMALLEST
from retina_tf.datasets import Photograph, Survey, survey
from retina_tf.datasets.options import Range, as_range, check_choice, existing
from retina_tf.models import NETWORKS, ModelSpec, fundus, parts
from retina_tf.models.files import Model, label, open_model
from retina_tf.models.probing import TOLERANCE, Probed, noise, probe
from retina_tf.training import OPTIMIZERS
from retina_tf.training.recipe import Recipe
from retina_tf.training.recipes import for_repeats, get_recipe
from retina_tf.upscaling.checks import check_number

_WHOLE_NUMBERS = {
    "scale": (1, 4),
    "freeze": (0, 10**4),
    "steps": (1, 10**9),
    "seed": (0, 2**31 - 1),
}


@dataclass
class Settings:
    """The arguments of `train` that run.json keeps."""

    photos: Path
    recipe: str | None
    scale: int | None
    masks: Path | None
    natural: Path | None
    start_from: Model | None
    freeze: int
    steps: int | None
    seed: int
    optimizer: str
    learning_rate: float | None
    noise: Range | None
    jpeg: Range | None
    captures: Path | None
    bfloat16: bool
    pairs: Path | None
    repeats: bool

    def __post_init__(self) -> None:
        self.photos = existing("photos", self.photos)
        for name in ("masks", "natural", "captures", "pairs"):
            if (folder := getattr(self, name)) is not None:
                setattr(self, name, existing(name, folder))
        for name, bounds in _WHOLE_NUMBERS.items():
            if (number := getattr(self, name)) is not None:
                check_number(name, number, *bounds, numbers.Integral)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 0, 1000)
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        self.noise = as_range("noise", self.noise, 0, 255)
        self.jpeg = as_range("jpeg", self.jpeg, 1, 100)


class Data:
    """What the settings' folders hold."""

    def __init__(self, settings: Settings) -> None:
        folders = {name: getattr(settings, name) for name in ("natural", "captures", "pairs")}
        self.surveys: dict[str, Survey] = {
            "photos": survey(settings.photos, settings.masks, SMALLEST)
        }
        self.surveys |= {
            n: survey(folder, None, SMALLEST) for n, folder in folders.items() if folder
        }
        repeats = self.surveys.get("photos" if settings.repeats else "pairs")
        self.eyes = repeats.eyes() if repeats else []
        self.errors = [line for found in self.surveys.values() for line in found.errors]
        self.errors += repeats.single_captures() if repeats else []

    def __getitem__(self, setting: str) -> list[Photograph]:
        return self.surveys[setting].photographs if setting in self.surveys else []


@dataclass(frozen=True)
class Start:
    probed: Probed
    recipe: Recipe
    camera: Camera
    constraints: parts.Constraints
    is_trained: bool  # whether the model already upscales, as the one that it came from does


def starting_point(settings: Settings, data: Data, source: Probed | None) -> Start:
    """`source` is trained as it is. Only one of our own networks can change its size or scale."""
    own = next((s for s in NETWORKS.values() if source and _is_built_by(s, source)), None)
    scale = settings.scale or (source.contract.scale if source else 2)
    name = settings.recipe or (own.recipe if own else "fundus")
    recipe = get_recipe(name, scale)
    _check(settings, recipe, data)
    spec = NETWORKS[recipe.network]
    camera = known_camera(settings.noise, settings.jpeg, data["captures"], data["photos"])
    recipe = get_recipe(name, scale, camera)
    if source and scale == source.contract.scale and own in (None, spec):
        probed = source
    else:
        _check_change(settings, source, own, spec, scale)
        # A new model's last layer is zero, which would hide its reach from a probe.
        probed = Probed(spec.build(scale), probe(_shaken(spec.build(scale)), spec.name).contract)
        if source:
            spec.module.take_over(source.model, probed.model)
    if settings.freeze >= (layers := len(parts.learned_layers(probed.model))):
        raise InputError(f"--freeze {settings.freeze}: the model has only {layers} layers to train")
    recipe = recipe.for_fine_tuning() if source else recipe
    recipe = for_repeats(recipe, scale) if settings.repeats else recipe
    rate = settings.learning_rate or recipe.learning_rate
    recipe = replace(recipe, steps=settings.steps or recipe.steps, learning_rate=rate)
    constraints = (fundus if source and not own else spec.module).constraints(probed.model)
    # Weights that were trained elsewhere without the constraints stay free of them.
    are_held = all(np.allclose(project(v), v.numpy(), atol=1e-4) for v, project in constraints)
    is_trained = source is not None and source.contract.scale == scale
    return Start(probed, recipe, camera, constraints if are_held else [], is_trained)


def open_source(settings: Settings) -> Probed | None:
    """What `start_from` names; a copy, if it is an object."""
    given = settings.start_from
    if isinstance(given, keras.Model):
        with parts.own_classes(given):
            return open_model(copy.deepcopy(given))
    is_shipped = isinstance(given, str) and given in NETWORKS
    return None if given is None else open_model(given, settings.scale if is_shipped else None)


def _check_change(
    settings: Settings, source: Probed | None, own: ModelSpec | None, spec: ModelSpec, scale: int
) -> None:
    """Whether a new model of `spec` can be built, and can take over from `source`."""
    if source and not own:
        raise InputError(
            f"{label(settings.start_from)}: a ×{source.contract.scale} model, not ×{scale}; "
            "only an unchanged network of this release can change its scale"
        )
    if own and (own.network != spec.network or any(spec.size[k] < n for k, n in own.size.items())):
        raise InputError(
            f"{label(settings.start_from)}: recipe {settings.recipe} is not for a {own.name}"
        )
    if scale not in spec.scales:
        raise InputError(f"{spec.name}: built for scales {spec.scales}, not {scale}")


def _is_built_by(spec: ModelSpec, source: Probed) -> bool:
    """Whether a new model of that kind gives the same pixels, once it has the same weights."""
    if source.contract.scale not in spec.scales:
        return False
    twin, images = spec.build(source.contract.scale), noise(16, 16)
    shapes = [[w.shape for w in model.trainable_weights] for model in (twin, source.model)]
    if shapes[0] != shapes[1]:
        return False
    spec.module.take_over(source.model, twin)
    return np.allclose(twin(images), source.model(images), atol=TOLERANCE)


def _shaken(model: keras.Model) -> keras.Model:
    for weights in model.trainable_weights:
        weights.assign_add(np.random.default_rng(0).normal(0, 0.02, weights.shape))
    return model


def _check(settings: Settings, recipe: Recipe, data: Data) -> None:
    if not recipe.real and (
        settings.jpeg or settings.captures or settings.pairs or settings.repeats
    ):
        raise InputError(
            f"a recipe for {recipe.network} takes neither --jpeg, --captures, --pairs nor --repeats"
        )
    if settings.repeats and settings.start_from is None:
        raise InputError("--repeats adapts a trained model; add --from fundus")
    for option in ("masks", "natural", "noise", "jpeg", "captures", "pairs"):
        if settings.repeats and getattr(settings, option):
            raise InputError(f"--repeats learns from the captures alone, so it takes no --{option}")
    if len(data["photos"]) < 2:
        raise InputError(f"{settings.photos}: needs two photographs, since one is held out")
    if (settings.pairs or settings.repeats) and len(data.eyes) < 2:
        folder = settings.pairs or settings.photos
        raise InputError(f"{folder}: needs two subfolders, each with captures of one eye")
    for stage in recipe.stages if settings.start_from is None else ():
        if stage.natural == 1 and not settings.natural:
            raise InputError(
                f"recipe {settings.recipe}: needs everyday photographs; give --natural"
            )
        if stage.vessels == 1 and not any(photograph.mask for photograph in data["photos"]):
            raise InputError(f"{settings.photos}: the recipe needs vessel masks; give --masks")
