"""What each kind of device accepts."""

from dataclasses import dataclass

PRECISIONS = ("int8", "float16", "float32")
_EVERYWHERE = frozenset(
    """ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D HARD_SWISH LEAKY_RELU LOGISTIC
    MAXIMUM MAX_POOL_2D MINIMUM MUL PAD PRELU QUANTIZE RELU RELU6 RESHAPE RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR SLICE STRIDED_SLICE SUB TANH TRANSPOSE_CONV""".split()  # noqa: SIM905
)
_PROGRAMMABLE = _EVERYWHERE | {"DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "ELU", "GATHER", "MIRROR_PAD"}


@dataclass(frozen=True)
class Target:
    summary: str
    tile: int  # unless the user chooses
    operators: frozenset[str] | None = None  # None for all that LiteRT has
    precisions: tuple[str, ...] = PRECISIONS
    resizable: bool = False  # where the graph allows it
    arena_limit: int | None = None  # bytes; the default tile shrinks to fit


TARGETS = {
    "cpu": Target("XNNPACK", 128, resizable=True),
    "gpu": Target("a GPU delegate", 256, _PROGRAMMABLE | {"DEQUANTIZE", "GELU", "TILE"}),
    "npu": Target("Ethos-U55", 64, _EVERYWHERE, ("int8",)),
    "micro": Target("TFLite Micro", 48, _PROGRAMMABLE, ("int8",), arena_limit=256 * 1024),
}
