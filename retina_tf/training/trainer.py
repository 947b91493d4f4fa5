"""Train a model from folders of photographs."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from retina_tf.core.errors import InputError
from retina_tf.core.quiet import check_keras_backend, start_tensorflow
from retina_tf.data.cameras import Camera
from retina_tf.data.grain import GrainMeter
from retina_tf.datasets.options import Place, Range, as_path
from retina_tf.models import parts
from retina_tf.models.files import Model, open_model
from retina_tf.training import provenance
from retina_tf.training.core import Core
from retina_tf.training.feed import Feed
from retina_tf.training.fit import BURST, fit, make_optimizer
from retina_tf.training.guard import Guard
from retina_tf.training.migration import unfinished_network
from retina_tf.training.objective import Objective, Validator
from retina_tf.training.precision import has_bfloat16
from retina_tf.training.recipe import Stage
from retina_tf.training.record import Record, Row
from retina_tf.training.settings import Data, Settings, open_source, starting_point


@dataclass(frozen=True)
class Validation:
    """A model's scores on the held-out photographs.

    Attributes:
        psnr: In dB. With repeats it is against another capture, whose noise it includes.
        gain: That, less bicubic's.
        contrast: The share of a faint mark that survives in green, if the recipe plants any.
        bicubic_contrast: The same with bicubic.
        grain: Grey levels that are left in the quiet areas of `captures`, if they were given.
    """

    psnr: float
    gain: float
    contrast: float | None = None
    bicubic_contrast: float | None = None
    grain: float | None = None


@dataclass(frozen=True)
class Training:
    """What `train` did.

    Attributes:
        model: The `.keras` file.
        camera: The noise and JPEG quality that were stated or estimated. It prints as a sentence.
        after: The scores of that model.
        before: Those of the model that was fine-tuned.
        kept_share: How much of the change in its weights was kept; 0 if training did not help.
        was_finished: Whether the run was already finished, so that nothing was written.
        errors: A line for each file that could not be used.
    """

    model: Path
    camera: Camera
    after: Validation
    before: Validation | None
    kept_share: float
    was_finished: bool
    errors: list[str]


def train(
    photos: Place,
    output: Place,
    *,
    recipe: str | None = None,
    scale: int | None = None,
    masks: Place | None = None,
    natural: Place | None = None,
    start_from: Model | None = None,
    freeze: int = 0,
    steps: int | None = None,
    seed: int = 0,
    optimizer: str = "soap",
    learning_rate: float | None = None,
    noise: Range | None = None,
    jpeg: Range | None = None,
    captures: Place | None = None,
    bfloat16: bool = False,
    pairs: Place | None = None,
    repeats: bool = False,
    progress: Callable[[int, int], None] = lambda step, steps: None,
    notify: Callable[[str], None] = lambda line: None,
    on_error: Callable[[str], None] = lambda line: None,
    strategy: tf.distribute.Strategy | None = None,
) -> Training:
    """Train a model, or adapt one to a camera, as `retina-tf train` does. A second call resumes.

    Args:
        photos: A folder of sharp photographs; with `repeats`, of one subfolder an eye.
        output: The run's folder.
        recipe: Its name. The default is "fundus", or that of `start_from`.
        scale: 1 to 4. The default is 2, or that of `start_from`.
        masks: A folder of vessel masks, named like the photographs.
        natural: A folder of everyday photographs to learn edges from.
        start_from: A name, a `.keras` file or a Keras model, which is left as it is: `--from`.
        freeze: How many leading layers to leave alone.
        steps: How long to train. The default is the recipe's.
        seed: Fixes the examples and the starting weights.
        optimizer: "soap", "adam" or "sgd".
        learning_rate: Its peak. The default is the recipe's.
        noise: The lowest and highest noise of the camera, in grey levels.
        jpeg: The lowest and highest JPEG quality of the camera.
        captures: A folder of the camera's own pictures, to estimate both from.
        bfloat16: Train in it, where the processor or GPU has it.
        pairs: A folder of repeat captures, one subfolder an eye, to learn from beside `photos`.
        repeats: Learn only from `photos` as repeat captures. It needs `start_from`.
        progress: Called with the step and the number of steps.
        notify: Called with how many files of each folder were taken, and other notices.
        on_error: Called with a line for each file that cannot be used. The rest go on.
        strategy: A `tf.distribute` strategy. The default uses every GPU.

    Returns:
        The model's file and its scores.

    Raises:
        InputError: If an argument cannot be used, or `output` holds another run.
    """
    given = locals()
    check_keras_backend()
    start_tensorflow()
    settings = Settings(**{field.name: given[field.name] for field in fields(Settings)})
    record = Record(as_path("output", output), provenance.described(settings))
    data, errors = Data(settings), []

    def leave_out(line: str) -> None:
        errors.append(line)
        on_error(line)

    with (strategy or _default_strategy()).scope():
        run = _Run(settings, data, record, progress, leave_out)
        for survey in data.surveys.values():
            notify(str(survey))
        for line in data.errors:
            leave_out(line)
        if bfloat16 and not run.bfloat16:
            notify("Training in float32: bfloat16 would be slower, since this machine lacks it.")
        was_finished = record.is_finished
        before, after, share = (None, run.validate(), 1.0) if was_finished else run.complete()
    scores = _validation(after), _validation(before) if before else None
    return Training(record.model_file, run.start.camera, *scores, share, was_finished, errors)


def _validation(row: Row) -> Validation:
    return Validation(**{key.removeprefix("validation_"): value for key, value in row.items()})


class _Run:
    def __init__(
        self,
        settings: Settings,
        data: Data,
        record: Record,
        progress: Callable[[int, int], None],
        leave_out: Callable[[str], None],
    ) -> None:
        self.settings, self.record, self.progress = settings, record, progress
        self.bfloat16 = settings.bfloat16 and has_bfloat16()
        keras.utils.set_random_seed(settings.seed)
        source = open_source(settings)
        start = starting_point(settings, data, source)
        record.claim(provenance.made_from(data, start.recipe, source))
        self.start = unfinished_network(record, start)
        self.model, self.recipe = self.start.probed.model, self.start.recipe
        self.layers = parts.learned_layers(self.model)
        self.core = Core(open_model(record.model_file) if record.is_finished else self.start.probed)
        sources = data["photos"], data["natural"], data.eyes
        self.feed = Feed(self.recipe, self.core, *sources, settings.seed, leave_out)
        self.grain = GrainMeter(data["captures"]) if data["captures"] else None

    @cached_property
    def validator(self) -> Validator:
        return Validator(self.core, self.feed.validation)

    def complete(self) -> tuple[Row | None, Row, float]:
        """The scores before and after, and the share of the change that is kept."""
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
        return guard.before if guard else None, after, share

    def _train_stage(self, stage: Stage, first: int, last: int) -> None:
        done, steps = self.record.step - first, last - first
        policies = [layer.dtype_policy for layer in self.layers]
        for number, layer in enumerate(self.layers):
            layer.trainable = number >= max(stage.freeze, self.settings.freeze)
            # The first layer subtracts close values, and SRCNN's all carry the brightness.
            if self.bfloat16 and self.recipe.keeps_lesions and number > 0:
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

    def validate(self) -> Row:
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
        return self.validate()


def _default_strategy() -> tf.distribute.Strategy:
    several = len(tf.config.list_logical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()
