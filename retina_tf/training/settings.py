"""What the user asks of a run, and the model and recipe that follow from it."""

from dataclasses import dataclass, replace
from pathlib import Path

import keras

from retina_tf.core.errors import InputError
from retina_tf.data.cameras import Camera
from retina_tf.data.estimation import estimate_camera
from retina_tf.data.steps import Range
from retina_tf.images.photographs import Photograph, find_photographs
from retina_tf.models import NETWORKS, parts
from retina_tf.models.files import ARCHITECTURES, load_model
from retina_tf.training.recipe import Recipe
from retina_tf.training.recipes import SHIPPED, get_recipe

GROWS_INTO = {"fundus": "fundus-large"}


@dataclass(frozen=True)
class Settings:
    """What `retina-tf train` takes. None leaves a choice to the recipe or the starting model."""

    photos: Path
    recipe: str | None = None
    scale: int | None = None
    masks: Path | None = None
    natural: Path | None = None
    start_from: str | Path | None = None
    freeze: int = 0
    steps: int | None = None
    seed: int = 0
    optimizer: str = "soap"
    learning_rate: float | None = None
    noise: Range | None = None
    jpeg: Range | None = None
    captures: Path | None = None
    bfloat16: bool = False


@dataclass(frozen=True)
class Start:
    model: keras.Model
    recipe: Recipe
    camera: Camera
    is_trained: bool  # whether the model already upscales, as the one that it came from does


def starting_point(settings: Settings, photographs: list[Photograph]) -> Start:
    source = None
    if settings.start_from:
        shipped = settings.start_from in NETWORKS
        source = load_model(settings.start_from, settings.scale if shipped else None)
    scale = settings.scale or (parts.geometry(source).scale if source else 2)
    name = settings.recipe or SHIPPED[source.name if source else "fundus"]
    network = get_recipe(name, scale).network
    if source and network not in (source.name, GROWS_INTO.get(source.name)):
        raise InputError(f"{settings.start_from}: recipe {name} is not for a {source.name}")
    if network == "srcnn" and (settings.jpeg or settings.captures):
        raise InputError(f"recipe {name}: takes neither --jpeg nor --captures")
    camera = _camera(settings, photographs)
    model, recipe = ARCHITECTURES[network].build(scale), get_recipe(name, scale, camera)
    if source:
        parts.take_over(source, model)
        recipe = recipe.for_fine_tuning()
    rate = settings.learning_rate or recipe.learning_rate
    recipe = replace(recipe, steps=settings.steps or recipe.steps, learning_rate=rate)
    _check(settings, recipe, model, photographs)
    is_trained = source is not None and parts.geometry(source).scale == scale
    return Start(model, recipe, camera, is_trained)


def _camera(settings: Settings, photographs: list[Photograph]) -> Camera:
    """What the user states comes before what the captures show."""
    for option, bounds in (("--noise", settings.noise), ("--jpeg", settings.jpeg)):
        if bounds and bounds[0] > bounds[1]:
            raise InputError(f"{option} {bounds[0]:g} {bounds[1]:g}: give the lower number first")
    if not settings.captures:
        return Camera(settings.noise, settings.jpeg)
    seen = estimate_camera(find_photographs(settings.captures), photographs)
    measured = None if settings.noise else seen.measured
    return Camera(settings.noise, settings.jpeg or seen.jpeg, measured)


def _check(
    settings: Settings, recipe: Recipe, model: keras.Model, photographs: list[Photograph]
) -> None:
    layers = len(parts.learned_layers(model))
    if settings.freeze >= layers:
        raise InputError(f"--freeze {settings.freeze}: {model.name} has only {layers} layers")
    if len(photographs) < 2:
        raise InputError(f"{settings.photos}: needs two photographs, since one is held out")
    for stage in recipe.stages:
        if stage.natural == 1 and not settings.natural:
            raise InputError(
                f"recipe {settings.recipe}: needs everyday photographs; give --natural"
            )
        if stage.vessels == 1 and not any(photograph.mask for photograph in photographs):
            raise InputError(f"{settings.photos}: the recipe needs vessel masks; give --masks")
