"""Distribution strategies."""

from tenfold._src.distribute.inputs import DistributedDataset, DistributedIterator
from tenfold._src.distribute.local import MirroredStrategy, OneDeviceStrategy
from tenfold._src.distribute.multi_worker import MultiWorkerMirroredStrategy
from tenfold._src.distribute.options import (
    CrossDeviceOps,
    HierarchicalCopyAllReduce,
    InputOptions,
    InputReplicationMode,
    NcclAllReduce,
    ReductionToOneDevice,
    RunOptions,
)
from tenfold._src.distribute.partitioners import sharding_creator
from tenfold._src.distribute.replicated import experimental_set_strategy
from tenfold._src.distribute.strategy import (
    ReplicaContext,
    Strategy,
    StrategyExtended,
    get_replica_context,
    get_strategy,
    has_strategy,
    in_cross_replica_context,
)
from tenfold._src.distribute.values import DistributedValues, InputContext, ReduceOp
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold.distribute import cluster_resolver, experimental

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
