"""Convert, check, and only then write."""

from pathlib import Path
from typing import Any

from retina_tf.core.errors import InputError
from retina_tf.models.files import load_model
from retina_tf_export import bundle, quantize
from retina_tf_export.calibration import Calibration
from retina_tf_export.chain import Chain, from_keras
from retina_tf_export.convert import inspect, to_tflite
from retina_tf_export.targets import TARGETS, Target
from retina_tf_export.verify import MOST_LOSS, measure_loss

TUNING_STEPS = 400


def export(
    model: str | Path,
    folder: str | Path,
    *,
    scale: int | None = None,
    target: str = "cpu",
    precision: str = "int8",
    tile: int | None = None,
    photos: str | Path | None = None,
    max_loss: float | None = None,
) -> dict[str, Any]:
    """What `retina-tf export` does. Returns the card; on any failure, writes nothing."""
    if target not in TARGETS:
        raise InputError(f"target {target}: not one of {', '.join(TARGETS)}")
    device, folder = TARGETS[target], Path(folder)
    bundle.check_folder(folder)
    if precision not in device.precisions:
        raise InputError(f"target {target}: takes only {', '.join(device.precisions)}")
    network = load_model(model, scale)
    chain = teacher = from_keras(network)
    if reason := dict(device.refused_scales).get(chain.geometry.scale):
        raise InputError(f"{model}: ×{chain.geometry.scale} cannot go to {target}: {reason}")
    most_loss = MOST_LOSS[network.name] if max_loss is None else max_loss
    calibration = Calibration(chain.geometry, Path(photos) if photos else None)
    checks = calibration.checks()
    if precision == "int8" and any(layer.activation == "relu" for layer in chain.layers):
        chain = quantize.equalize(chain, next(iter(calibration.batches(256)))["input"])
    tile = tile or _default_tile(chain, device)

    def convert(chain: Chain) -> tuple[bytes, dict[str, float]]:
        ready = quantize.rounded(chain, teacher) if precision == "int8" else chain
        content = to_tflite(ready, device, precision, tile)
        return content, measure_loss(content, tile, network, checks)

    content, loss = convert(chain)
    is_tuned = precision == "int8" and max(loss.values()) > most_loss
    if is_tuned:
        content, loss = convert(
            quantize.fine_tune(chain, teacher, calibration.batches(8), TUNING_STEPS)
        )
    if not all(value <= most_loss for value in loss.values()):
        worst = max(loss.values())
        raise InputError(
            f"{model}: {precision} costs {worst:.2f} dB, over the bound of {most_loss} dB"
        )
    contents = inspect(content)
    if unfit := set(contents.operators) - device.operators:
        raise InputError(f"{model}: {target} does not run {', '.join(sorted(unfit))}")
    if precision == "int8" and not contents.is_integer:
        raise InputError(f"{model}: part of it stayed in float")
    facts = {
        "network": network.name,
        "target": target,
        "precision": precision,
        "resizable": device.resizable,
        "loss_db": loss,
        "loss_bound_db": most_loss,
        "fine_tuned": is_tuned,
    }
    if device.arena_limit:
        facts["arena_bytes"] = bundle.arena_bytes(content)
    return bundle.write_bundle(folder, content, chain, tile, facts)


def _default_tile(chain: Chain, device: Target) -> int:
    tile = device.tile
    while device.arena_limit and tile > 4:
        if bundle.arena_bytes(to_tflite(chain, device, "int8", tile)) <= device.arena_limit:
            break
        tile -= 8 if tile > 16 else 4
    return tile
