"""Run an exported model with LiteRT."""

import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from retina_tf.core.errors import InputError
from retina_tf.core.quiet import stderr_hidden
from retina_tf.core.threads import core_count
from retina_tf.runtime.samples import as_network
from retina_tf.runtime.tiling import Network, even_tile, upscale_tiles

FORMAT = 1
LABEL = "retina-tf:"  # begins the output tensor's name; JSON with the model's contract follows
TILE = 144  # for models that take any size: small enough that activations stay in the cache


class TiledModel:
    """A `.tflite` file that turns a tile and its halo into the tile, enlarged."""

    def __init__(self, path: str | Path, *, threads: int | None = None, delegate: Any = None):
        self._content = Path(path).read_bytes()
        self._delegates = [delegate] if delegate else []
        self._threads = 1 if delegate else threads or core_count()
        self._lock = threading.Lock()
        try:
            with stderr_hidden():  # where LiteRT announces its delegate
                first = _Session(self._content, self._delegates)
        except (ValueError, RuntimeError) as error:
            wanted = "a model that the delegate takes" if delegate else "a TFLite model"
            raise InputError(f"{path}: damaged, or not {wanted}") from error
        if not first.output["name"].startswith(LABEL):
            raise InputError(f"{path}: not made by retina-tf export")
        contract = json.loads(first.output["name"].removeprefix(LABEL))
        if contract["format"] > FORMAT:
            raise InputError(f"{path}: made by a newer retina-tf; upgrade to run it")
        self.scale: int = contract["scale"]
        self.halo: int = contract["halo"]
        self.dtype = np.dtype(np.uint8 if first.is_signed else first.input["dtype"])
        side = int(first.input["shape"][1]) - 2 * self.halo
        self._fixed_tile = (side, side) if delegate or not contract["resizable"] else None
        self._sessions = [first]

    def run(
        self, frame: np.ndarray, adapt: Callable[[Network], Network] = lambda network: network
    ) -> np.ndarray:
        """Over an HxWxC frame. `adapt` fits the model to the frame's type and channels."""
        tile = self._fixed_tile or even_tile(frame.shape, TILE)
        tiles = -(-frame.shape[0] // tile[0]) * -(-frame.shape[1] // tile[1])
        with self._lock:
            while len(self._sessions) < min(self._threads, tiles):
                self._sessions.append(_Session(self._content, self._delegates))
            networks = list(map(adapt, self._sessions))
            return upscale_tiles(frame, networks, scale=self.scale, halo=self.halo, tile=tile)


class Upscaler(TiledModel):
    """Upscales whole frames with a `.tflite` file made by `retina-tf export`.

    `delegate` is what `ai_edge_litert.interpreter.load_delegate` returns. Without one, tiles are
    shared among `threads` threads, by default one for each core.
    """

    def __call__(self, frame: np.ndarray, *, gain: float = 1.0) -> np.ndarray:
        """HxW or HxWx3 RGB in; the same type out. An int8 model takes only uint8.

        A float model sees the pixels times `gain`, which is then undone.
        """
        if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)) or frame.size == 0:
            raise InputError(f"a frame of shape {frame.shape} is neither HxW nor HxWx3")
        if self.dtype == np.uint8 != frame.dtype:
            raise InputError(f"an int8 model would lose {frame.dtype} precision; export float32")
        output = self.run(np.atleast_3d(frame), lambda model: as_network(model, self.dtype, gain))
        return output.reshape(output.shape[:2] + frame.shape[2:])


class _Session:
    """One single-threaded interpreter. Whole tiles on threads beat threads within a tile."""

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
            interpreter.resize_tensor_input(self.input["index"], shape)
            interpreter.allocate_tensors()
            self._shape = shape
        given, taken = (interpreter.tensor(side["index"]) for side in (self.input, self.output))
        given()[0] = (window ^ 128).view(np.int8) if self.is_signed else window
        interpreter.invoke()
        return taken()[0].view(np.uint8) ^ 128 if self.is_signed else taken()[0].copy()
