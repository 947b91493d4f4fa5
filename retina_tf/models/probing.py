"""Find a Keras model's contract by trying it on noise. Its name and its layers play no part."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import keras
import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.models import parts
from retina_tf.runtime.contract import Contract

SIDES = (96, 192, 384)  # of the probes; the next is tried if a model sees too far for one
ALIGNMENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
TOLERANCE = 2e-5  # a 200th of a level, which allows for sums in another order
Run = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Probed:
    """`model` computes what the given one does, at any aligned size and for every pixel."""

    model: keras.Model
    contract: Contract


def probe(model: keras.Model, label: str) -> Probed:
    """Raises InputError, which starts with `label`, unless the model is an upscaler."""
    try:
        model, scale, channels = _whole_frame_upscaler(model)
    except InputError as error:
        raise InputError(f"{label}: not an upscaler: {error}") from error
    if not all(np.isfinite(np.asarray(w, np.float64)).all() for w in model.get_weights()):
        raise InputError(f"{label}: some weights are NaN or infinite")
    run, contract = _runner(model), Contract(scale, None, channels=channels)
    for side in SIDES:
        image = noise(side, side, channels)
        whole = run(image)
        if not np.isfinite(whole).all():
            raise InputError(f"{label}: gives NaN or infinite pixels")
        if (halo := _halo(run, image, whole, scale)) is None:
            continue
        for alignment in ALIGNMENTS:
            if _shifts_along(run, image, whole, scale, halo, alignment):
                # Noise can hide the outermost pixel of a stride's reach, which this restores.
                contract = replace(contract, alignment=alignment)
                return Probed(model, replace(contract, halo=contract.aligned(halo)))
    fitting = (a for a in ALIGNMENTS if _enlarges(run, noise(96 + a, 96 + a, channels), scale))
    return Probed(model, replace(contract, alignment=next(fitting, SIDES[0])))


def noise(height: int, width: int, channels: int = 3, seed: int = 0) -> np.ndarray:
    """A faint and a bold image, since either can leave an activation flat."""
    uniform = np.random.default_rng(seed).uniform(-1, 1, (2, height, width, channels))
    return (0.5 + uniform * np.reshape([0.03, 0.3], (2, 1, 1, 1))).astype(np.float32)


def _runner(model: keras.Model) -> Run:
    return lambda images: np.asarray(keras.ops.convert_to_numpy(model(images)), np.float32)


def _whole_frame_upscaler(model: keras.Model) -> tuple[keras.Model, int, int]:
    """The model, freed of a fixed size and padded if it trims its input; its scale and channels."""
    shape = getattr(model, "input_shape", (None, None, None, 3))  # a subclass states none
    if isinstance(shape, list | dict) or len(shape) != 4 or shape[3] not in (1, 3, None):
        raise InputError(f"it takes {shape}, not one batch of grey or RGB images")
    channels, side = shape[3] or 3, SIDES[0]
    try:
        model = _resizable(model) if any(shape[:3]) else model
        outputs = [model(noise(side, n * side, channels)) for n in (1, 2)]
    except Exception as error:  # layers and backends each have their own
        raise InputError("it fails on images of other sizes than its own") from error
    shapes = [tuple(getattr(output, "shape", ())) for output in outputs]
    if len(shapes[0]) != 4 or shapes[0][3] != channels:
        raise InputError(f"it gives {shapes[0] or 'several outputs'}, not an image like its input")
    (_, height, width, _), wider = shapes[0], shapes[1][2]
    scale, uneven = divmod(wider - width, side)
    if scale < 1 or uneven or height != width or (side * scale - width) % 2 or width > side * scale:
        raise InputError(f"it turns {side}×{side} pixels into {height}×{width}, not a multiple")
    if trimmed := (side * scale - width) // 2:
        halo, inner = -(-trimmed // scale), model
        crop = keras.layers.Cropping2D(halo * scale - trimmed)
        model = parts.framed(
            inner.name, lambda x: crop(inner(x)), scale=scale, halo=halo, channels=channels
        )
    return model, scale, channels


def _resizable(model: keras.Model) -> keras.Model:
    def freed(config: object) -> object:
        if isinstance(config, list | tuple):
            return type(config)(map(freed, config))
        if not isinstance(config, dict):
            return config
        return {
            key: (None, None, None, value[3]) if key == "batch_shape" else freed(value)
            for key, value in config.items()
        }

    with parts.own_classes(model):
        clone = type(model).from_config(freed(model.get_config()))
    clone.set_weights(model.get_weights())
    return clone


def _halo(run: Run, image: np.ndarray, whole: np.ndarray, scale: int) -> int | None:
    """How far a change of the surround reaches into the middle third; None if right through."""
    third = image.shape[1] // 3
    changed = 0.6 * noise(3 * third, 3 * third, image.shape[3], seed=1)
    changed[:, third:-third, third:-third] = image[:, third:-third, third:-third]
    middle = np.s_[:, third * scale : -third * scale, third * scale : -third * scale]
    moved = np.argwhere(np.abs(run(changed) - whole)[middle].max(axis=(0, 3)) > 1e-6) // scale
    halo = int(np.minimum(moved + 1, third - moved).min(axis=1).max(initial=0))
    return halo if halo < third // 2 - 1 else None


def _shifts_along(
    run: Run, image: np.ndarray, whole: np.ndarray, scale: int, halo: int, shift: int
) -> bool:
    """Whether, away from its border, a crop that starts at `shift` gives the whole's pixels."""
    crop, margin = image[:, shift:, shift:], (halo + shift) * scale
    if 3 * margin > whole.shape[1] or not _enlarges(run, crop, scale):
        return False
    difference = run(crop) - whole[:, shift * scale :, shift * scale :]
    return bool(np.abs(difference[:, margin:-margin, margin:-margin]).max() <= TOLERANCE)


def _enlarges(run: Run, image: np.ndarray, scale: int) -> bool:
    try:
        return run(image).shape[1] == scale * image.shape[1]
    except Exception:  # such as a skip connection whose sizes differ
        return False
