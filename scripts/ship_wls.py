"""Convert the default WLS kernel to the TFLite file that `--model wls` runs."""

from retina_tf.models.parts import Geometry
from retina_tf.upscaling.wls import KERNEL_FILE
from retina_tf.wls import DEFAULT, cubics
from retina_tf_export.convert import function_to_tflite

geometry = Geometry(scale=2, halo=cubics.halo(DEFAULT))
content = function_to_tflite(
    lambda luma: cubics.doubled_change(luma[..., 0], DEFAULT, on_cpu=True),
    geometry,
    tile=130,  # two cover a slice of 256 pixels and its margins
    channels=1,
)
KERNEL_FILE.write_bytes(content)
