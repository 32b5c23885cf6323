"""Distribution strategies."""

from tenfold.distribute import cluster_resolver, experimental
from tenfold.distribute._input import DistributedDataset, DistributedIterator
from tenfold.distribute._local import MirroredStrategy, OneDeviceStrategy
from tenfold.distribute._multi_worker import MultiWorkerMirroredStrategy
from tenfold.distribute._options import (
    CrossDeviceOps,
    HierarchicalCopyAllReduce,
    InputOptions,
    InputReplicationMode,
    NcclAllReduce,
    ReductionToOneDevice,
    RunOptions,
)
from tenfold.distribute._partitioners import sharding_creator
from tenfold.distribute._replicated import experimental_set_strategy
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
    DistributedValues,
    InputContext,
    ReduceOp,
)
from tenfold.state.sharded_variable import ShardedVariable

__all__ = [
    "CrossDeviceOps",
    "DistributedDataset",
    "DistributedIterator",
    "DistributedValues",
    "HierarchicalCopyAllReduce",
    "InputContext",
    "InputOptions",
    "InputReplicationMode",
    "MirroredStrategy",
    "MultiWorkerMirroredStrategy",
    "NcclAllReduce",
    "OneDeviceStrategy",
    "ReduceOp",
    "ReductionToOneDevice",
    "ReplicaContext",
    "RunOptions",
    "ShardedVariable",
    "Strategy",
    "StrategyExtended",
    "cluster_resolver",
    "experimental",
    "experimental_set_strategy",
    "get_replica_context",
    "get_strategy",
    "has_strategy",
    "in_cross_replica_context",
    "sharding_creator",
]
