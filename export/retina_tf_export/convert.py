"""The conversion, for `scripts/ship_wls.py`."""

from retina_tf.models.convert import stated, to_file, to_graph

__all__ = ["stated", "to_file", "to_graph"]
