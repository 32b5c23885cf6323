"""`tenfold run --workers N`: one command as each worker of a cluster on this machine."""

from __future__ import annotations

import contextlib
import json
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

MAX_WORKERS = 256
# Once one worker has failed, the others get so long to stop by themselves, and then again to heed SIGTERM.
GRACE_SECONDS = 5
_POLL_SECONDS = 0.05


def run_workers(count: int, command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Waits for them all, and gives the exit status of the first that failed. None outlives this call."""
    cluster = {"worker": _free_addresses(count)}
    workers: list[subprocess.Popen[bytes]] = []
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        for index in range(count):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            stdin = subprocess.DEVNULL if index else None
            workers.append(subprocess.Popen(command, env={**environment, "TF_CONFIG": config}, stdin=stdin))
        status = _first_failure(workers)
        _wait(workers)
        return status
    except KeyboardInterrupt:  # A terminal sends it to the workers too.
        _wait(workers)
        return 128 + signal.SIGINT
    finally:
        for stop in (subprocess.Popen.terminate, subprocess.Popen.kill):
            for worker in workers:
                stop(worker)
            _wait(workers)


def _free_addresses(count: int) -> list[str]:
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


def _first_failure(workers: Sequence[subprocess.Popen[bytes]]) -> int:
    while True:
        statuses = [worker.poll() for worker in workers]
        for index, status in enumerate(statuses):
            if status:
                how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
                print(f"tenfold run: worker {index} {how}.", file=sys.stderr)
                return status if status > 0 else 128 - status
        if None not in statuses:
            return 0
        time.sleep(_POLL_SECONDS)


def _wait(workers: Sequence[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for worker in workers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.wait(max(deadline - time.monotonic(), 0))
