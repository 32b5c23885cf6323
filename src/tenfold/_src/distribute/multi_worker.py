"""`MultiWorkerMirroredStrategy`."""

from __future__ import annotations

import math
import os
import re
from typing import Any

from tenfold._src.backends.devices import devices_of
from tenfold._src.checkpoint import chief
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.distribute.cluster import EXAMPLE, ClusterResolver, TFConfigClusterResolver
from tenfold._src.distribute.collectives import ConnectedWorkers
from tenfold._src.distribute.options import CommunicationImplementation, CommunicationOptions
from tenfold._src.distribute.replicated import ReplicatedStrategy

START_SECONDS = 60
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\]):(\d{1,5})", re.ASCII)
# A process joins one cluster, once.
_joined: list[ConnectedWorkers] = []


class MultiWorkerMirroredStrategy(ReplicatedStrategy):
    """A replica on each GPU, or else on the CPU, of each worker in a cluster, which by default `TF_CONFIG` describes.

    Every worker must make it, before anything is compiled, and it waits until they all have.
    """

    def __init__(
        self, cluster_resolver: ClusterResolver | None = None, communication_options: CommunicationOptions | None = None
    ) -> None:
        self.cluster_resolver = cluster_resolver or TFConfigClusterResolver()
        try:
            addresses, number = _team(self.cluster_resolver)
        except ValueError as error:
            if cluster_resolver is not None:
                raise
            raise ValueError(f"TF_CONFIG is malformed: {error}\n\nIt should be like {EXAMPLE}") from None
        devices = devices_of("GPU") or devices_of("CPU")[:1]
        timeout = (communication_options or CommunicationOptions()).timeout_seconds or None
        workers = _join(addresses, number, timeout) if len(addresses) > 1 else None
        if workers is not None:
            with graph_scope(None):
                counts = workers.join(convert_to_tensor([len(devices_of("GPU"))]), 0).array.tolist()
            if len(set(counts)) > 1:
                raise ValueError(f"Every worker must have the same number of GPUs, but they have {counts}.")
        super().__init__(devices, workers)


class OlderMultiWorkerMirroredStrategy(MultiWorkerMirroredStrategy):
    """`MultiWorkerMirroredStrategy`, with the arguments that it first had."""

    def __init__(
        self, communication: Any = CommunicationImplementation.AUTO, cluster_resolver: ClusterResolver | None = None
    ) -> None:
        super().__init__(cluster_resolver, CommunicationOptions(implementation=communication))


def _team(resolver: ClusterResolver) -> tuple[list[str], int]:
    """The addresses of those that train together, with the chief's first, and this one's place among them."""
    cluster, job, index = resolver.cluster_spec(), resolver.task_type, resolver.task_id
    if not cluster or job == "evaluator":
        return [], 0
    if others := set(cluster.jobs) - {"chief", "worker", "evaluator"}:
        raise ValueError(f'the jobs can be "chief", "worker" and "evaluator", but there is {min(others)!r:.50}.')
    if "chief" in cluster.jobs and cluster.num_tasks("chief") > 1:
        raise ValueError("there can be only one chief.")
    tasks = [(name, i) for name in ("chief", "worker") if name in cluster.jobs for i in cluster.task_indices(name)]
    if (job, index) not in tasks:
        raise ValueError(f"this task has type {job!r:.50} and index {index}, and the cluster has no such task.")
    addresses = [cluster.task_address(*task) for task in tasks]
    for address in addresses:
        match = _ADDRESS.fullmatch(address)
        if match is None or not 0 < int(match[1]) < 65536:
            raise ValueError(f"{address!r:.200} is not an address of the form host:port.")
    if len(set(addresses)) < len(addresses):
        raise ValueError("two tasks have the same address.")
    return addresses, tasks.index((job, index))  # type: ignore[arg-type]


def _join(addresses: list[str], number: int, timeout: float | None) -> ConnectedWorkers:
    if not _joined:
        from tenfold._src.distribute.connection import Connection

        _joined.append(ConnectedWorkers(Connection(addresses, number, _patience(timeout))))
        chief.settings["is_elsewhere"] = number > 0
    connection = _joined[0].connection
    if (connection.addresses, connection.number) != (tuple(addresses), number):
        raise RuntimeError(f"This process has joined the cluster {connection.addresses}, and cannot join another.")
    connection.timeout = timeout
    return _joined[0]


def _patience(timeout: float | None) -> float:
    given = os.environ.get("TENFOLD_START_TIMEOUT") or timeout or START_SECONDS
    try:
        seconds = float(given)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        raise ValueError(f"TENFOLD_START_TIMEOUT must be a number of seconds, up to a million, but is {given!r}.")
    return seconds
