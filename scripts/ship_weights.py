"""Put a trained model into the package, with its two TFLite files.

python scripts/ship_weights.py RUN/model.keras TRAINING_PHOTOS
"""

import shutil
import sys
import tempfile
from pathlib import Path

from retina_tf.models import WEIGHTS, shipped_file
from retina_tf_export import export

model, photos = map(Path, sys.argv[1:])
WEIGHTS.mkdir(exist_ok=True)
for precision in ("int8", "float32"):
    with tempfile.TemporaryDirectory() as folder:
        card = export(model, folder, precision=precision, photos=photos)
        name, scale = card["network"], card["scale"]
        shutil.copy(Path(folder, "model.tflite"), shipped_file(name, scale, f"{precision}.tflite"))
    print(name, scale, precision, card["bytes"], "bytes, loss in dB:", card["loss_db"])
shutil.copy(model, shipped_file(name, scale, "keras"))
