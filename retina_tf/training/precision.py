"""Whether bfloat16 would make training quicker here."""

from pathlib import Path

import tensorflow as tf

PROCESSOR = Path("/proc/cpuinfo")
FLAGS = {"avx512_bf16", "amx_bf16", "bf16"}  # the last is Arm's


def has_bfloat16() -> bool:
    """Whether what trains has instructions for it. Emulated, it is several times slower."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(each.get("compute_capability", (0, 0)) >= (8, 0) for each in details)
    return PROCESSOR.exists() and not FLAGS.isdisjoint(PROCESSOR.read_text().split())
