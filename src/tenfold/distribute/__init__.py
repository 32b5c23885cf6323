"""Distribution strategies."""

from tenfold._src.distribute.inputs import (
    DistributedDataset as DistributedDataset,
    DistributedIterator as DistributedIterator,
)
from tenfold._src.distribute.local import MirroredStrategy as MirroredStrategy, OneDeviceStrategy as OneDeviceStrategy
from tenfold._src.distribute.multi_worker import MultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy
from tenfold._src.distribute.options import (
    CrossDeviceOps as CrossDeviceOps,
    HierarchicalCopyAllReduce as HierarchicalCopyAllReduce,
    InputOptions as InputOptions,
    InputReplicationMode as InputReplicationMode,
    NcclAllReduce as NcclAllReduce,
    ReductionToOneDevice as ReductionToOneDevice,
    RunOptions as RunOptions,
)
from tenfold._src.distribute.partitioners import sharding_creator as sharding_creator
from tenfold._src.distribute.replicated import experimental_set_strategy as experimental_set_strategy
from tenfold._src.distribute.strategy import (
    ReplicaContext as ReplicaContext,
    Strategy as Strategy,
    StrategyExtended as StrategyExtended,
    get_replica_context as get_replica_context,
    get_strategy as get_strategy,
    has_strategy as has_strategy,
    in_cross_replica_context as in_cross_replica_context,
)
from tenfold._src.distribute.values import (
    DistributedValues as DistributedValues,
    InputContext as InputContext,
    ReduceOp as ReduceOp,
)
from tenfold._src.state.sharded_variable import ShardedVariable as ShardedVariable
from tenfold.distribute import cluster_resolver as cluster_resolver, experimental as experimental
