"""A TFLite model as operators and tensors that can be edited, run and written."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.tools import flatbuffer_utils

from retina_tf.core.quiet import stderr_hidden

ELEMENTWISE = ("QUANTIZE", "MINIMUM", "RELU", "RELU_0_TO_1")  # that quantizing adds or drops
_TYPES = {
    np.dtype(name): getattr(schema.TensorType, name.upper())
    for name in ("float32", "float16", "int32", "int64", "int8", "uint8", "bool")
}


@dataclass(eq=False)
class Tensor:
    shape: tuple[int, ...]
    dtype: np.dtype = np.dtype(np.float32)
    value: Any = None  # an array, if it is a constant
    steps: Any = None  # what one level stands for, if it is quantized; perhaps one for each channel
    zero: int = 0  # the level that stands for 0
    axis: int = 0  # of the channels

    @classmethod
    def of(cls, value: np.ndarray, **quantization: Any) -> "Tensor":
        value = value.astype(np.float32) if value.dtype == np.float64 else value
        return cls(value.shape, value.dtype, value, **quantization)

    def like(self, **changes: Any) -> "Tensor":
        return Tensor(**vars(self) | changes)


@dataclass(eq=False)
class Operator:
    name: str
    inputs: list[Tensor]  # no two operators share a constant
    output: Tensor
    options: Any = None
    further_outputs: list[Tensor] = field(default_factory=list)

    @property
    def sources(self) -> list[Tensor]:
        """The inputs that are not constants."""
        return [tensor for tensor in self.inputs if tensor.value is None]

    @property
    def activation(self) -> int:
        return getattr(self.options, "fusedActivationFunction", 0)


@dataclass
class Graph:
    input: Tensor
    operators: list[Operator]
    output: Tensor

    @classmethod
    def read(cls, content: bytes) -> "Graph":
        """Raises ValueError for control flow."""
        model = flatbuffer_utils.convert_bytearray_to_object(bytearray(content))
        (main,), dtypes = model.subgraphs, {number: dtype for dtype, number in _TYPES.items()}
        tensors = [
            Tensor(tuple(map(int, t.shape)), dtypes[t.type], **_quantization(t))
            for t in main.tensors
        ]

        def own(index: int) -> Tensor:
            tensor, data = tensors[index], model.buffers[main.tensors[index].buffer].data
            if data is None:
                return tensor
            return tensor.like(value=np.frombuffer(data, tensor.dtype).reshape(tensor.shape).copy())

        operators = []
        for op in main.operators:
            name = flatbuffer_utils.opcode_to_name(model, op.opcodeIndex)
            inputs = [own(index) for index in op.inputs if index >= 0]
            output, *further = (tensors[index] for index in op.outputs)
            operators.append(Operator(name, inputs, output, op.builtinOptions, further))
        return cls(tensors[main.inputs[0]], operators, tensors[main.outputs[0]])

    def write(self, output_name: str = "output") -> bytes:
        model, main = schema.ModelT(), schema.SubGraphT()
        numbers = {tensor: number for number, tensor in enumerate(self.tensors())}
        names = sorted({op.name for op in self.operators})
        model.version, model.subgraphs, model.buffers = 3, [main], [schema.BufferT()]
        model.operatorCodes = [_code(name) for name in names]
        main.tensors = [_stored(tensor, model.buffers) for tensor in numbers]
        main.inputs, main.outputs, main.operators = [0], [numbers[self.output]], []
        main.tensors[0].name, main.tensors[main.outputs[0]].name = "padded_tile", output_name
        for op in self.operators:
            stored = schema.OperatorT()
            stored.opcodeIndex, stored.inputs = names.index(op.name), [*map(numbers.get, op.inputs)]
            stored.outputs = [numbers[tensor] for tensor in (op.output, *op.further_outputs)]
            if op.options:
                kind = type(op.options).__name__.removesuffix("T")
                stored.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
                stored.builtinOptions = op.options
            main.operators.append(stored)
        model.description = "retina-tf"
        return bytes(flatbuffer_utils.convert_object_to_bytearray(model))

    def trace(self, windows: np.ndarray) -> Iterator[dict[Tensor, np.ndarray]]:
        """For each window, what every tensor holds, in real units."""
        with stderr_hidden():
            interpreter = Interpreter(
                model_content=self.write(),
                experimental_preserve_all_tensors=True,
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
            interpreter.allocate_tensors()
        computed = [(n, tensor) for n, tensor in enumerate(self.tensors()) if tensor.value is None]
        for window in windows:
            if self.input.steps is not None:
                window = np.rint(window / self.input.steps) + self.input.zero
            interpreter.set_tensor(0, window[None].astype(self.input.dtype))
            interpreter.invoke()
            yield {tensor: real(tensor, interpreter.get_tensor(n)) for n, tensor in computed}

    def copy(self) -> "Graph":
        return copy.deepcopy(self)

    def tensors(self) -> list[Tensor]:
        used = [t for op in self.operators for t in (*op.inputs, op.output, *op.further_outputs)]
        return list(dict.fromkeys([self.input, *used]))

    def named(self, *names: str) -> list[Operator]:
        return [op for op in self.operators if op.name in names]

    def maker(self, tensor: Tensor, *names: str) -> Operator | None:
        """The operator that gives `tensor`, if it has one of `names`."""
        return next((op for op in self.named(*names) if op.output is tensor), None)

    def only_reader(self, tensor: Tensor, *names: str) -> Operator | None:
        """The one operator that takes `tensor`, if it has one of `names`."""
        readers = [op for op in self.operators if tensor in op.inputs]
        is_only = len(readers) == 1 and tensor is not self.output
        return readers[0] if is_only and readers[0].name in names else None

    def bypass(self, op: Operator) -> None:
        """Remove it; its readers take its first input instead."""
        self.operators.remove(op)
        for other in self.operators:
            other.inputs = [op.inputs[0] if t is op.output else t for t in other.inputs]
        self.output = op.inputs[0] if self.output is op.output else self.output

    def insert_before(self, op: Operator, new: Operator) -> Tensor:
        self.operators.insert(self.operators.index(op), new)
        return new.output

    def take_sizes(self, other: "Graph") -> None:
        """From the same graph for another tile: its shapes, and the constants that state them."""
        for op, theirs in zip(*(g._shaping() for g in (self, other)), strict=True):
            for tensor, their in zip(op.inputs, theirs.inputs, strict=True):
                if their.value is None or their.dtype.kind == "i":
                    tensor.shape, tensor.value = their.shape, their.value
            op.output.shape = theirs.output.shape
        for op in self.named(*ELEMENTWISE):
            op.output.shape = np.broadcast_shapes(*(tensor.shape for tensor in op.inputs))

    def _shaping(self) -> list[Operator]:
        return [op for op in self.operators if op.name not in ELEMENTWISE]

    def peak_activation_bytes(self, item_size: int | None = None) -> int:
        born, last_read = {self.input: 0}, {self.output: len(self.operators)}
        for time, op in enumerate(self.operators):
            last_read |= dict.fromkeys(op.inputs, time)
            born |= dict.fromkeys([op.output, *op.further_outputs] if op.sources else [], time)
        sizes = {t: math.prod(t.shape) * (item_size or t.dtype.itemsize) for t in born}
        return max(
            sum(size for t, size in sizes.items() if born[t] <= time <= last_read.get(t, 0))
            for time in range(len(self.operators))
        )


def real(tensor: Tensor, levels: np.ndarray) -> np.ndarray:
    """What a tensor's stored values stand for."""
    if tensor.steps is None:
        return levels
    shape = [-1 if axis == tensor.axis else 1 for axis in range(levels.ndim)]
    return (levels.astype(np.float32) - tensor.zero) * np.reshape(tensor.steps, shape).astype("f")


def _quantization(stored: schema.TensorT) -> dict[str, Any]:
    if (given := stored.quantization) is None or given.scale is None:
        return {}
    return {"steps": given.scale, "zero": int(given.zeroPoint[0]), "axis": given.quantizedDimension}


def _code(name: str) -> schema.OperatorCodeT:
    code = schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, name)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    return code


def _stored(tensor: Tensor, buffers: list[schema.BufferT]) -> schema.TensorT:
    stored = schema.TensorT()
    stored.shape, stored.type, stored.name = list(tensor.shape), _TYPES[tensor.dtype], ""
    stored.buffer = len(buffers)
    buffers.append(schema.BufferT())
    if tensor.value is not None:
        buffers[-1].data = np.frombuffer(tensor.value.astype(tensor.dtype).tobytes(), np.uint8)
    if tensor.steps is not None:
        stored.quantization = quantization = schema.QuantizationParametersT()
        quantization.scale = np.ravel(tensor.steps).astype(np.float32)
        quantization.zeroPoint = np.full(len(quantization.scale), tensor.zero, np.int64)
        quantization.quantizedDimension = tensor.axis
    return stored
