"""The networks, and the table of what ships. Importing this does not import TensorFlow."""

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"
TRAINED_SCALES = (2, 3, 4)
NETWORKS = {
    "fundus": "Fast network for retinal photographs: removes noise and keeps lesions",
    "fundus-large": "The same with more layers: slower, and better on correlated noise",
    "srcnn": "SRCNN with the retinal training procedure of Krylov et al.",
}
INTERPOLATORS = {
    "wls": "Weighted least squares along edges; untrained, so also for MRI and microscopy",
    "bicubic": "The baseline, with Pillow's kernel",
}


def shipped_file(name: str, scale: int, ending: str) -> Path:
    """`ending` is keras, int8.tflite or float32.tflite."""
    return WEIGHTS / f"{name}-x{scale}.{ending}"
