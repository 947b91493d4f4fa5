"""The graph that an export edits."""

from retina_tf.models.graph import Graph, Operator, Tensor

__all__ = ["Graph", "Operator", "Tensor"]
