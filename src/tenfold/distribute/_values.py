"""What passes between a strategy and its replicas."""

from __future__ import annotations

import dataclasses
import enum
from typing import Any


class ReduceOp(enum.Enum):
    """How the replicas' values become one."""

    SUM = "SUM"
    MEAN = "MEAN"


def as_reduce_op(value: Any) -> ReduceOp:
    return ReduceOp(value.upper() if isinstance(value, str) else value)


class DistributedValues:
    """The base of values that have a part on each replica. The default strategy uses plain tensors."""


class DistributedDataset:
    """The base of datasets that are split among replicas. The default strategy uses plain datasets."""


class DistributedIterator:
    """The base of iterators over a `DistributedDataset`."""


@dataclasses.dataclass(frozen=True)
class InputContext:
    """Tells a function that makes a dataset which share of the input is its own."""

    num_input_pipelines: int = 1
    input_pipeline_id: int = 0
    num_replicas_in_sync: int = 1

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        """Each replica's equal share of a batch."""
        share, left = divmod(global_batch_size, self.num_replicas_in_sync)
        if left:
            raise ValueError(
                f"{self.num_replicas_in_sync} replicas cannot share a batch of {global_batch_size} equally."
            )
        return share


@dataclasses.dataclass(frozen=True)
class ValueContext:
    """Tells a function that makes a replica's value which replica that is."""

    replica_id_in_sync_group: int = 0
    num_replicas_in_sync: int = 1
