"""A recipe's loss for a model, and the scores that validation reports."""

import keras
import numpy as np
import tensorflow as tf

from retina_tf.core.pixels import GREEN
from retina_tf.data.pipeline import Example
from retina_tf.models import parts
from retina_tf.training import losses
from retina_tf.training.blobs import blob_loss
from retina_tf.training.recipe import Recipe, Stage


class _Core:
    def __init__(self, model: keras.Model) -> None:
        self.core, self.geometry = parts.core_of(model), parts.geometry(model)

    def _run(self, batch: Example, twins: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The output; and, given marks, what they change in it and in bicubic's."""
        plain = batch["input"]
        if "marks" not in batch:
            return self.core(plain), []
        planted = batch["planted"][:twins]
        both = self.core(tf.concat([planted, plain], 0))
        marked, unmarked, rest = tf.split(both, [twins, twins, -1])
        output = tf.concat([unmarked, rest], 0)
        return output, [marked - unmarked, self._bicubic(planted - plain[:twins])]

    def _bicubic(self, images: tf.Tensor) -> tf.Tensor:
        side, margin = (self.geometry.scale * n for n in (images.shape[1], self.geometry.halo))
        enlarged = tf.image.resize(images, (side, side), "bicubic", antialias=True)
        return enlarged[:, margin:-margin, margin:-margin]


class Objective(_Core):
    def __init__(self, model: keras.Model, recipe: Recipe, stage: Stage) -> None:
        super().__init__(model)
        self.recipe, self.contrast = recipe, stage.contrast

    def __call__(self, batch: Example) -> tf.Tensor:
        # The contrast term is steady, so a second pass over a third of the batch is enough.
        twins = (tf.shape(batch["input"])[0] + 2) // 3
        output, responses = self._run(batch, twins)
        loss = self.recipe.loss(batch["target"], output)
        if self.recipe.harm:
            by_bicubic = self._bicubic(batch["input"])
            loss += self.recipe.harm * losses.harm(batch["target"], output, by_bicubic)
        # Keeps small what `parts.level` must correct afterwards, at the cost of a bias elsewhere.
        loss += 2 * losses.mse(0.0, parts.flat_offset(self.core, self.geometry.halo))
        if self.contrast:
            ours, bicubics = responses
            loss += self.contrast(ours, bicubics, batch["marks"][:twins])
        if self.recipe.blobs:
            corners = tf.cast(batch["input"][:2, 0, 0] * 255, tf.int64)  # a seed that resumes
            seed = tf.reduce_sum(corners * (1, 2**8, 2**16), axis=1)
            loss += blob_loss(self.core, self.geometry, seed)
        return loss


class Validator(_Core):
    """Call it for the model's present scores on `batches`. Contrast is that of green."""

    def __init__(self, model: keras.Model, batches: list[Example]) -> None:
        super().__init__(model)
        self.batches = batches

    def __call__(self) -> dict[str, float]:
        scores = [self._scores(batch) for batch in self.batches]
        means = {name: np.mean([each[name] for each in scores]) for name in scores[0]}
        return {f"validation_{name}": round(float(mean), 4) for name, mean in means.items()}

    @tf.function(autograph=False)
    def _scores(self, batch: Example) -> dict[str, tf.Tensor]:
        output, responses = self._run(batch, twins=batch["input"].shape[0])
        psnr, bicubic_psnr = (
            losses.patch_psnr(batch["target"], x) for x in (output, self._bicubic(batch["input"]))
        )
        scores = {"psnr": psnr, "gain": psnr - bicubic_psnr}
        for name, response in zip(("contrast", "bicubic_contrast"), responses, strict=False):
            scores[name] = losses.kept_contrast(response, batch["marks"] * GREEN)
        return {name: tf.reduce_mean(values) for name, values in scores.items()}
