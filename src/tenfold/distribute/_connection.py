"""This process's connection to the other workers. `jax.distributed` makes it, and XLA's collectives use it.

A collective whose members disagree about its size would end their processes. So each exchange begins by gathering a
header of fixed size, which says what each worker is doing, and which carries a small value along.
"""

from __future__ import annotations

import atexit
import concurrent.futures
import contextlib
import functools
import os
import socket
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tenfold.backends import devices, hardware
from tenfold.core import errors
from tenfold.ops import jax_settings
from tenfold.ops.rules import Array

# After so long without a sign of life from a worker, JAX ends the others.
SILENCE_SECONDS = 20
INLINE_BYTES = 496
_HEADER = np.dtype([("purpose", "<u8"), ("size", "<u8"), ("inline", np.uint8, INLINE_BYTES)])
# No checksum has this value.
_ENDED = 1 << 32
_DAY = 86400
_RESTART = "Start all the workers again, and they can resume from the last checkpoint."


class Connection:
    """Every worker must make the same calls, in the same order."""

    def __init__(self, addresses: Sequence[str], number: int, patience: float) -> None:
        self.addresses, self.number = tuple(addresses), number
        # How long an exchange may take. With `None` it waits for as long as the others live.
        self.timeout: float | None = None
        self._lock = threading.RLock()
        self._failure: Any = None
        # Whether JAX's own farewell, which waits for every worker, would never end.
        self._is_cut_off = False
        self._process = os.getpid()
        start = functools.partial(self._start, _listening_address(addresses[0]) if not number else None, patience)
        try:
            _within(patience, start)
        except TimeoutError:
            self._is_cut_off = True
            raise errors.DeadlineExceededError(
                None,
                None,
                f"Not all {len(addresses)} workers have arrived at {addresses[0]} after {patience:g} seconds.\n\n"
                "Check that they have all started, with the same cluster in TF_CONFIG, and can reach that address. "
                "TENFOLD_START_TIMEOUT sets the number of seconds.",
            ) from None
        finally:
            atexit.register(self._leave)

    def _start(self, listening_address: str | None, patience: float) -> None:
        # That service would catch SIGTERM, and leave the process running.
        jax.config.update("jax_enable_preemption_service", False)
        try:
            jax.distributed.initialize(
                self.addresses[0],
                len(self.addresses),
                self.number,
                # TF_CONFIG says it all, so no scheduler or cloud service is to be asked.
                cluster_detection_method="deactivate",
                coordinator_bind_address=listening_address,
                # JAX aborts the process when this runs out, so the error above must come first.
                initialization_timeout=int(patience) + 60,
                heartbeat_timeout_seconds=SILENCE_SECONDS,
                shutdown_timeout_seconds=_DAY,
            )
        except RuntimeError as error:
            self._failure = errors.FailedPreconditionError(None, None, str(error))
            raise RuntimeError(
                "Workers must connect before anything is compiled, so make the strategy at the start of the program. "
                f"JAX says: {error}"
            ) from None
        hardware.start()
        # A worker's first GPU may be one that is hidden.
        carriers = jax.devices("cpu" if devices.layout.hidden_gpus else None)
        first = {device.process_index: device for device in reversed(carriers)}
        mesh = Mesh(np.array([first[number] for number in sorted(first)]), "worker")
        self._by_worker, everywhere = NamedSharding(mesh, PartitionSpec("worker")), NamedSharding(mesh, PartitionSpec())
        self._gather = jax.jit(lambda rows: rows, out_shardings=everywhere)
        self._sum = jax.jit(lambda rows: rows.sum(0, rows.dtype), out_shardings=everywhere)
        # The workers open their sockets for the first collective, and wait only briefly for each other to do so.
        with _output_as_errors():
            self._collective(self._gather, np.zeros(_HEADER.itemsize, np.uint8))

    def _collective(self, program: Callable[[Any], Any], row: Array) -> Array:
        """`program` of the matrix that has a row from each worker."""
        with jax_settings.for_running():
            rows = jax.make_array_from_callback((len(self.addresses), len(row)), self._by_worker, lambda _: row[None])
            return np.asarray(program(rows).addressable_data(0))

    def _run(self, program: Callable[[Any], Any], row: Array) -> Array:
        if self._failure is not None:
            raise type(self._failure)(None, None, self._failure.message)
        # Whatever interrupts a collective leaves the workers out of step.
        self._is_cut_off = True
        try:
            call = functools.partial(self._collective, program, row)
            result = call() if self.timeout is None else _within(self.timeout, call)
        except TimeoutError:
            self._fail(errors.DeadlineExceededError, f"The other workers have not answered in {self.timeout} seconds.")
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            self._fail(errors.UnavailableError, f"Another worker has died, or cannot be reached. JAX says: {error}")
        self._is_cut_off = False
        return result

    def _fail(self, kind: Any, reason: str, advice: str = _RESTART) -> NoReturn:
        self._failure = kind(None, None, f"{reason}\n\n{advice}")
        raise kind(None, None, f"{reason}\n\n{advice}") from None

    def _headers(self, purpose: int, data: Array) -> Array:
        header = np.zeros(1, _HEADER)
        header["purpose"], header["size"] = purpose, len(data)
        if len(data) <= INLINE_BYTES:
            header["inline"][0, : len(data)] = data
        return self._run(self._gather, header.view(np.uint8)).view(_HEADER)[:, 0]

    def _agree(self, purpose: str, data: Array) -> Array:
        """The workers' headers, given that they all have this `purpose`."""
        code = zlib.crc32(purpose.encode())
        headers = self._headers(code, data)
        for number, theirs in enumerate(headers["purpose"].tolist()):
            if theirs == _ENDED:
                self._fail(errors.UnavailableError, f"Worker {number} has ended, while this one waits for it.")
            if theirs != code:
                self._fail(
                    errors.FailedPreconditionError,
                    f"The workers are out of step: this one came to {purpose:.300}, and worker {number} did not.",
                    "Every worker must make the same variables, run the same steps and read the same metrics.",
                )
        return headers

    def gather(self, purpose: str, data: Array) -> list[Array]:
        """Each worker's vector of bytes."""
        with self._lock:
            headers = self._agree(purpose, data)
            longest = int(headers["size"].max())
            rows = headers["inline"] if longest <= INLINE_BYTES else self._run(self._gather, _padded(data, longest))
        return [row[:size] for row, size in zip(rows, headers["size"].tolist(), strict=True)]

    def broadcast(self, purpose: str, data: Array) -> Array:
        """The chief's vector of bytes."""
        data = data[:0] if self.number else data
        with self._lock:
            chiefs = self._agree(purpose, data)[0]
            size = int(chiefs["size"])
            return (chiefs["inline"] if size <= INLINE_BYTES else self._run(self._sum, _padded(data, size)))[:size]

    def sum(self, purpose: str, vector: Array) -> Array:
        """The sum of the workers' vectors, whose length and dtype follow from `purpose`."""
        with self._lock:
            headers = self._agree(purpose, vector.view(np.uint8))
            if vector.nbytes > INLINE_BYTES:
                return self._run(self._sum, vector)
        return headers["inline"][:, : vector.nbytes].copy().view(vector.dtype).sum(0, vector.dtype)

    def _leave(self) -> None:
        """Tell the others that this one has ended. Each finds that out when it next needs this one, or ends too."""
        if os.getpid() != self._process:
            return
        if self._failure is None and not self._is_cut_off:
            self.timeout = None
            # If XLA tires of waiting for a worker that has more to do, JAX's farewell goes on waiting.
            with contextlib.suppress(errors.OpError):
                self._headers(_ENDED, np.zeros(0, np.uint8))
        elif self._is_cut_off:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(1)


