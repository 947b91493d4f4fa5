"""The usual study: degrade a photograph, upscale it again, and compare it with itself."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from retina_tf.core import pixels
from retina_tf.datasets import Photograph, field_of_view
from retina_tf.evaluation import lesions
from retina_tf.evaluation.cases import Finding, furthest_behind
from retina_tf.evaluation.conditions import Condition, seeded
from retina_tf.evaluation.contenders import Contenders, Given, as_samples
from retina_tf.evaluation.fidelity import green, levels
from retina_tf.evaluation.results import Protocol
from retina_tf.evaluation.scoring import Reference, against_bicubic
from retina_tf.fusion.fields import shrunk

RIM = 6  # pixels left out of the field of view: its edge is the camera's, not the eye's
PIXELS_AT_ONCE = 10_000_000  # two conditions are scored side by side, if they fit in this


class Trial:
    def __init__(self, photograph: Photograph, name: str, protocol: Protocol) -> None:
        self.name, self.protocol = name, protocol
        image, mask = photograph.read()
        height, width = (side - side % protocol.scale for side in image.shape[:2])
        image, mask = image[:height, :width], None if mask is None else mask[:height, :width]
        samples = as_samples(image, protocol.grey or bool((image == image[..., :1]).all()))
        field = shrunk(field_of_view(image).astype(np.uint8), RIM) > 0
        region = field if protocol.field_of_view and field.any() else None
        self.reference = Reference(samples, region, mask, protocol.metrics)
        self.marks = None
        if "lesions" in protocol.metrics:
            self.marks = lesions.scatter_marks(field, seeded(name))

    def findings(
        self, conditions: dict[str, Condition], contenders: Contenders, pictures: bool
    ) -> Iterator[Finding]:
        if own := self.reference.own_scores():
            yield Finding("", "reference", own)
        threads = 2 if 2 * self.reference.image[..., 0].size <= PIXELS_AT_ONCE else 1
        with ThreadPoolExecutor(threads) as pool:
            score = partial(self._score, contenders, pictures)
            for findings in (pool.map if threads > 1 else map)(
                score, conditions, conditions.values()
            ):
                yield from findings

    def _score(
        self, contenders: Contenders, pictures: bool, name: str, condition: Condition
    ) -> list[Finding]:
        reference, findings = self.reference, []
        plain = self._degraded(levels(reference.image), condition, Path(name, "plain"))
        if marks := self.marks:
            planted = self._degraded(marks.plant(reference.image), condition, Path(name, "planted"))
        for model, upscale in contenders.items():
            output = upscale(plain)
            scores, cases = reference.score(output), []
            if marks:
                scores |= reference.score_marks(marks, green(upscale(planted)) - green(output))
            if model == "bicubic":
                bicubic, bicubic_scores = output, scores
            scores = against_bicubic(scores, bicubic_scores)
            if pictures and model != "bicubic":
                images = {"reference": reference.image, "bicubic": bicubic, "model": output}
                title = f"{model} on {self.name}, {name}"
                cases = [furthest_behind(title, scores["gain"], images, reference.region)]
            findings.append(Finding(name, model, scores, cases))
        return findings

    def _degraded(self, image: np.ndarray, condition: Condition, folder: Path) -> Given:
        """With the same noise every time."""
        low = condition(image, self.protocol.scale, seeded(self.name)) / 255
        return Given(
            folder / f"{self.name}.png", pixels.from_float(low, self.reference.image.dtype)
        )
