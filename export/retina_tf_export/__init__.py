"""Export Keras models as TFLite, ONNX or SavedModel. Importing this does not import TensorFlow."""

from typing import TYPE_CHECKING, Any

from retina_tf.core.quiet import check_keras_backend, start_tensorflow

if TYPE_CHECKING:
    from retina_tf_export.exporter import export

__all__ = ["export"]


def __getattr__(name: str) -> Any:
    if name != "export":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    check_keras_backend()
    start_tensorflow()
    from retina_tf_export.exporter import export

    return export
