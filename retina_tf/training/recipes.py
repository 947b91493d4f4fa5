"""Every training procedure, as data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from retina_tf.data.pipeline import Pairing
from retina_tf.data.steps import (
    Blur,
    Chain,
    Downscale,
    Exposure,
    Grey,
    Jpeg,
    Noise,
    Range,
    Step,
    Stretch,
    antialiased_cubic,
    area,
    chain,
    one_of,
    plain_cubic,
    sometimes,
)
from retina_tf.data.zca import Zca
from retina_tf.errors import InputError
from retina_tf.training import losses


@dataclass(frozen=True)
class Stage:
    share: float = 1.0  # of the steps
    natural: float = 0.0  # share of patches from natural photographs, where they are given
    vessels: float = 0.0  # share of retinal patches centred on a vessel, where masks are given
    rate: float = 1.0  # times the learning rate
    freeze: int = 0  # leading layers that stay as they are
    contrast: losses.Contrast | None = None


MIXED = Stage(natural=0.05, vessels=0.3)


@dataclass(frozen=True)
class Recipe:
    network: str
    pairing: Pairing
    stages: tuple[Stage, ...]
    loss: Callable
    steps: int
    batch_size: int
    tile: int  # side of a target, in input pixels
    learning_rate: float
    bias_rate: float = 1.0  # times the learning rate, under SOAP
    blobs: bool = False  # whether blob_loss is added
    zca: Zca | None = None  # fitted to each stage's patches, and applied to the target
    sides: tuple[int, ...] = (1150, 1000, 640)  # see sample_patches

    def for_fine_tuning(self) -> "Recipe":
        """One short, gentle stage, which takes masks and natural photographs if there are any."""
        stage = replace(MIXED, contrast=self.stages[-1].contrast)
        return replace(self, stages=(stage,), steps=3_000, learning_rate=self.learning_rate / 5)


# A real reference has grain, which must not be taken for an error.
GRAIN = Noise((0.3, 1.8), shared=(0, 1), texture=sometimes(0.6, Blur((0.3, 0.8))))


def fundus_base(scale: int, noise: Range | None = None) -> Recipe:
    """Photographs alone: quicker than `fundus`, for pretraining that `fundus` then finishes."""
    soft = chain(Blur((0.15 * scale, 0.5 * scale)), Downscale(scale, area))
    optics = one_of(
        (0.50, Downscale(scale, antialiased_cubic)),
        (0.22, Downscale(scale, plain_cubic)),
        (0.20, Downscale(scale, area)),
        (0.08, soft),
    )
    sensor = one_of(
        (0.25, Noise(noise or (1, 7))),
        (0.25, Noise(noise or (1, 7), shot=True)),
        (0.04, Noise(noise or (1, 5), shot=True, shared=(0, 0.5), texture=Blur((0.4, 0.7)))),
    )
    capture = one_of(
        (0.40, optics),
        (0.22, chain(optics, sensor)),
        (0.10, chain(soft, sensor)),  # in low light the pupil is wide and the exposure long
        (0.28, chain(optics, sometimes(0.7, Noise((0.5, 3))), Jpeg((65, 94)))),
    )
    return Recipe(
        network="fundus",
        pairing=Pairing(
            augment=chain(
                Exposure((0.6, 1.25), tint=0.2),
                sometimes(0.4, Blur((0.4, 1.1))),
                sometimes(0.7, GRAIN),
                sometimes(0.2, Jpeg((75, 97))),  # so can its own compression be
            ),
            degrade=capture,
            finish=sometimes(0.1, Grey()),
            plant_marks=True,
        ),
        stages=(
            replace(MIXED, share=0.9, contrast=losses.Contrast(16, (1, 1, 1), 0.01, 0.15)),
            # Lesions are read in green, and holding red and blue as strictly keeps much more noise.
            replace(
                MIXED, share=0.1, rate=0.25, contrast=losses.Contrast(40, (0.3, 1, 0.3), 0.02, 0.12)
            ),
        ),
        loss=losses.log_mse,
        steps=20_000,
        batch_size=9,
        tile=40,
        learning_rate=2e-3,
        bias_rate=0.1,  # at full rate, half of the ReLUs die
    )


def fundus(scale: int, noise: Range | None = None) -> Recipe:
    """With the bold, grey and noise-free detail of angiograms and enhanced pictures as well."""
    base = fundus_base(scale, noise)
    bold = chain(
        one_of((1, Stretch((2, 8))), (1, Stretch((-8, -2)))),
        Blur((0.5, 3)),
        sometimes(0.5, GRAIN),
        sometimes(0.7, Grey()),
    )
    first, last = base.stages
    return replace(
        base,
        pairing=replace(base.pairing, augment=one_of((0.93, base.pairing.augment), (0.07, bold))),
        stages=(first, replace(last, contrast=losses.Contrast(40, (0.3, 1, 0.3), 0.005, 0.12))),
        blobs=True,
    )


@dataclass(frozen=True)
class SrcnnVariant:
    """The defaults are the procedure that Krylov et al. propose, with their constants."""

    stages: tuple[Stage, ...] = (Stage(0.75, natural=1), Stage(0.25, vessels=1, rate=0.1, freeze=2))
    blur: Range = (0.5, 0.5)
    noise: Range = (6, 6)
    noisy_share: float = 1.0
    zca: Zca | None = Zca()
    on_target: bool = False  # the paper's wording: blur and noise do not reach the input
    augment: Step = Chain()
    grain: Step = Chain()
    steps: int = 3_000


NATURAL = (Stage(natural=1),)
SRCNN_VARIANTS = {
    "srcnn-plain": SrcnnVariant(NATURAL, blur=(0, 0), noise=(0, 0), zca=None),
    "srcnn-noise": SrcnnVariant(NATURAL, blur=(0, 0), zca=None),
    "srcnn-noise-zca": SrcnnVariant(NATURAL, blur=(0, 0)),
    "srcnn-blur-noise-zca": SrcnnVariant(NATURAL),
    "srcnn": SrcnnVariant(),
    "srcnn-retinal-only": SrcnnVariant((Stage(),)),
    "srcnn-vessels-only": SrcnnVariant((Stage(vessels=1),)),
    "srcnn-literal": SrcnnVariant(on_target=True),
    # What ships. A network that has seen only noise of 6 levels smears a clean photograph, and one
    # that has seen only bold natural edges cannot tell a retina's grain from noise.
    "srcnn-any-noise": SrcnnVariant(
        noise=(4.5, 8),
        noisy_share=0.06,
        zca=Zca(epsilon=30),
        augment=one_of(
            (0.8, chain(Blur((0.3, 1.5)), Exposure((0.15, 0.7), tint=0))),
            (0.2, chain(Blur((0.4, 1.5)), Exposure((0.8, 1.3), tint=0))),
        ),
        grain=sometimes(0.8, Noise((0.3, 2), shared=(1, 1), texture=GRAIN.texture)),
        steps=12_000,
    ),
}


def srcnn(variant: SrcnnVariant, scale: int, noise: Range | None = None) -> Recipe:
    blur, reduce = Blur(variant.blur), Downscale(scale, plain_cubic)
    noisy = sometimes(variant.noisy_share, Noise(noise or variant.noise, shared=(1, 1)))
    pairing = Pairing(reduce, augment=chain(variant.augment, Grey()), grain=variant.grain)
    if variant.on_target:
        pairing = replace(pairing, target=chain(blur, noisy))
    else:
        pairing = replace(pairing, lens=blur, degrade=chain(noisy, reduce))
    return Recipe(
        network="srcnn",
        pairing=pairing,
        stages=variant.stages,
        loss=losses.mse,
        zca=variant.zca,
        steps=variant.steps,
        batch_size=8,
        tile=24 // scale,
        learning_rate=4e-3,
    )


SHIPPED = {"fundus": "fundus", "srcnn": "srcnn-any-noise"}  # each network's recipe


def get_recipe(name: str, scale: int, noise: Range | None = None) -> Recipe:
    if name == "fundus":
        return fundus(scale, noise)
    if name == "fundus-base":
        return fundus_base(scale, noise)
    if name in SRCNN_VARIANTS:
        return srcnn(SRCNN_VARIANTS[name], scale, noise)
    raise InputError(f"recipe {name}: not one of fundus, fundus-base, {', '.join(SRCNN_VARIANTS)}")
