"""Reach a Dask cluster."""

import socket
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from retina_tf.errors import InputError


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Paths can name patients, so they leave this machine only under TLS."""
    try:
        from distributed import Client, KilledWorker, comm
    except ImportError as error:
        raise InputError(f"{address}: needs Dask; install retina-tf's dask extra") from error
    try:
        is_encrypted = comm.parse_address(address)[0] in ("tls", "wss")
        if not (is_encrypted or _is_this_machine(comm.get_address_host(address))):
            raise ValueError("a scheduler on another machine needs a tls:// address")
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{address}: {error}") from error
    with client:
        try:
            yield client.get_executor(pure=False)  # a job's result depends on the files
        except (CancelledError, KilledWorker) as error:
            raise InputError(f"{address}: the cluster lost its work; run again") from error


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
