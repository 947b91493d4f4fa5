"""Measure upscalers: on degraded references, on repeat captures, and on marked lesions.

The metrics are pure functions of images in grey levels of 0-255. A `region` is a boolean HxW mask
of the pixels to count.
"""

CONDITIONS = ("clean", "aliased", "noisy", "aliased-noisy", "lowlight", "jpeg")  # in conditions.py
METRICS = ("psnr", "ssim", "edges", "vessels", "lesions")  # PSNR is always measured
