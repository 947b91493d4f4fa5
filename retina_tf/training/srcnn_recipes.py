"""The SRCNN procedure of Krylov et al., and the variants that their table compares."""

from dataclasses import dataclass, replace

from retina_tf.data.cameras import ANY_CAMERA, SOFTENED, Camera
from retina_tf.data.pipeline import Pairing
from retina_tf.data.steps import (
    Blur,
    Chain,
    Downscale,
    Exposure,
    Grey,
    Noise,
    Range,
    Step,
    chain,
    one_of,
    plain_cubic,
    sometimes,
)
from retina_tf.data.zca import Zca
from retina_tf.training import losses
from retina_tf.training.recipe import Recipe, Source, Stage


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
        grain=sometimes(0.8, Noise((0.3, 2), shared=(1, 1), texture=SOFTENED)),
        steps=12_000,
    ),
}


def srcnn(variant: SrcnnVariant, scale: int, camera: Camera = ANY_CAMERA) -> Recipe:
    blur, reduce = Blur(variant.blur), Downscale(scale, plain_cubic)
    noisy = sometimes(variant.noisy_share, Noise(camera.noise or variant.noise, shared=(1, 1)))
    pairing = Pairing(reduce, augment=chain(variant.augment, Grey()), grain=variant.grain)
    if variant.on_target:
        pairing = replace(pairing, target=chain(blur, noisy))
    else:
        pairing = replace(pairing, lens=blur, degrade=chain(noisy, reduce))
    return Recipe(
        network="srcnn",
        sources=(Source(pairing),),
        stages=variant.stages,
        errors=losses.patch_errors,
        zca=variant.zca,
        steps=variant.steps,
        batch_size=8,
        tile=24 // scale,
        sides=(1150, 1000, 640),
        learning_rate=4e-3,
    )
