"""Train a model from folders of photographs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.data.cameras import Camera
from retina_tf.data.grain import GrainMeter
from retina_tf.models import parts
from retina_tf.models.files import open_model
from retina_tf.training import provenance
from retina_tf.training.core import Core
from retina_tf.training.feed import Feed
from retina_tf.training.fit import BURST, fit, make_optimizer
from retina_tf.training.guard import Guard
from retina_tf.training.migration import unfinished_network
from retina_tf.training.objective import Objective, Validator
from retina_tf.training.recipe import Stage
from retina_tf.training.record import Record, Row
from retina_tf.training.settings import Data, Settings, open_source, starting_point


@dataclass(frozen=True)
class Outcome:
    """Scores are on the held-out photographs."""

    camera: Camera
    after: Row  # of the model that was written
    before: Row | None = None  # of the model that was fine-tuned
    kept_share: float = 1.0  # of the change in its weights
    was_finished: bool = False  # already, so that nothing was written


def train(
    settings: Settings,
    folder: Path,
    *,
    progress: Callable[[int, int], None] = lambda step, steps: None,
    notify: Callable[[str], None] = lambda line: None,
    strategy: tf.distribute.Strategy | None = None,
) -> Outcome:
    """Train, or resume, the run in `folder`, and write model.keras.

    `notify` hears how many files of each folder were taken and left.
    """
    record = Record(folder, provenance.described(settings))
    data = Data(settings)
    with (strategy or _default_strategy()).scope():
        run = _Run(settings, data, record, progress)
        for survey in data.surveys.values():
            notify(str(survey))
        return run.report() if record.is_finished else run.complete()


class _Run:
    def __init__(
        self, settings: Settings, data: Data, record: Record, progress: Callable[[int, int], None]
    ) -> None:
        self.settings, self.data, self.record, self.progress = settings, data, record, progress
        keras.utils.set_random_seed(settings.seed)
        source = open_source(settings)
        start = starting_point(settings, data, source)
        record.claim(provenance.made_from(data, start.recipe, source))
        self.start = unfinished_network(record, start)
        self.model, self.recipe = self.start.probed.model, self.start.recipe
        self.layers = parts.learned_layers(self.model)
        self.core = Core(open_model(record.model_file) if record.is_finished else self.start.probed)
        self.feed = Feed(
            self.recipe, self.core, data["photos"], data["natural"], data.eyes, settings.seed
        )
        self.validator = Validator(self.core, self.feed.validation)
        self.grain = GrainMeter(data["captures"]) if data["captures"] else None

    def report(self) -> Outcome:
        return Outcome(self.start.camera, self._validate(), was_finished=True)

    def complete(self) -> Outcome:
        is_guarded = self.start.is_trained and self.recipe.keeps_lesions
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
        policies = [layer.dtype_policy for layer in self.layers]
        for number, layer in enumerate(self.layers):
            layer.trainable = number >= max(stage.freeze, self.settings.freeze)
            # The first layer subtracts close values, and SRCNN's all carry the brightness.
            if self.settings.bfloat16 and self.recipe.keeps_lesions and number > 0:
                layer.dtype_policy = "mixed_bfloat16"
        variables, constraints = self.model.trainable_variables, self.start.constraints
        rate = self.recipe.learning_rate * stage.rate
        optimizer = make_optimizer(self.settings.optimizer, rate, steps, self.recipe.bias_rate)
        optimizer.build(variables)
        if done:
            self.record.restore_optimizer(optimizer, done)
        quiet = self.grain.quiet if self.grain else None
        objective = Objective(self.core, self.recipe, stage, self.feed.sources, quiet)
        batches = self.feed.batches(stage, done)
        interval = BURST * int(np.clip(self.recipe.steps // (20 * BURST), 1, 50))
        recent = []
        for step, loss in fit(objective, batches, optimizer, variables, steps, constraints):
            recent.append(loss)
            if not np.isfinite(loss):
                raise InputError(f"{self.record.folder}: training diverged; lower --learning-rate")
            if step % interval == 0 or step == steps:
                row = {"step": first + step, "loss": round(float(np.mean(recent)), 4)}
                self.record.checkpoint(self.model, optimizer, row | self.validator())
                recent.clear()
            self.progress(first + step, self.recipe.steps)
        for layer, policy in zip(self.layers, policies, strict=True):
            layer.trainable, layer.dtype_policy = True, policy

    def _validate(self) -> Row:
        grain = {"grain": self.grain(self.core, self.core.scale)} if self.grain else {}
        return self.validator() | grain

    def _level_and_validate(self) -> Row:
        held = {id(variable) for variable, _ in self.start.constraints}
        biases = [
            getattr(layer, "bias", None) for layer in self.layers[self.settings.freeze :][-2:]
        ]
        biases = [bias for bias in biases if bias is not None and id(bias) not in held]
        if held and biases:  # without the constraints, the offset depends on the level
            self.core.level(biases)
        return self._validate()


def _default_strategy() -> tf.distribute.Strategy:
    several = len(tf.config.list_logical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()
