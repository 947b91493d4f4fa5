"""The graphs that an export starts from."""

from retina_tf.models.tiles import Tiles

__all__ = ["Tiles"]
