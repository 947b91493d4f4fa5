"""The recipes of the fundus networks, and the table of all recipes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from retina_tf.core.errors import InputError
from retina_tf.core.pixels import GREEN
from retina_tf.data.cameras import ANY_CAMERA, COMPRESSED, GRAIN, Camera
from retina_tf.data.pipeline import Pairing
from retina_tf.data.steps import Blur, Exposure, Grey, Stretch, chain, one_of, sometimes
from retina_tf.training import losses
from retina_tf.training.recipe import MIXED, Recipe
from retina_tf.training.srcnn_recipes import SRCNN_VARIANTS, srcnn


def fundus_base(scale: int, camera: Camera = ANY_CAMERA) -> Recipe:
    """Photographs alone: quicker than `fundus`, for pretraining that `fundus` then finishes."""
    return Recipe(
        network="fundus",
        pairing=Pairing(
            augment=chain(
                Exposure((0.6, 1.25), tint=0.2),
                sometimes(0.4, Blur((0.4, 1.1))),
                sometimes(0.7, GRAIN),
                sometimes(0.3, COMPRESSED),
            ),
            degrade=camera.capture(scale),
            finish=sometimes(0.12, one_of((1, Grey()), (2, Grey(GREEN)))),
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
        tuning_steps=2_000,
        batch_size=9,
        tile=40,
        learning_rate=2e-3,
        bias_rate=0.1,  # at full rate, half of the ReLUs die
    )


def fundus(scale: int, camera: Camera = ANY_CAMERA, *, coarse_margin: float = 0.03) -> Recipe:
    """With the bold, grey and noise-free detail of angiograms and enhanced pictures as well.

    Beyond ×2, the smallest marks fall further below a patch's mean, so the margin is larger.
    """
    base = fundus_base(scale, camera)
    bold = chain(
        one_of((1, Stretch((2, 8))), (1, Stretch((-8, -2)))),
        Blur((0.5, 3)),
        sometimes(0.5, GRAIN),
        sometimes(0.7, Grey()),
    )
    first, last = base.stages
    margin = 0.005 if scale == 2 else coarse_margin
    return replace(
        base,
        pairing=replace(base.pairing, augment=one_of((0.93, base.pairing.augment), (0.07, bold))),
        stages=(first, replace(last, contrast=losses.Contrast(40, (0.3, 1, 0.3), margin, 0.12))),
        harm=1.2 if scale == 2 else 2.5,  # more costs sharpness on clean input
        blobs=True,
    )


def fundus_large(scale: int, camera: Camera = ANY_CAMERA) -> Recipe:
    recipe = fundus(scale, camera, coarse_margin=0.045)
    return replace(recipe, network="fundus-large", harm=2.5, tuning_steps=1_000)


RECIPES: dict[str, Callable[[int, Camera], Recipe]] = {
    "fundus": fundus,
    "fundus-base": fundus_base,
    "fundus-large": fundus_large,
    **{name: partial(srcnn, variant) for name, variant in SRCNN_VARIANTS.items()},
}
SHIPPED = {"fundus": "fundus", "fundus-large": "fundus-large", "srcnn": "srcnn-any-noise"}


def get_recipe(name: str, scale: int, camera: Camera = ANY_CAMERA) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"recipe {name}: not one of {', '.join(RECIPES)}")
    return RECIPES[name](scale, camera)
