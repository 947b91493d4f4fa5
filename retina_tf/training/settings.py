"""What the user asks of a run, and the model and recipe that follow from it."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.data.cameras import Camera
from retina_tf.data.estimation import estimate_camera
from retina_tf.data.steps import Range
from retina_tf.datasets import Photograph, Survey, survey
from retina_tf.models import NETWORKS, ModelSpec, fundus, parts
from retina_tf.models.files import Model, label, open_model
from retina_tf.models.probing import TOLERANCE, Probed, noise, probe
from retina_tf.training.recipe import Recipe
from retina_tf.training.recipes import get_recipe


@dataclass(frozen=True)
class Settings:
    """What `retina-tf train` takes. None leaves a choice to the recipe or the starting model."""

    photos: Path
    recipe: str | None = None
    scale: int | None = None
    masks: Path | None = None
    natural: Path | None = None
    start_from: Model | None = None
    freeze: int = 0
    steps: int | None = None
    seed: int = 0
    optimizer: str = "soap"
    learning_rate: float | None = None
    noise: Range | None = None
    jpeg: Range | None = None
    captures: Path | None = None
    bfloat16: bool = False
    pairs: Path | None = None


class Data:
    """What the settings' folders hold."""

    def __init__(self, settings: Settings) -> None:
        folders = {name: getattr(settings, name) for name in ("natural", "captures", "pairs")}
        self.surveys: dict[str, Survey] = {"photos": survey(settings.photos, settings.masks)}
        self.surveys |= {name: survey(folder) for name, folder in folders.items() if folder}
        self.eyes = self.surveys["pairs"].eyes() if settings.pairs else []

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
    spec, camera = NETWORKS[recipe.network], _camera(settings, data)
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


def _camera(settings: Settings, data: Data) -> Camera:
    """What the user states comes before what the captures show."""
    if not settings.captures:
        return Camera(settings.noise, settings.jpeg)
    seen = estimate_camera(data["captures"], data["photos"])
    measured = None if settings.noise else seen.measured
    return Camera(settings.noise, settings.jpeg or seen.jpeg, measured)


def _check(settings: Settings, recipe: Recipe, data: Data) -> None:
    for option, bounds in (("--noise", settings.noise), ("--jpeg", settings.jpeg)):
        if bounds and bounds[0] > bounds[1]:
            raise InputError(f"{option} {bounds[0]:g} {bounds[1]:g}: give the lower number first")
    if not recipe.real and (settings.jpeg or settings.captures or settings.pairs):
        raise InputError(
            f"a recipe for {recipe.network} takes neither --jpeg, --captures nor --pairs"
        )
    if len(data["photos"]) < 2:
        raise InputError(f"{settings.photos}: needs two photographs, since one is held out")
    if settings.pairs and len(data.eyes) < 2:
        raise InputError(f"{settings.pairs}: needs two subfolders, each with captures of one eye")
    for stage in recipe.stages if settings.start_from is None else ():
        if stage.natural == 1 and not settings.natural:
            raise InputError(
                f"recipe {settings.recipe}: needs everyday photographs; give --natural"
            )
        if stage.vessels == 1 and not any(photograph.mask for photograph in data["photos"]):
            raise InputError(f"{settings.photos}: the recipe needs vessel masks; give --masks")