@contextlib.contextmanager
def _output_as_errors() -> Iterator[None]:
    """Gloo reports its connections on standard output, which belongs to the program."""
    sys.stdout.flush()
    output = os.dup(1)
    try:
        os.dup2(2, 1)
        yield
    finally:
        os.dup2(output, 1)
        os.close(output)


def _padded(data: Array, size: int) -> Array:
    """Each length is compiled for, so there are only four between one power of two and the next."""
    step = 1 << max(size.bit_length() - 3, 0)
    return np.pad(data, (0, -(-size // step) * step - len(data)))


def _within(seconds: float, call: Callable[[], Any]) -> Any:
    """What `call` gives, or `TimeoutError`. The thread of a call that never returns does not keep the process alive."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="tenfold-workers", daemon=True).start()
    return future.result(seconds)


def _listening_address(address: str) -> str:
    """Where the chief listens: only at the address that the cluster gives it, and not on every interface."""
    address = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", address)
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), int(port)), family=family).close()
    except (OSError, ValueError) as error:
        raise errors.UnavailableError(
            None,
            None,
            f"The chief cannot listen at {address}: {error}\n\nGive it a free port at an address of this machine. "
            "Behind address translation, set JAX_COORDINATOR_BIND_ADDRESS to its own side of that.",
        ) from None
    return address
