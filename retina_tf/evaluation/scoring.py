"""Every metric for one reference."""

from functools import cached_property

import numpy as np

from retina_tf.core import pixels
from retina_tf.evaluation import edges, fidelity, lesions, vessels
from retina_tf.evaluation.fidelity import green
from retina_tf.evaluation.results import Scores
from retina_tf.fusion import fields

PICTURE_SIDE = 700


class Reference:
    """Images are HxWxC, in 8 or 16 bits. What is found in the reference is found once."""

    def __init__(
        self,
        image: np.ndarray,
        region: np.ndarray | None,
        vessel_mask: np.ndarray | None,
        groups: tuple[str, ...],
    ) -> None:
        self.image, self.region, self.groups = image, region, groups
        if vessel_mask is not None and region is not None:
            vessel_mask = vessel_mask & region
        self.vessel_mask = vessel_mask if "vessels" in groups else None

    @cached_property
    def edges(self) -> edges.BasicEdges:
        return edges.find_basic_edges(_luma(self.image), self.region)

    @cached_property
    def _vessels(self) -> vessels.Vessels:
        assert self.vessel_mask is not None
        return vessels.find_vessels(self.vessel_mask)

    def own_scores(self) -> Scores:
        if "edges" not in self.groups:
            return {}
        return {"blur_level": edges.blur_level(_luma(self.image), self.edges)}

    def edges_picture(self) -> np.ndarray:
        rgb = pixels.to_rgb(pixels.from_float(pixels.to_float(self.image), np.uint8))
        drawn = edges.draw_basic_edges(rgb, self.edges)
        return fields.reduced(drawn, fields.shape_at(drawn.shape, PICTURE_SIDE))

    def score(self, output: np.ndarray) -> Scores:
        """`invented` is still in grey levels here; see `against_bicubic`."""
        image = self.image
        scores = {"psnr": fidelity.psnr(image, output, self.region)}
        if "ssim" in self.groups:
            scores["ssim"] = fidelity.ssim(image, output, self.region)
        if "edges" in self.groups:
            scores["blur_level"] = edges.blur_level(_luma(output), self.edges)
            scores["edge_error"] = fidelity.rms_error(image, output, self.edges.on)
            scores["ringing"] = fidelity.rms_error(image, output, self.edges.beside)
        if self.vessel_mask is not None:
            scores["vessel_psnr"] = fidelity.psnr(image, output, self.vessel_mask)
            bias = vessels.width_bias(green(image), green(output), self._vessels)
            scores["vessel_width_bias"] = bias
        if "lesions" in self.groups:
            channel = np.s_[..., image.shape[2] // 2]
            scores["invented"] = lesions.false_dots(image[channel], output[channel], self.region)
        return scores

    def score_marks(self, marks: lesions.Marks, response: np.ndarray) -> Scores:
        """`response` is what planting them changed in an output's green."""
        plane = green(self.image)[..., None]
        planted = (marks.plant(plane) - plane)[..., 0]
        return {
            name: lesions.kept_contrast(planted, response, shapes)
            for name, shapes in vars(marks).items()
        }


def against_bicubic(scores: Scores, bicubic: Scores) -> Scores:
    relative = {"gain": scores["psnr"] - bicubic["psnr"]}
    if "invented" in scores:
        relative["invented"] = scores["invented"] / (bicubic["invented"] or np.nan)
    return scores | relative


def _luma(image: np.ndarray) -> np.ndarray:
    return pixels.luma(image) * np.float32(255 / pixels.white(image.dtype))
