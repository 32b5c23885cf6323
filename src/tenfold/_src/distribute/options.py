"""Options of strategies. Apart from a timeout, they are hints about speed that change nothing here."""

from __future__ import annotations

import dataclasses
import enum
from typing import Any


class CrossDeviceOps:
    """The base of hints about how values pass between devices."""


@dataclasses.dataclass
class ReductionToOneDevice(CrossDeviceOps):
    """Add the replicas' values up in one place, which is what always happens."""

    reduce_to_device: str | None = None
    accumulation_fn: Any = None

    def __post_init__(self) -> None:
        if self.accumulation_fn is not None:
            raise NotImplementedError("`accumulation_fn` is not supported. Combine the values in a `merge_call`.")


@dataclasses.dataclass
class _Packed(CrossDeviceOps):
    num_packs: int = 1

    def __post_init__(self) -> None:
        if self.num_packs < 0:
            raise ValueError(f"`num_packs` cannot be negative, but is {self.num_packs}.")


class NcclAllReduce(_Packed):
    """A hint to reduce by NCCL."""


class HierarchicalCopyAllReduce(_Packed):
    """A hint to reduce along a tree of devices."""


class CommunicationImplementation(enum.Enum):
    """A hint about how workers exchange values. JAX makes its own choice."""

    AUTO = "AUTO"
    RING = "RING"
    NCCL = "NCCL"


@dataclasses.dataclass
class CommunicationOptions:
    """Given to a strategy, `timeout_seconds` is how long a worker waits for the others, at the start and later."""

    bytes_per_pack: int = 0
    timeout_seconds: float | None = None
    implementation: CommunicationImplementation = CommunicationImplementation.AUTO

    def __post_init__(self) -> None:
        if self.bytes_per_pack < 0 or (self.timeout_seconds or 0) < 0:
            raise ValueError(f"Neither a size nor a timeout can be negative, but got {self}.")
        self.implementation = CommunicationImplementation(self.implementation)


class InputReplicationMode(enum.Enum):
    """For what a function makes each dataset."""

    PER_WORKER = "PER_WORKER"
    PER_REPLICA = "PER_REPLICA"


@dataclasses.dataclass(frozen=True)
class InputOptions:
    """Hints about where batches are prefetched."""

    experimental_fetch_to_device: bool | None = None
    experimental_replication_mode: InputReplicationMode = InputReplicationMode.PER_WORKER
    experimental_place_dataset_on_device: bool = False
    experimental_per_replica_buffer_size: int = 1

    def __post_init__(self) -> None:
        if self.experimental_replication_mode is not InputReplicationMode.PER_WORKER:
            raise NotImplementedError("A dataset is made for each worker. One for each replica is not supported.")


@dataclasses.dataclass(frozen=True)
class RunOptions:
    """Hints about how shapes are compiled."""

    experimental_enable_dynamic_batch_size: bool = True
    experimental_bucketizing_dynamic_shape: bool = False
    experimental_xla_options: Any = None
