"""Recipes, losses, the one loop, and a run's folder."""

import os

from retina_tf.core.quiet import start_tensorflow

# TensorFlow leaves oneDNN off on some processors, where a step then takes a quarter longer.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
start_tensorflow()
