"""Lasting names for what pickles refer to and no other namespace exports. They are for `pickle`, not for programs."""

from tenfold._compat.pickles import new_instance
from tenfold._src.core.containers import restore_record
from tenfold._src.core.dtypes import handle_of
from tenfold._src.core.errors import restore_error
from tenfold._src.core.source import SourceLine
from tenfold._src.core.tensor import EagerTensor, Reference, restore_tensor
from tenfold._src.data.structure import Structure
from tenfold._src.distribute.strategy import _DEFAULT as DEFAULT_STRATEGY, _DefaultStrategy as DefaultStrategy
from tenfold._src.distribute.values import Mirrored, PerReplica, PerReplicaSpec
from tenfold._src.ops.control.slots import ListSlots, Settings
from tenfold._src.ops.resource.entries import restore_table
from tenfold._src.staging.conforming import ArgumentMismatch
from tenfold._src.state.sharded_variable import ShardedVariableSpec
from tenfold._src.state.trackable import AttributeMap, AutoTrackable, Trackable
from tenfold._src.state.variable import restore_variable
