"""Run an exported model with LiteRT."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from retina_tf.core.errors import InputError
from retina_tf.core.pixels import from_float
from retina_tf.core.quiet import stderr_hidden
from retina_tf.runtime.contract import Contract
from retina_tf.runtime.runner import Runner
from retina_tf.runtime.tiling import Network

FORMAT = 2  # the newest. A file is of format 1 unless it is inset
LABEL = "retina-tf:"  # begins the output tensor's name; JSON with the model's contract follows
MODEL, CARD = "model.tflite", "model.json"  # in an export's folder


class Upscaler(Runner):
    """Upscales whole frames with a `.tflite` file made by `retina-tf export`, or with its bytes.

    Args:
        path: The file, or its content.
        threads: How many tiles run at once. By default, one for each core.
        device: "cpu" or "gpu". On a GPU every operator runs there, in float32.
        delegate: What `ai_edge_litert.interpreter.load_delegate` returns, as for a board's NPU.

    Raises:
        InputError: If the file is not such an export, or no GPU can run it.
    """

    def __init__(
        self,
        path: str | os.PathLike | bytes,
        *,
        threads: int | None = None,
        device: str = "cpu",
        delegate: Any = None,
    ) -> None:
        super().__init__(threads=1 if delegate else threads, device=device)
        if not isinstance(path, str | os.PathLike | bytes):
            raise InputError(f"a model is a .tflite file's path, not {type(path).__name__}")
        self._content, path = (
            (path, MODEL) if isinstance(path, bytes) else (_read(Path(path)), path)
        )
        self._gpu: Network | None = None
        self._delegates = [delegate] if delegate else []
        try:
            with stderr_hidden():  # where LiteRT announces its delegate
                first = _Session(self._content, self._delegates)
        except (ValueError, RuntimeError) as error:
            wanted = "a model that the delegate takes" if delegate else "a TFLite model"
            raise InputError(f"{path}: damaged, or not {wanted}") from error
        if not first.output["name"].startswith(LABEL):
            raise InputError(f"{path}: not made by retina-tf export")
        stated = json.loads(first.output["name"].removeprefix(LABEL))
        if stated["format"] > FORMAT:
            raise InputError(f"{path}: made by a newer retina-tf; upgrade to run it")
        _, side, _, channels = map(int, first.input["shape"])
        self.halo: int = stated["halo"]
        self.contract = Contract(stated["scale"], self.halo, stated.get("alignment", 1), channels)
        self.dtype = np.dtype(np.uint8 if first.is_signed else first.input["dtype"])
        self.inset = stated.get("inset", False)
        is_resizable = stated["resizable"] and device == "cpu" and not delegate
        self.fixed_tile = None if is_resizable else side - 2 * self.halo
        if device == "gpu" and not delegate:
            self._gpu = self._on_gpu(first, str(path))
        self._idle.append(self._gpu or first)

    def new_network(self) -> Network:
        return self._gpu or _Session(self._content, self._delegates)

    def _on_gpu(self, cpu: "_Session", label: str) -> Network:
        from retina_tf.runtime import gpu

        session = gpu.GpuSession(self._content, label)
        network = _unsigned(session) if cpu.is_signed else session
        noise = np.random.default_rng(0).uniform(0.45, 0.55, cpu.input["shape"][1:])
        gpu.check_against_cpu(network, cpu, from_float(noise, self.dtype), label)
        if self.inset:
            return network
        return gpu.for_any_window(network, len(noise), self.halo, self.scale)


def _unsigned(network: Network) -> Network:
    return lambda window: network((window ^ 128).view(np.int8)).view(np.uint8) ^ 128


def _read(path: Path) -> bytes:
    """An export's model must be the one that its card describes."""
    content, card = path.read_bytes(), path.with_name(CARD)
    if path.name == MODEL and card.is_file():
        stated = card.read_bytes()
        if (
            b'"retina_tf_export"' in stated
            and b'"sha256"' in stated  # which only the card of a TFLite file has
            and hashlib.sha256(content).hexdigest().encode() not in stated
        ):
            raise InputError(
                f"{path}: damaged or replaced: it does not match the checksum in {CARD}"
            )
    return content


class _Session:
    """One single-threaded interpreter."""

    def __init__(self, content: bytes, delegates: list[Any]) -> None:
        self._interpreter = Interpreter(
            model_content=content, experimental_delegates=delegates, num_threads=1
        )
        self._interpreter.allocate_tensors()
        self.input = self._interpreter.get_input_details()[0]
        self.output = self._interpreter.get_output_details()[0]
        self.is_signed = self.input["dtype"] == np.int8  # as the shipped files are
        self._shape = tuple(self.input["shape"])

    def __call__(self, window: np.ndarray) -> np.ndarray:
        interpreter, shape = self._interpreter, (1, *window.shape)
        if shape != self._shape:
            self._shape = ()  # in case the next lines fail
            interpreter.resize_tensor_input(self.input["index"], shape)
            interpreter.allocate_tensors()
            self._shape = shape
        given, taken = (interpreter.tensor(side["index"]) for side in (self.input, self.output))
        given()[0] = (window ^ 128).view(np.int8) if self.is_signed else window
        interpreter.invoke()
        return taken()[0].view(np.uint8) ^ 128 if self.is_signed else taken()[0].copy()
