"""Which files of a folder are photographs, masks and repeat captures."""

from retina_tf.datasets.finding import Survey, find_photographs, survey
from retina_tf.datasets.photographs import Photograph, field_of_view

__all__ = ["Photograph", "Survey", "field_of_view", "find_photographs", "survey"]
