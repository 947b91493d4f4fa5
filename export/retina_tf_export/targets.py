"""What each kind of device or framework accepts."""

from dataclasses import dataclass

PRECISIONS = ("int8", "float16", "float32")
_EVERYWHERE = frozenset(
    """ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D HARD_SWISH LEAKY_RELU LOGISTIC
    MAXIMUM MAX_POOL_2D MINIMUM MUL PAD PRELU QUANTIZE RELU RELU6 RESHAPE RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR SLICE STRIDED_SLICE SUB TANH TRANSPOSE_CONV""".split()  # noqa: SIM905
)
_PROGRAMMABLE = _EVERYWHERE | {"DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "ELU", "GATHER", "MIRROR_PAD"}

TFLITE, ONNX, SAVED_MODEL = "model.tflite", "model.onnx", "saved_model"
SAVED_MODEL_FILES = tuple(
    f"{SAVED_MODEL}/{name}"
    for name in (
        "fingerprint.pb",
        "variables/variables.index",
        "variables/variables.data-00000-of-00001",
        "saved_model.pb",
    )
)
COMMON_FILES = ("model.json", "input.bin", "expected_output.bin", "README.md")
C_ARRAY = ("model.c", "model.h")
_OWN_FILES = {TFLITE: ("example.c", TFLITE), ONNX: (ONNX,), SAVED_MODEL: SAVED_MODEL_FILES}


@dataclass(frozen=True)
class Target:
    summary: str
    tile: int  # unless the user chooses
    operators: frozenset[str] | None = None  # None for all that LiteRT has
    precisions: tuple[str, ...] = PRECISIONS  # the first is the default
    resizable: bool = False  # where the graph allows it
    arena_limit: int | None = None  # bytes; the default tile shrinks to fit
    most_axes: int | None = None  # of a tensor
    model: str = TFLITE  # its name in the folder

    @property
    def files(self) -> tuple[str, ...]:
        """All that an export writes."""
        return (
            *COMMON_FILES,
            "tiler.h",
            *C_ARRAY * bool(self.arena_limit),
            *_OWN_FILES[self.model],
        )


TARGETS = {
    "cpu": Target("XNNPACK", 128, resizable=True),
    "gpu": Target(
        "LiteRT on a GPU", 256, _PROGRAMMABLE | {"DEQUANTIZE", "GELU", "TILE"}, most_axes=4
    ),
    "npu": Target("Ethos-U55", 64, _EVERYWHERE, ("int8",)),
    "micro": Target("TFLite Micro", 48, _PROGRAMMABLE, ("int8",), arena_limit=256 * 1024),
    "onnx": Target("an ONNX file", 256, precisions=("float32",), model=ONNX),
    "savedmodel": Target(
        "a TensorFlow SavedModel", 256, precisions=("float32",), model=SAVED_MODEL
    ),
}
