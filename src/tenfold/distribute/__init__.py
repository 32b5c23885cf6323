"""Distribution strategies."""

from tenfold.distribute import experimental
from tenfold.distribute._partitioners import sharding_creator
from tenfold.distribute._strategy import (
    ReplicaContext,
    Strategy,
    StrategyExtended,
    get_replica_context,
    get_strategy,
    has_strategy,
    in_cross_replica_context,
)
from tenfold.distribute._values import (
    DistributedDataset,
    DistributedIterator,
    DistributedValues,
    InputContext,
    ReduceOp,
)
from tenfold.state.sharded_variable import ShardedVariable

__all__ = [
    "DistributedDataset",
    "DistributedIterator",
    "DistributedValues",
    "InputContext",
    "ReduceOp",
    "ReplicaContext",
    "ShardedVariable",
    "Strategy",
    "StrategyExtended",
    "experimental",
    "get_replica_context",
    "get_strategy",
    "has_strategy",
    "in_cross_replica_context",
    "sharding_creator",
]
