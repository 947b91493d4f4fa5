"""Put trained models into the package, each with its two TFLite files.

python scripts/ship_weights.py TRAINING_PHOTOS MODEL.keras...
"""

import shutil
import sys
import tempfile
from pathlib import Path

from retina_tf.models import NETWORKS
from retina_tf_export import export

photos, *models = sys.argv[1:]
for model in models:
    for precision in ("int8", "float32"):
        with tempfile.TemporaryDirectory() as folder:
            card = export(model, folder, precision=precision, photos=photos, signed=True)
            spec, scale = NETWORKS[card["network"]], card["scale"]
            shutil.copy(Path(folder, "model.tflite"), spec.file(scale, f"{precision}.tflite"))
        shown = ("bytes", "loss_db", "largest_difference", "fine_tuned")
        print(spec.name, scale, precision, {key: card[key] for key in shown})
    shutil.copy(model, spec.file(scale, "keras"))
