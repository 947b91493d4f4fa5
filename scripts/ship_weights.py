"""Put a trained model into the package, with its two TFLite files.

python scripts/ship_weights.py RUN/model.keras TRAINING_PHOTOS
"""

import shutil
import sys
import tempfile
from pathlib import Path

from retina_tf.models import shipped_file
from retina_tf_export import export
from retina_tf_export.convert import with_signed_pixels

model, photos = map(Path, sys.argv[1:])
for precision in ("int8", "float32"):
    with tempfile.TemporaryDirectory() as folder:
        card = export(model, folder, precision=precision, photos=photos)
        name, scale = card["network"], card["scale"]
        content = Path(folder, "model.tflite").read_bytes()
    content = with_signed_pixels(content) if precision == "int8" else content
    shipped_file(name, scale, f"{precision}.tflite").write_bytes(content)
    print(name, scale, precision, card["bytes"], "bytes, loss in dB:", card["loss_db"])
shutil.copy(model, shipped_file(name, scale, "keras"))
