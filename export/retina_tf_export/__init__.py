"""Export Keras models as TFLite, for devices."""

from retina_tf_export.run import export

__all__ = ["export"]
