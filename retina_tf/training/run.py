"""Train a model from folders of photographs."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from retina_tf.data import pipeline
from retina_tf.data.patches import sample_patches
from retina_tf.data.steps import chain
from retina_tf.data.zca import Convolve
from retina_tf.errors import InputError
from retina_tf.images.photographs import Photograph, find_photographs
from retina_tf.models import NETWORKS, parts
from retina_tf.models.files import ARCHITECTURES, load_model
from retina_tf.training.fit import BURST, Constraints, fit, make_optimizer
from retina_tf.training.objective import Objective
from retina_tf.training.recipes import SHIPPED, Recipe, Stage, get_recipe
from retina_tf.training.record import Record, Row

PATCH_BYTES = 500_000_000  # of patches in memory, however many photographs there are
VALIDATION_EXAMPLES = 128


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
    noise: tuple[float, float] | None = None
    bfloat16: bool = False


def train(
    settings: Settings,
    folder: Path,
    *,
    progress: Callable[[int, int], None] = lambda step, steps: None,
    strategy: tf.distribute.Strategy | None = None,
) -> Row:
    """Train, or resume, the run in `folder`; write model.keras; return the last validation."""
    photographs = find_photographs(settings.photos, settings.masks)
    natural = find_photographs(settings.natural) if settings.natural else []
    folders = {k: v.resolve() for k, v in asdict(settings).items() if isinstance(v, Path)}
    record = Record(folder, asdict(settings) | folders)
    with (strategy or _default_strategy()).scope():
        keras.utils.set_random_seed(settings.seed)
        model, recipe = _starting_point(settings)
        _check(settings, recipe, model, photographs)
        run = _Run(settings, recipe, model, record, progress, _held_constraints(model))
        record.restore_weights(model)
        training, held_out = split_photographs(photographs)
        ends = np.rint(np.cumsum([0, *(stage.share for stage in recipe.stages)]) * recipe.steps)
        for stage, first, last in zip(recipe.stages, ends, ends[1:], strict=False):
            if record.step < last and first < last:
                run.train_stage(stage, int(first), int(last), training, held_out, natural)
    if run.constraints:  # without them the offset depends on the level
        parts.level(model)
    record.finish(model)
    return record.history[-1]


def split_photographs(photographs: list[Photograph]) -> tuple[list[Photograph], list[Photograph]]:
    """Hold out a tenth, by a hash of the name, so that every run holds out the same ones."""
    ordered = sorted(photographs, key=lambda p: zlib.crc32(p.path.name.encode(errors="replace")))
    count = max(1, round(len(ordered) / 10))
    return ordered[count:], ordered[:count]


@dataclass
class _Run:
    settings: Settings
    recipe: Recipe
    model: keras.Model
    record: Record
    progress: Callable[[int, int], None]
    constraints: Constraints

    def train_stage(
        self,
        stage: Stage,
        first: int,
        last: int,
        training: list[Photograph],
        held_out: list[Photograph],
        natural: list[Photograph],
    ) -> None:
        done = self.record.step - first
        batches, validation = self._data(stage, last - first, done, training, held_out, natural)
        layers = parts.learned_layers(self.model)
        for number, layer in enumerate(layers):
            layer.trainable = number >= max(stage.freeze, self.settings.freeze)
            if self.settings.bfloat16 and self.recipe.network == "fundus" and number > 0:
                layer.dtype_policy = "mixed_bfloat16"  # the first layer subtracts close values
        variables = self.model.trainable_variables
        rate = self.recipe.learning_rate * stage.rate
        optimizer = make_optimizer(
            self.settings.optimizer, rate, last - first, self.recipe.bias_rate
        )
        optimizer.build(variables)
        if done:
            self.record.restore_optimizer(optimizer)
        objective = Objective(self.model, self.recipe, stage)
        interval = BURST * int(np.clip(self.recipe.steps // (20 * BURST), 1, 50))
        recent = []
        for step, loss in fit(
            objective, batches, optimizer, variables, last - first, self.constraints
        ):
            recent.append(loss)
            if not np.isfinite(loss):
                raise InputError(f"{self.record.folder}: training diverged; lower --learning-rate")
            if step % interval == 0 or first + step == last:
                row = {"step": first + step, "loss": round(float(np.mean(recent)), 4)}
                self.record.checkpoint(self.model, optimizer, row | objective.validate(validation))
                recent.clear()
            self.progress(first + step, self.recipe.steps)
        for layer in layers:
            layer.trainable, layer.dtype_policy = True, "float32"

    def _data(
        self,
        stage: Stage,
        steps: int,
        done: int,
        training: list[Photograph],
        held_out: list[Photograph],
        natural: list[Photograph],
    ) -> tuple[tf.data.Dataset, list[pipeline.Example]]:
        """The stage's batches from step `done` on, and the validation batches."""
        recipe, seed, geometry = self.recipe, self.settings.seed, parts.geometry(self.model)
        margin = geometry.halo * geometry.scale
        size = recipe.tile * geometry.scale + 2 * margin
        batch_size = recipe.batch_size * tf.distribute.get_strategy().num_replicas_in_sync
        echoes = 4 * geometry.scale
        count = min(PATCH_BYTES // (3 * size**2), steps * batch_size // echoes + pipeline.POOL)
        natural_count = round(count * stage.natural) if natural else 0
        if stage.vessels == 1:
            training = [photograph for photograph in training if photograph.mask] or training

        def retinal(photographs: list[Photograph], count: int) -> np.ndarray:
            return sample_patches(
                photographs,
                size=size,
                count=count,
                sides=recipe.sides,
                vessel_share=stage.vessels,
                seed=seed,
            )

        sources = [retinal(training, count - natural_count)] if count > natural_count else []
        if natural_count:
            sources.append(sample_patches(natural, size=size, count=natural_count, seed=seed))
        patches, pairing = np.concatenate(sources), recipe.pairing
        checks = retinal(held_out[:VALIDATION_EXAMPLES], VALIDATION_EXAMPLES)
        validation = pipeline.examples(checks, pairing, margin=margin, seed=0)
        if recipe.zca:  # validation still compares with the true reference
            whiten = Convolve(recipe.zca.kernel(patches))
            pairing = replace(pairing, target=chain(whiten, pairing.target))
        batches = pipeline.batches(
            patches,
            pairing,
            margin=margin,
            batch_size=batch_size,
            echoes=echoes,
            seed=seed,
            start=done,
        )
        return batches, list(validation.take(VALIDATION_EXAMPLES).batch(16))


def _default_strategy() -> tf.distribute.Strategy:
    several = len(tf.config.list_logical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()


def _starting_point(settings: Settings) -> tuple[keras.Model, Recipe]:
    source = None
    if settings.start_from:
        shipped = settings.start_from in NETWORKS
        source = load_model(settings.start_from, settings.scale if shipped else None)
    scale = settings.scale or (parts.geometry(source).scale if source else 2)
    name = settings.recipe or SHIPPED[source.name if source else "fundus"]
    recipe = get_recipe(name, scale, settings.noise)
    model = ARCHITECTURES[recipe.network].build(scale)
    if source:
        if source.name != recipe.network:
            raise InputError(f"{settings.start_from}: recipe {name} is not for a {source.name}")
        # At another scale, the last layer of fundus has another shape and starts afresh.
        for old, new in zip(*map(parts.learned_layers, (source, model)), strict=True):
            if old.kernel.shape == new.kernel.shape:
                new.set_weights(old.get_weights())
        recipe = recipe.for_fine_tuning()
    rate = settings.learning_rate or recipe.learning_rate
    return model, replace(recipe, steps=settings.steps or recipe.steps, learning_rate=rate)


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


def _held_constraints(model: keras.Model) -> Constraints:
    """The architecture's constraints, unless the weights were trained elsewhere without them."""
    constraints = ARCHITECTURES[model.name].constraints(model)
    held = all(np.allclose(project(v), v.numpy(), atol=1e-4) for v, project in constraints)
    return constraints if held else []
