"""Put trained models into the package, each with its two TFLite files.

python scripts/ship_weights.py TRAINING_PHOTOS MODEL.keras...
"""

import shutil
import sys
import tempfile
from pathlib import Path

from retina_tf.models import NETWORKS
from retina_tf_export import export
from retina_tf_export.cells import in_cells

photos, *models = sys.argv[1:]
for model in models:
    for precision in ("int8", "float32"):
        with tempfile.TemporaryDirectory() as folder:
            card = export(model, folder, precision=precision, photos=photos, signed=True)
            content = Path(folder, "model.tflite").read_bytes()
        spec, scale = NETWORKS[card["network"]], card["scale"]
        if (spec.network, precision) == ("fundus", "int8"):
            content = in_cells(content)
        spec.file(scale, f"{precision}.tflite").write_bytes(content)
        shown = ("bytes", "loss_db", "largest_difference", "fine_tuned")
        print(spec.name, scale, precision, {key: card[key] for key in shown})
    shutil.copy(model, spec.file(scale, "keras"))
