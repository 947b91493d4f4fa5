"""A recipe's loss for a model, and the scores that validation reports."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from retina_tf.data.pipeline import Example
from retina_tf.training import losses
from retina_tf.training.core import Core
from retina_tf.training.recipe import Recipe, Stage
from retina_tf.training.unfamiliar import unfamiliar_loss

GRAIN_WEIGHT = 0.25
Kept = tuple[tf.Tensor, tf.Tensor]  # of each mark, in green and in colour


@dataclass
class Objective:
    core: Core
    recipe: Recipe
    stage: Stage
    sources: int  # that take turns in a batch
    quiet: np.ndarray | None = None  # patches of a camera's own pictures, whose grain costs

    def __call__(self, batch: Example) -> tf.Tensor:
        core, recipe, target = self.core, self.recipe, batch["target"]
        # The contrast term is steady, so a second pass over one patch of each source is enough.
        output, kept = _run(core, batch, twins=self.sources)
        loss = tf.reduce_mean(recipe.errors(target, output))
        # Keeps small what `Core.level` must correct afterwards, at the cost of a bias elsewhere.
        loss += 2 * tf.reduce_mean(losses.patch_errors(0.0, core.flat_offset()))
        for twin, terms in enumerate(self.stage.contrast[: self.sources]):
            for contrast, ours, bicubics in zip(terms, *kept, strict=True):
                loss += contrast(ours[twin], bicubics[twin])
        if self.stage.texture and self.sources > len(recipe.sources):
            real = np.s_[self.sources - 1 :: self.sources]
            by_bicubic = losses.bicubic(batch["input"][real], core.scale, core.halo)
            shared = losses.kept_texture(output[real], by_bicubic, target[real], core.scale)
            loss += self.stage.texture(shared, 1.0)
        corners = tf.cast(batch["input"][:2, 0, 0] * 255, tf.int64)  # a seed that resumes
        seed = tf.reduce_sum(corners * (1, 2**8, 2**16), axis=1)
        if self.stage.unfamiliar:
            loss += self.stage.unfamiliar * unfamiliar_loss(core, seed, self.stage.fringe)
        if self.quiet is not None:  # no noise model is as good as the camera's own
            picks = tf.random.stateless_uniform((2,), seed, 0, len(self.quiet), tf.int32)
            loss += GRAIN_WEIGHT * losses.log_grain(core(tf.gather(self.quiet, picks)), core.scale)
        return loss


class Validator:
    """Call it for the model's present scores on `batches`. Contrast is that of green."""

    def __init__(self, core: Core, batches: list[Example]) -> None:
        self.core, self.batches = core, batches

    def __call__(self) -> dict[str, float]:
        scores = [self._scores(batch) for batch in self.batches]
        means = {name: np.mean([each[name] for each in scores]) for name in scores[0]}
        return {f"validation_{name}": round(float(mean), 4) for name, mean in means.items()}

    @tf.function(autograph=False)
    def _scores(self, batch: Example) -> dict[str, tf.Tensor]:
        output, kept = _run(self.core, batch, twins=batch["input"].shape[0])
        by_bicubic = losses.bicubic(batch["input"], self.core.scale, self.core.halo)
        psnr, bicubic_psnr = (losses.patch_psnr(batch["target"], x) for x in (output, by_bicubic))
        scores = {"psnr": psnr, "gain": psnr - bicubic_psnr}
        for name, (green, _) in zip(("contrast", "bicubic_contrast"), kept, strict=False):
            scores[name] = green
        return {name: tf.reduce_mean(values) for name, values in scores.items()}


def _run(core: Core, batch: Example, twins: int) -> tuple[tf.Tensor, list[Kept]]:
    """The output; and, given marks, how much of the first patches' it keeps, and bicubic does."""
    plain = batch["input"]
    if "marks" not in batch:
        return core(plain), []
    planted, marks = batch["planted"][:twins], batch["marks"][:twins]
    marked, unmarked, rest = tf.split(core(tf.concat([planted, plain], 0)), [twins, twins, -1])
    responses = marked - unmarked, losses.bicubic(planted - plain[:twins], core.scale, core.halo)
    kept = [losses.kept_contrast(response, marks, core.scale) for response in responses]
    return tf.concat([unmarked, rest], 0), kept
