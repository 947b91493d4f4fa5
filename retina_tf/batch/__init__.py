"""Upscale files and folders: plan the names, run the jobs, keep the manifest."""

from retina_tf.batch.upscale import Summary, upscale_files

__all__ = ["Summary", "upscale_files"]
