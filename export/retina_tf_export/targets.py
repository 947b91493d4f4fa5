"""What each kind of device accepts."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from retina_tf_export.chain import Shuffle

PRECISIONS = ("int8", "float16", "float32")
_COMMON = frozenset({"CONV_2D", "ADD", "STRIDED_SLICE", "QUANTIZE"})


def shuffle_by_transposed_convolution(x: tf.Tensor, scale: int) -> tf.Tensor:
    """depth_to_space by 2 or 4, as one-hot transposed convolutions of stride 2."""
    while scale > 1:
        scale //= 2
        order = np.eye(x.shape[3], dtype=np.float32).reshape(2, scale, 2, scale, 3, -1)
        kernel = order.transpose(0, 2, 1, 3, 4, 5).reshape(2, 2, 3 * scale**2, -1)
        shape = (1, 2 * x.shape[1], 2 * x.shape[2], 3 * scale**2)
        x = tf.nn.conv2d_transpose(x, kernel, shape, 2, "VALID")
        x = tf.quantization.fake_quant_with_min_max_args(x, 0, 1)
    return x


@dataclass(frozen=True)
class Target:
    tile: int  # unless the user chooses
    operators: frozenset[str] = _COMMON | {"DEPTH_TO_SPACE", "DEQUANTIZE"}
    precisions: tuple[str, ...] = PRECISIONS
    resizable: bool = False
    shuffle: Shuffle = tf.nn.depth_to_space
    refused_scales: tuple[tuple[int, str], ...] = ()
    arena_limit: int | None = None  # bytes; the default tile shrinks to fit


TARGETS = {
    "cpu": Target(tile=128, resizable=True),
    "gpu": Target(tile=256),
    "npu": Target(
        tile=64,
        operators=_COMMON | {"TRANSPOSE_CONV"},
        precisions=("int8",),
        shuffle=shuffle_by_transposed_convolution,
        refused_scales=((3, "Ethos-U55 maps neither DEPTH_TO_SPACE nor a stride of 3"),),
    ),
    "micro": Target(tile=48, precisions=("int8",), arena_limit=256 * 1024),
}
