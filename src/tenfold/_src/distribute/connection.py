"""This process's connection to the other workers. `jax.distributed` makes it, and XLA's collectives use it.

A collective whose members disagree about its size would end their processes. So each exchange begins by gathering a
header, which says what each worker is doing. Its size follows from the exchanges that they have agreed on so far, and
leaves room for the value that came next the last time. So a training step's sums, unless large, need nothing more.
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
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NoReturn

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tenfold._src.backends import devices, hardware
from tenfold._src.backends.xla.collectives import DeviceGroup, over_mesh
from tenfold._src.core import errors
from tenfold._src.core.buffers import Buffer, Value
from tenfold._src.core.placement import Device
from tenfold._src.ops import jax_settings
from tenfold._src.ops.rules import Array

# After so long without a sign of life from a worker, JAX ends the others.
SILENCE_SECONDS = 20
# Every header has room for a value of this many bytes.
LEAST_ROOM = 496
# Past this many bytes from all the others together, an all-reduce is worth an exchange of its own.
MOST_CARRIED = 2**18
_MOST_REMEMBERED = 4096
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
        # The purpose of the latest exchange and, by purpose, the room in the header that follows.
        self._latest, self._room_after = 0, dict[int, int]()
        self._groups: dict[Hashable, DeviceGroup] = {}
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
        if not hardware.gpus():
            _stop_preempting()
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
        self._by_worker = NamedSharding(mesh, PartitionSpec("worker"))
        self._gather = over_mesh(mesh, lambda row: jax.lax.all_gather(row, "worker"))
        self._sum = over_mesh(mesh, lambda row: jax.lax.psum(row, "worker"))
        # The workers open their sockets for the first collective, and wait only briefly for each other to do so.
        with _output_as_errors():
            self._collective(self._gather, np.zeros(_header(LEAST_ROOM).itemsize, np.uint8))

    def _collective(self, program: Callable[[Any], Any], row: Array) -> Array:
        """What `program` gives this worker, when each gives it a vector."""
        with jax_settings.for_running():
            rows = jax.make_array_from_callback((len(self.addresses) * len(row),), self._by_worker, lambda _: row)
            return np.asarray(program(rows).addressable_data(0))

    def _run(self, program: Callable[[Any], Any], row: Array) -> Array:
        return self._guarded(functools.partial(self._collective, program, row))

    def _guarded(self, call: Callable[[], Any]) -> Any:
        if self._failure is not None:
            raise type(self._failure)(None, None, self._failure.message)
        # Whatever interrupts a collective leaves the workers out of step.
        self._is_cut_off = True
        try:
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
        room = self._room_after.get(self._latest, LEAST_ROOM)
        header = np.zeros(1, _header(room))
        header["purpose"], header["size"] = purpose, len(data)
        if len(data) <= room:
            header["inline"][0, : len(data)] = data
        return self._run(self._gather, header.view(np.uint8)).view(header.dtype)[:, 0]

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
        self._latest = code
        return headers

    def gather(self, purpose: str, data: Array) -> list[Array]:
        """Each worker's vector of bytes."""
        with self._lock:
            headers = self._agree(purpose, data)
            longest = int(headers["size"].max())
            rows = headers["inline"]
            if longest > rows.shape[1]:
                rows = self._run(self._gather, _padded(data, longest))
        return [row[:size] for row, size in zip(rows, headers["size"].tolist(), strict=True)]

    def broadcast(self, purpose: str, data: Array) -> Array:
        """The chief's vector of bytes."""
        data = data[:0] if self.number else data
        with self._lock:
            chiefs = self._agree(purpose, data)[0]
            size, inline = int(chiefs["size"]), chiefs["inline"]
            return (inline if size <= len(inline) else self._run(self._sum, _padded(data, size)))[:size]

    def sum(self, purpose: str, vector: Array) -> Array:
        """The sum of the workers' vectors, whose length and dtype follow from `purpose`."""
        with self._lock:
            before = self._latest
            rows = self._agree(purpose, vector.view(np.uint8))["inline"]
            if vector.nbytes > rows.shape[1]:
                if vector.nbytes * (len(rows) - 1) <= MOST_CARRIED and len(self._room_after) < _MOST_REMEMBERED:
                    self._room_after[before] = _rounded_up(vector.nbytes)
                return self._run(self._sum, vector)
        return functools.reduce(np.add, [row[: vector.nbytes].view(vector.dtype) for row in rows])

    def sum_on(
        self, purpose: str, own: tuple[Device, ...], columns: Sequence[Sequence[Value]], divisor: int
    ) -> list[Buffer]:
        """As `DeviceGroup.sum`, over the accelerators that each worker has as its `own`."""
        with self._lock:
            homes = list(map(hardware.jax_device, own))
            parts = self.gather(f"{purpose} on {len(own)} GPUs each", np.array([x.id for x in homes]).view(np.uint8))
            ids = np.concatenate(parts).view(int).tolist()
            is_new = (key := (own, *ids)) not in self._groups
            if is_new:
                self._groups[key] = DeviceGroup(own, [x for x in jax.devices(homes[0].platform) if x.id in ids])

            def call() -> list[Buffer]:
                totals = self._groups[key].sum(columns, divisor)
                # A failure must show here, where it is known to be another worker's.
                jax.block_until_ready([total.data for total in totals])
                return totals

            with _output_as_errors() if is_new else contextlib.nullcontext():
                return self._guarded(call)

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


def _stop_preempting() -> None:
    """Keep the threads that this one starts, which are XLA's and Gloo's, from pre-empting others when they wake.

    Gloo's receiver spins while a sender holds its lock. If it takes that sender's core, it does so for a whole time
    slice, which is ten times as long as an exchange.
    """
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with contextlib.suppress(OSError):  # a sandbox may refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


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


@functools.cache
def _header(room: int) -> np.dtype[Any]:
    return np.dtype([("purpose", "<u8"), ("size", "<u8"), ("inline", np.uint8, room)])


def _rounded_up(size: int) -> int:
    """Each length is compiled for, so there are only four between one power of two and the next."""
    step = 1 << max(size.bit_length() - 3, 0)
    return -(-size // step) * step


def _padded(data: Array, size: int) -> Array:
    return np.pad(data, (0, _rounded_up(size) - len(data)))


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
