"""Train a model from folders of photographs."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.data.cameras import Camera
from retina_tf.images.photographs import find_photographs
from retina_tf.models import parts
from retina_tf.models.files import ARCHITECTURES
from retina_tf.training.feed import Feed
from retina_tf.training.fit import BURST, fit, make_optimizer
from retina_tf.training.guard import Guard
from retina_tf.training.objective import Objective, Validator
from retina_tf.training.recipe import Stage
from retina_tf.training.record import Record, Row
from retina_tf.training.settings import Settings, starting_point


@dataclass(frozen=True)
class Outcome:
    """Scores are on the held-out photographs."""

    camera: Camera
    after: Row  # of the model that was written
    before: Row | None = None  # of the fundus model that was fine-tuned
    kept_share: float = 1.0  # of the change in its weights


def train(
    settings: Settings,
    folder: Path,
    *,
    progress: Callable[[int, int], None] = lambda step, steps: None,
    strategy: tf.distribute.Strategy | None = None,
) -> Outcome:
    """Train, or resume, the run in `folder`, and write model.keras."""
    folders = {k: v.resolve() for k, v in asdict(settings).items() if isinstance(v, Path)}
    record = Record(folder, asdict(settings) | folders)
    with (strategy or _default_strategy()).scope():
        return _Run(settings, record, progress).complete()


class _Run:
    def __init__(
        self, settings: Settings, record: Record, progress: Callable[[int, int], None]
    ) -> None:
        self.settings, self.record, self.progress = settings, record, progress
        photographs = find_photographs(settings.photos, settings.masks)
        natural = find_photographs(settings.natural) if settings.natural else []
        keras.utils.set_random_seed(settings.seed)
        self.start = starting_point(settings, photographs)
        self.model, self.recipe = self.start.model, self.start.recipe
        self.constraints = _held_constraints(self.model)
        geometry = parts.geometry(self.model)
        self.feed = Feed(self.recipe, geometry, photographs, natural, settings.seed)
        self.validate = Validator(self.model, self.feed.validation)

    def complete(self) -> Outcome:
        # SRCNN's recipes aim at a sharpened target, not at these scores.
        is_guarded = self.start.is_trained and self.recipe.pairing.plant_marks
        guard = Guard(self.model, self._level_and_validate) if is_guarded else None
        self.record.restore_weights(self.model)
        stages = self.recipe.stages
        ends = np.rint(np.cumsum([0, *(stage.share for stage in stages)]) * self.recipe.steps)
        for stage, first, last in zip(stages, ends, ends[1:], strict=False):
            if self.record.step < last and first < last:
                self._train_stage(stage, int(first), int(last))
        share, after = guard.settle() if guard else (1, self._level_and_validate())
        self.record.finish(self.model)
        return Outcome(self.start.camera, after, guard.before if guard else None, share)

    def _train_stage(self, stage: Stage, first: int, last: int) -> None:
        done, steps = self.record.step - first, last - first
        layers = parts.learned_layers(self.model)
        for number, layer in enumerate(layers):
            layer.trainable = number >= max(stage.freeze, self.settings.freeze)
            if self.settings.bfloat16 and self.recipe.network != "srcnn" and number > 0:
                layer.dtype_policy = "mixed_bfloat16"  # the first layer subtracts close values
        variables = self.model.trainable_variables
        rate = self.recipe.learning_rate * stage.rate
        optimizer = make_optimizer(self.settings.optimizer, rate, steps, self.recipe.bias_rate)
        optimizer.build(variables)
        if done:
            self.record.restore_optimizer(optimizer)
        objective = Objective(self.model, self.recipe, stage)
        batches = self.feed.batches(stage, steps, done)
        interval = BURST * int(np.clip(self.recipe.steps // (20 * BURST), 1, 50))
        recent = []
        for step, loss in fit(objective, batches, optimizer, variables, steps, self.constraints):
            recent.append(loss)
            if not np.isfinite(loss):
                raise InputError(f"{self.record.folder}: training diverged; lower --learning-rate")
            if step % interval == 0 or step == steps:
                row = {"step": first + step, "loss": round(float(np.mean(recent)), 4)}
                self.record.checkpoint(self.model, optimizer, row | self.validate())
                recent.clear()
            self.progress(first + step, self.recipe.steps)
        for layer in layers:
            layer.trainable, layer.dtype_policy = True, "float32"

    def _level_and_validate(self) -> Row:
        if self.constraints:  # without them the offset depends on the level
            parts.level(self.model)
        return self.validate()


def _default_strategy() -> tf.distribute.Strategy:
    several = len(tf.config.list_logical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()


def _held_constraints(model: keras.Model) -> parts.Constraints:
    """The architecture's constraints, unless the weights were trained elsewhere without them."""
    constraints = ARCHITECTURES[model.name].constraints(model)
    held = all(np.allclose(project(v), v.numpy(), atol=1e-4) for v, project in constraints)
    return constraints if held else []
