"""The recipe of the fundus networks, and the table of all recipes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from retina_tf.core.errors import InputError
from retina_tf.core.pixels import GREEN
from retina_tf.data.cameras import ANY_CAMERA, Camera, usual_noise
from retina_tf.data.marks import Marks
from retina_tf.data.patches import Turned
from retina_tf.data.pipeline import Pairing
from retina_tf.data.repeats import RealPairing
from retina_tf.data.steps import Blur, Exposure, Grey, Stretch, chain, one_of, sometimes
from retina_tf.training import losses
from retina_tf.training.losses import Contrast
from retina_tf.training.recipe import MIXED, Recipe, Source
from retina_tf.training.srcnn_recipes import SRCNN_VARIANTS, srcnn

# In green, then in red and blue. Holding those as strictly would keep much more noise.
USUAL = Contrast(8, -0.03, 0.08), Contrast(3, -0.06, 0.2)
SMALLEST = Contrast(20, -0.01, 0.1), Contrast(0.5, -0.3, 0.2)  # for marks of a pixel or two
LEARNING = replace(MIXED, contrast=(USUAL, SMALLEST, USUAL))
# A network takes dots for noise far sooner than lines, so the last stage is about them.
DOTS = Contrast(10, -0.04, 0.08), USUAL[1]
HOLDING = replace(
    MIXED,
    unfamiliar=0.4,
    fringe=0.05,
    dots=0.95,
    contrast=(DOTS, (Contrast(50, -0.03, 0.14), Contrast(0.5, -0.4, 0.2)), DOTS),
    texture=Contrast(60, -0.045, 0.15),
)
# From ×3, a microaneurysm is often under a pixel of the input.
HOLDING_MORE = replace(
    HOLDING, contrast=(DOTS, (Contrast(80, -0.015, 0.14), *HOLDING.contrast[1][1:]), DOTS)
)
OWN_CAMERA = Contrast(15, -0.05, 0.1), Contrast(3, -0.08, 0.2)


def fundus(scale: int, camera: Camera = ANY_CAMERA, network: str = "fundus") -> Recipe:
    exposed = Exposure((0.55, 1.3), tint=0.2)
    # As in angiograms and enhanced pictures.
    bold = chain(
        one_of((1, Stretch((2, 6))), (1, Stretch((-6, -2)))),
        Blur((0.3, 1.5)),
        sometimes(0.7, Grey()),
    )
    grey = sometimes(0.08, one_of((1, Grey()), (2, Grey(GREEN))))
    lesions = Marks(width=(0.9, 1.9), depth=(4.5, 12))
    fine = Pairing(
        camera.fine(scale), one_of((0.95, exposed), (0.05, bold)), finish=grey, marks=lesions
    )
    smallest = Marks(width=(0.86 / max(scale, 1.5), 0.62), depth=(6, 13))
    coarse = Pairing(camera.coarse(scale), exposed, finish=grey, marks=smallest)
    real = RealPairing(
        scale,
        lesions,
        augment=chain(sometimes(0.6, Exposure((0.6, 1.5), tint=0.15)), grey),
        degrade=sometimes(0.2, usual_noise((0.5, 3))),
        reduced=0.3,
    )
    sources = (
        Source(fine, Turned((0.75 * scale, 2.3 * scale), degrained=True)),
        Source(coarse, Turned((0.33 * scale, 0.75 * scale))),
    )
    return Recipe(
        network=network,
        sources=sources,
        real=real,
        stages=(
            replace(LEARNING, share=0.765, unfamiliar=0.15),
            replace(LEARNING, share=0.135, unfamiliar=0.7, rate=0.25),
            replace(HOLDING if scale < 3 else HOLDING_MORE, share=0.1, rate=0.2),
        ),
        errors=losses.log_errors,
        steps=20_000,
        tuning_steps=2_000,
        batch_size=6,
        tile=60,
        sides=(950,),
        learning_rate=3.5e-3,
        bias_rate=0.2,  # at full rate, half of the ReLUs die
    )


def for_repeats(recipe: Recipe, scale: int) -> Recipe:
    """Fine-tuning on one camera's repeat captures alone."""
    marks = Marks(width=(0.47, 1.5), depth=(4.5, 12), dots=0.85)
    stage = replace(HOLDING, dots=None, contrast=(OWN_CAMERA,), texture=Contrast(60, -0.03, 0.15))
    real = RealPairing(scale, marks, Exposure((0.8, 1.25), tint=0.08), reduced=0.2)
    rate = 2 * recipe.learning_rate
    return replace(recipe, sources=(), real=real, stages=(stage,), steps=3_000, learning_rate=rate)


RECIPES: dict[str, Callable[[int, Camera], Recipe]] = {
    "fundus": fundus,
    "fundus-large": partial(fundus, network="fundus-large"),
    **{name: partial(srcnn, variant) for name, variant in SRCNN_VARIANTS.items()},
}


def get_recipe(name: str, scale: int, camera: Camera = ANY_CAMERA) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"recipe {name}: not one of {', '.join(RECIPES)}")
    return RECIPES[name](scale, camera)
