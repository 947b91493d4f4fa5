"""Run a model on LiteRT's GPU accelerator, which only `CompiledModel` reaches."""

import functools
import math
import os
import threading
from pathlib import Path

import ai_edge_litert
import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options
from ai_edge_litert.environment import Environment, EnvironmentOptions, LogSeverity

from retina_tf.core import pixels
from retina_tf.core.errors import InputError
from retina_tf.core.quiet import is_debugging, stderr_hidden
from retina_tf.runtime import vulkan
from retina_tf.runtime.tiling import Network, haloed_spans, upscale_tiles

_NO_GPU = "device gpu: no usable GPU was found"
_NOT_ACCELERATED = "not accelerated"  # in LiteRT's error, if an operator would need the CPU
_lock = threading.Lock()  # the models share one device


class GpuSession:
    """For windows of the file's own shape. Any thread may call it, and they take turns."""

    def __init__(self, content: bytes, label: str) -> None:
        # With no CPU among the accelerators, LiteRT fails where it would fall back.
        options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True))
        environment = _environment()
        try:
            with _lock, stderr_hidden():
                self.model = CompiledModel.from_buffer(content, None, environment, options)
                self._inputs = self.model.create_input_buffers(0)
                self._outputs = self.model.create_output_buffers(0)
        except RuntimeError as error:
            if _NOT_ACCELERATED in str(error):
                raise InputError(f"{label}: the GPU cannot run all its operators") from error
            raise InputError(f"{_NO_GPU}; is its driver installed?") from error
        self._shape = self._outputs[0].get_tensor_details()["shape"][1:]

    def __call__(self, window: np.ndarray) -> np.ndarray:
        _environment()  # which refuses in a forked child
        with _lock:
            self._inputs[0].write(window)
            self.model.run_by_index(0, self._inputs, self._outputs)
            return self._outputs[0].read(math.prod(self._shape), window.dtype).reshape(self._shape)


def for_any_window(network: Network, side: int, halo: int, scale: int) -> Network:
    """A haloed model's windows of other sizes are run in tiles, since to resize is to recompile."""

    def run(window: np.ndarray) -> np.ndarray:
        if window.shape[:2] == (side, side):
            return network(window)
        height, width = (length - 2 * halo for length in window.shape[:2])
        rows, columns = (
            [
                span._replace(window=slice(span.kept.start, span.kept.start + side))
                for span in haloed_spans(length, side - 2 * halo, halo)
            ]
            for length in (height, width)
        )
        output = upscale_tiles(window, [network], scale, rows, columns)
        return output[: height * scale, : width * scale]

    return run


def check_against_cpu(gpu: Network, cpu: Network, window: np.ndarray, label: str) -> None:
    """A shader that fails to compile is only logged, and then its pixels are wrong."""
    with stderr_hidden():
        difference = pixels.to_float(gpu(window)) - pixels.to_float(cpu(window))
    if not np.abs(difference).mean() <= 1 / 255:
        raise InputError(f"{label}: the GPU gives other pixels than the CPU; update its driver")


def _environment() -> Environment:
    environment, process = _started()
    if process != os.getpid():
        raise InputError('device gpu: a forked process cannot use it; use the "spawn" method')
    return environment


@functools.cache
def _started() -> tuple[Environment, int]:
    with stderr_hidden():
        if name := vulkan.unasked_emulator():
            raise InputError(f"{_NO_GPU}, only {name}, which emulates one on the CPU")
        options = EnvironmentOptions(
            runtime_path=str(Path(ai_edge_litert.__file__).parent),
            min_logger_severity=None if is_debugging() else LogSeverity.ERROR,
        )
        return Environment.create(options=options), os.getpid()
