"""Upscale or fuse files and folders: plan the names, run the jobs, keep the manifest."""

from retina_tf.batch.driver import Summary
from retina_tf.batch.fuse import fuse_files
from retina_tf.batch.upscale import upscale_files

__all__ = ["Summary", "fuse_files", "upscale_files"]
