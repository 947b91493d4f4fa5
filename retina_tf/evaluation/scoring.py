"""Every metric for one reference."""

from functools import cached_property

import numpy as np

from retina_tf.core import pixels
from retina_tf.evaluation import edges, fidelity, lesions, vessels

Scores = dict[str, float]
COLUMNS = {  # heading and format
    "psnr": ("PSNR", ".2f"),
    "gain": ("gain", "+.2f"),
    "ssim": ("SSIM", ".4f"),
    "blur_level": ("blur", ".3f"),
    "edge_error": ("on edges", ".2f"),
    "ringing": ("ringing", ".2f"),
    "vessel_psnr": ("vessel PSNR", ".2f"),
    "vessel_width_bias": ("width bias", "+.3f"),
    "dots": ("dots", ".2f"),
    "lines": ("lines", ".2f"),
    "invented": ("invented", ".2f"),
}


class Reference:
    """Images are HxWxC float32 in grey levels. What is found in the reference is found once."""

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
        return edges.find_basic_edges(pixels.luma(self.image), self.region)

    @cached_property
    def _vessels(self) -> vessels.Vessels:
        assert self.vessel_mask is not None
        return vessels.find_vessels(self.vessel_mask)

    def own_scores(self) -> Scores:
        if "edges" not in self.groups:
            return {}
        return {"blur_level": edges.blur_level(pixels.luma(self.image), self.edges)}

    def score(self, output: np.ndarray) -> Scores:
        """`invented` is still in grey levels here; see `against_bicubic`."""
        image = self.image
        scores = {"psnr": fidelity.psnr(image, output, self.region)}
        if "ssim" in self.groups:
            scores["ssim"] = fidelity.ssim(image, output, self.region)
        if "edges" in self.groups:
            scores["blur_level"] = edges.blur_level(pixels.luma(output), self.edges)
            scores["edge_error"] = fidelity.rms_error(image, output, self.edges.on)
            scores["ringing"] = fidelity.rms_error(image, output, self.edges.beside)
        if self.vessel_mask is not None:
            scores["vessel_psnr"] = fidelity.psnr(image, output, self.vessel_mask)
            bias = vessels.width_bias(_green(image), _green(output), self._vessels)
            scores["vessel_width_bias"] = bias
        if "lesions" in self.groups:
            scores["invented"] = lesions.false_dots(_green(image), _green(output), self.region)
        return scores

    def score_marks(self, marks: lesions.Marks, response: np.ndarray) -> Scores:
        planted = _green(marks.plant(self.image) - self.image)
        return {
            name: lesions.kept_contrast(planted, _green(response), shapes)
            for name, shapes in vars(marks).items()
        }


def against_bicubic(scores: Scores, bicubic: Scores) -> Scores:
    relative = {"gain": scores["psnr"] - bicubic["psnr"]}
    if "invented" in scores:
        relative["invented"] = scores["invented"] / (bicubic["invented"] or np.nan)
    return scores | relative


def _green(image: np.ndarray) -> np.ndarray:
    return image[..., image.shape[2] // 2]
