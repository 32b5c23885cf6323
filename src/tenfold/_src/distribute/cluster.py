"""Descriptions of a cluster: which tasks there are, where they are, and which of them this process is."""

from __future__ import annotations

import abc
import json
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tenfold._src.backends.devices import devices_of

MAX_CONFIG_LENGTH = 1 << 20
EXAMPLE = '{"cluster": {"worker": ["host0:12345", "host1:12345"]}, "task": {"type": "worker", "index": 0}}'


class ClusterSpec:
    """The addresses of a cluster's tasks, by job. A job is a list of addresses, or a dictionary of them by index."""

    def __init__(self, cluster: Mapping[str, Any] | ClusterSpec) -> None:
        jobs = cluster.as_dict() if isinstance(cluster, ClusterSpec) else cluster
        if not isinstance(jobs, Mapping):
            raise TypeError(f"A cluster must be a dictionary from jobs to lists of addresses, but got {jobs!r:.200}.")
        self._jobs: dict[str, dict[int, str]] = {}
        for name, tasks in jobs.items():
            if not isinstance(tasks, list | tuple | Mapping):
                raise TypeError(f"The job {name!r} must be a list of addresses, but is {tasks!r:.200}.")
            pairs = tasks.items() if isinstance(tasks, Mapping) else enumerate(tasks)
            self._jobs[name] = {int(index): address for index, address in pairs}
            if not all(isinstance(address, str) for address in self._jobs[name].values()):
                raise TypeError(f"The addresses of the job {name!r} must be strings, but are {tasks!r:.200}.")

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def _job(self, job_name: str) -> dict[int, str]:
        if job_name not in self._jobs:
            raise ValueError(f"The cluster has no job {job_name!r}. It has {self.jobs}.")
        return self._jobs[job_name]

    def num_tasks(self, job_name: str) -> int:
        """How many tasks a job has."""
        return len(self._job(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        """The numbers of a job's tasks, in order."""
        return sorted(self._job(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        """The host and port of one task."""
        if task_index not in self._job(job_name):
            raise ValueError(f"The job {job_name!r} has no task {task_index!r}. It has {self.task_indices(job_name)}.")
        return self._jobs[job_name][task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        """The addresses by index, with `None` in any gaps."""
        tasks = self._job(job_name)
        return [tasks.get(index) for index in range(max(tasks, default=-1) + 1)]

    def as_dict(self) -> dict[str, Any]:
        """Each job as a list or, if its indices have gaps, as a dictionary."""
        return {
            name: self.job_tasks(name) if sorted(tasks) == list(range(len(tasks))) else dict(tasks)
            for name, tasks in self._jobs.items()
        }

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClusterSpec) and self._jobs == other._jobs

    def __repr__(self) -> str:
        return f"ClusterSpec({dict(sorted(self.as_dict().items()))})"


class ClusterResolver(abc.ABC):
    """Says what the cluster is, and which of its tasks this process is."""

    task_type: str | None = None
    task_id: int | None = None
    rpc_layer: str | None = None
    environment: str | None = ""

    @abc.abstractmethod
    def cluster_spec(self) -> ClusterSpec:
        """The cluster."""

    def master(self, task_type: str | None = None, task_id: int | None = None, rpc_layer: str | None = None) -> str:
        """The address of a task, by default of this one."""
        job, index = task_type or self.task_type, self.task_id if task_id is None else task_id
        cluster = self.cluster_spec()
        return self._url(cluster.task_address(job, index), rpc_layer) if cluster and job and index is not None else ""

    def _url(self, address: str, rpc_layer: str | None) -> str:
        scheme = rpc_layer or self.rpc_layer
        return f"{scheme}://{address}" if scheme else address

    def num_accelerators(
        self, task_type: str | None = None, task_id: int | None = None, config_proto: Any = None
    ) -> dict[str, int]:
        """The number of this process's accelerators, by type. Every worker must have the same."""
        return {"GPU": count} if (count := len(devices_of("GPU"))) else {}


class SimpleClusterResolver(ClusterResolver):
    """Says what it is given."""

    def __init__(
        self,
        cluster_spec: ClusterSpec,
        master: str = "",
        task_type: str | None = None,
        task_id: int | None = None,
        environment: str = "",
        num_accelerators: Mapping[str, int] | None = None,
        rpc_layer: str | None = None,
    ) -> None:
        if not isinstance(cluster_spec, ClusterSpec):
            raise TypeError(f"`cluster_spec` must be a `tf.train.ClusterSpec`, but got {cluster_spec!r:.200}.")
        self._cluster, self._master, self._accelerators = cluster_spec, master, dict(num_accelerators or {})
        self.task_type, self.task_id, self.environment, self.rpc_layer = task_type, task_id, environment, rpc_layer

    def cluster_spec(self) -> ClusterSpec:
        return self._cluster

    def master(self, task_type: str | None = None, task_id: int | None = None, rpc_layer: str | None = None) -> str:
        if task_type is None or task_id is None:
            return self._url(self._master, rpc_layer)
        return super().master(task_type, task_id, rpc_layer)

    def num_accelerators(
        self, task_type: str | None = None, task_id: int | None = None, config_proto: Any = None
    ) -> dict[str, int]:
        return dict(self._accelerators)


class _Config(NamedTuple):
    cluster: ClusterSpec
    task_type: str | None
    task_id: int | None
    rpc_layer: str | None
    session_master: str | None


def _config() -> _Config:
    try:
        config = _parsed(os.environ.get("TF_CONFIG", "").strip() or "{}")
        task, cluster = config.get("task", {}), ClusterSpec(config.get("cluster", {}))
        index = _index(task.get("index"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"TF_CONFIG is malformed: {error}\n\nIt should be like {EXAMPLE}") from None
    return _Config(cluster, task.get("type"), index, config.get("rpc_layer"), config.get("session_master"))


def _setting(name: str, convert: Callable[[Any], Any] = lambda value: value) -> Any:
    """An attribute that is what `TF_CONFIG` says until it is given a value."""

    def get(self: Any) -> Any:
        given = vars(self).get(name)
        return getattr(_config(), name) if given is None else given

    return property(get, lambda self, value: vars(self).update({name: convert(value)}))


class TFConfigClusterResolver(ClusterResolver):
    """Reads the environment variable `TF_CONFIG` each time it is asked. Arguments take the place of what that says."""

    task_type = _setting("task_type")
    task_id = _setting("task_id", lambda value: _index(value))
    rpc_layer = _setting("rpc_layer")

    def __init__(
        self,
        task_type: str | None = None,
        task_id: int | None = None,
        rpc_layer: str | None = None,
        environment: str | None = None,
    ) -> None:
        _config()  # A malformed one is reported where the resolver is made.
        self.task_type, self.task_id, self.rpc_layer, self.environment = task_type, task_id, rpc_layer, environment

    def cluster_spec(self) -> ClusterSpec:
        return _config().cluster

    def master(self, task_type: str | None = None, task_id: int | None = None, rpc_layer: str | None = None) -> str:
        config = _config()
        if config.session_master is not None:
            return config.session_master
        # A single task is this process, which needs no address.
        if sum(map(config.cluster.num_tasks, config.cluster.jobs)) <= 1:
            return ""
        return super().master(task_type, task_id, rpc_layer)


def _parsed(text: str) -> dict[str, Any]:
    if len(text) > MAX_CONFIG_LENGTH:
        raise ValueError(f"it is over the limit of {MAX_CONFIG_LENGTH} characters.")
    try:
        config = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON. {error}.") from None
    if not isinstance(config, dict) or not isinstance(config.get("task", {}), dict):
        raise ValueError('both it and its "task" must be JSON objects.')
    return config


def _index(value: Any) -> int | None:
    if value is not None and not str(value).isdecimal():
        raise ValueError(f"the index of the task must be a whole number, but is {value!r:.50}.")
    return None if value is None else int(value)
