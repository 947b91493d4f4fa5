"""The one interface behind which LiteRT and Keras run a model over whole frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from retina_tf.core.errors import InputError
from retina_tf.core.limit import check_threads
from retina_tf.core.pixels import from_float, to_float
from retina_tf.core.threads import core_count
from retina_tf.runtime import tiling
from retina_tf.runtime.contract import Contract
from retina_tf.runtime.surround import Surround
from retina_tf.runtime.tiling import Network, Span

DEVICES = ("cpu", "gpu")
TILE = 192  # for models that take any size: small enough that activations stay in the cache


def check_device(device: str) -> None:
    if not isinstance(device, str) or device not in DEVICES:
        raise InputError(f"device {device!r}: not one of {', '.join(DEVICES)}")


class Runner(ABC):
    """Whole tiles on threads beat threads within a tile. By default there is one for each core."""

    contract: Contract
    dtype: np.dtype  # of the windows that the model takes
    inset: bool  # whether it gives the whole window, and not the tile alone
    fixed_tile: int | None = None
    skips_black = False  # for a resizable, haloed model that leaves black as it is: see `Surround`

    def __init__(self, *, threads: int | None = None, device: str = "cpu") -> None:
        check_device(device)
        check_threads(threads)
        self.device = device
        self._threads = threads or (None if device == "cpu" else 1)
        self._idle: list[Network] = []

    @abstractmethod
    def new_network(self) -> Network:
        """From one HxWxC window to its result. One thread at a time calls it."""

    @property
    def threads(self) -> int:
        return self._threads or core_count()

    @property
    def scale(self) -> int:
        return self.contract.scale

    def __call__(self, frame: np.ndarray, *, gain: float = 1.0) -> np.ndarray:
        """Upscale an HxW or HxWx3 RGB array, keeping its type. An int8 model takes only uint8.

        A float model sees the pixels times `gain`, which is then undone.
        """
        if not isinstance(frame, np.ndarray):
            raise InputError(f"a frame is a numpy array, not {type(frame).__name__}")
        if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)) or frame.size == 0:
            raise InputError(f"a frame of shape {frame.shape} is neither HxW nor HxWx3")
        if self.dtype == np.uint8 != frame.dtype:
            raise InputError(f"an int8 model would lose {frame.dtype} precision; export float32")
        output = self.run(np.atleast_3d(frame), lambda network: self._adapted(network, gain))
        return output.reshape(output.shape[:2] + frame.shape[2:])

    def run(
        self, frame: np.ndarray, adapt: Callable[[Network], Network] = lambda network: network
    ) -> np.ndarray:
        """Over an HxWxC frame. `adapt` fits the model to the frame's type and channels."""
        if self.skips_black and frame.shape[0] * frame.shape[1] > TILE**2:
            surround = Surround(frame, self.contract, TILE)
            if surround.is_worth_skipping():
                with self._borrowed(max(surround.tile_count(), 1)) as networks:
                    return surround.upscale([*map(adapt, networks)])
        rows, columns = map(self._spans, frame.shape[:2])
        with self._borrowed(len(rows) * len(columns)) as networks:
            return tiling.upscale_tiles(frame, [*map(adapt, networks)], self.scale, rows, columns)

    @contextmanager
    def _borrowed(self, windows: int) -> Iterator[list[Network]]:
        """Without a lock, which a forked child could inherit while it is held."""
        networks = [self._borrow() for _ in range(min(self.threads, windows))]
        try:
            yield networks
        finally:
            self._idle += networks

    def _borrow(self) -> Network:
        try:
            return self._idle.pop()
        except IndexError:
            return self.new_network()

    def _spans(self, length: int) -> list[Span]:
        contract, halo = self.contract, self.contract.halo
        if halo is None:
            return tiling.inset_spans(length, contract.aligned(length), contract)
        tile = self.fixed_tile or contract.aligned(tiling.even_tile(length, max(TILE, 4 * halo)))
        if not self.inset:
            return tiling.haloed_spans(length, tile, halo)
        side = tile + 2 * halo
        side = side if self.fixed_tile else min(side, contract.aligned(length))
        return tiling.inset_spans(length, side, contract)

    def _adapted(self, network: Network, gain: float) -> Network:
        """Takes grey or RGB windows of any type."""

        def any_channels(window: np.ndarray) -> np.ndarray:
            if window.shape[2] == self.contract.channels:
                return network(window)
            if window.shape[2] == 1:
                return network(window.repeat(3, axis=2))[..., 1:2]
            return np.dstack([network(plane) for plane in np.dsplit(window, 3)])

        def any_type(window: np.ndarray) -> np.ndarray:
            if gain == 1:
                return from_float(any_channels(to_float(window)), window.dtype)
            return from_float(any_channels(to_float(window) * gain) / gain, window.dtype)

        return any_channels if self.dtype == np.uint8 else any_type
