"""Convert the default WLS kernel to the TFLite file that `--model wls` runs."""

from retina_tf.models.convert import stated, to_file, to_graph
from retina_tf.runtime import Contract
from retina_tf.upscaling.wls import KERNEL_FILE
from retina_tf.wls import DEFAULT, cubics

TILE = 130  # two cover a slice of 256 pixels and its margins

halo = cubics.halo(DEFAULT)
graph = to_graph(
    lambda luma: cubics.doubled_change(luma[..., 0], DEFAULT, on_cpu=True), TILE + 2 * halo, 1
)
KERNEL_FILE.write_bytes(to_file(graph, stated(Contract(2, halo, channels=1))))
