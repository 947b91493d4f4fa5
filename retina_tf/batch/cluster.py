"""Reach a Dask cluster."""

import socket
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor
from typing import Any

from retina_tf.core.errors import InputError


class Cluster(Executor):
    """Gives Dask's own futures, since those of its executor hang when the scheduler is lost."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(f"{address}: needs Dask; install retina-tf's dask extra") from error
        try:
            _check(address)
            self._address, self._client = address, Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{address}: {str(error) or error.__cause__}") from error

    def submit(self, function: Callable, /, *arguments: Any) -> Any:  # type: ignore[override]
        return self._client.submit(function, *arguments, pure=False)  # it depends on the files

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        is_lost = self._client.status != "running"
        self._client.close()
        if error and (is_lost or isinstance(error, CancelledError)):
            raise InputError(f"{self._address}: the cluster lost its work; run again") from error


def _check(address: str) -> None:
    """Paths can name patients, so they leave this machine only under TLS."""
    from distributed import Security, comm

    if comm.parse_address(address)[0] not in ("tls", "wss"):
        if not _is_this_machine(comm.get_address_host(address)):
            raise ValueError("a scheduler on another machine needs a tls:// address")
    elif not Security().get_connection_args("client")["ssl_context"]:
        raise ValueError("TLS needs certificates, in Dask's distributed.comm.tls settings")


def _is_this_machine(host: str) -> bool:
    """Only a machine's own addresses can be bound."""
    for family, kind, _, _, place in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM):
        try:
            with socket.socket(family, kind) as probe:
                probe.bind(place)
            return True
        except OSError:
            continue
    return False
