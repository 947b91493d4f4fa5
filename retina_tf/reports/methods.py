"""The paragraph that states what was done, for a paper's methods section."""

from retina_tf import __version__
from retina_tf.models import NETWORKS
from retina_tf.reports.survey import Making, Survey

_UNTRAINED = {
    "bicubic": "bicubic interpolation",
    "wls": "edge-directed weighted least-squares interpolation (wls)",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def paragraph(survey: Survey, reference: str | None) -> str:
    """`reference` is how a fusion chose its reference frame, or None if nothing was fused."""
    if not survey.makings:
        return f"retina-tf {__version__} made no output."
    noun = "eye" if reference else "photograph"
    sentences = [_made(making, count, noun) for making, count in survey.makings.most_common()]
    if reference and survey.merged:
        least, most = min(survey.merged), max(survey.merged)
        sentences.append(
            f"For each eye, {f'{least} to ' * (least < most)}{counted(most, 'frame')} "
            f"{'were' if most > 1 else 'was'} used. Frames were aligned to a reference (the "
            f"{reference} frame), matched to its illumination, and averaged with local weights for "
            "sharpness, noise and agreement before the model was applied."
        )
    if survey.fault_count:
        sentences.append(f"{counted(survey.fault_count, noun)} failed or could not be compared.")
    if survey.scores:
        original = "reference frame" if reference else "photograph"
        median = f", and the median of each {noun}'s highest was {survey.median_score():.1f}"
        sentences.append(
            f"To check for lost lesions, retina-tf {__version__} reduced each output to the grid "
            f"of its {original} and compared their green (or grey) channels within the camera's "
            "field, with difference-of-Gaussians filters at up to four scales. Places were ranked "
            "by the contrast lost, as a multiple of the noise removed nearby. The highest score "
            f"was {max(survey.scores):.1f}{median if survey.scores.total() > 1 else ''}."
        )
    return " ".join(sentences)


def _made(making: Making, count: int, noun: str) -> str:
    size = "at the original size" if making.scale == 1 else f"at ×{making.scale:g}"
    subject = f"{counted(count, noun)} {'was' if count == 1 else 'were'}"
    if noun == "eye":
        action = f"The captures of {counted(count, noun)} were fused {size}"
    elif making.scale == 1:
        action = f"{subject} processed {size}"
    else:
        action = f"{subject} enlarged ×{making.scale:g}"
    version = making.version or "of an unrecorded version"
    return f"{action} with retina-tf {version}, using {_model(making)}."


def _model(making: Making) -> str:
    if making.model in _UNTRAINED:
        return _UNTRAINED[making.model]
    name, _, denoise = making.model.partition(" denoise ")
    kind = f"its {name} convolutional network" if name in NETWORKS else f"the model {name}"
    strength = f" with noise removal at {denoise} of full strength" if denoise else ""
    return f"{kind}{strength} (model checksum {making.checksum[:16]})"
