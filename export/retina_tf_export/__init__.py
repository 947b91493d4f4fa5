"""Export Keras models as TFLite, for devices."""

from retina_tf.core.quiet import start_tensorflow

start_tensorflow()

from retina_tf_export.run import export  # noqa: E402

__all__ = ["export"]
