"""`tf.train`: checkpoints, and the messages of record files. It is loaded on first use, since it needs `protobuf`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.checkpoint.checkpoint import Checkpoint, CheckpointOptions
from tenfold._src.checkpoint.folder import (
    get_checkpoint_state,
    latest_checkpoint,
    list_variables,
    load_checkpoint,
    load_variable,
)
from tenfold._src.checkpoint.manager import CheckpointManager
from tenfold._src.checkpoint.view import TrackableView
from tenfold._src.checkpoint.watching import checkpoints_iterator
from tenfold._src.distribute.cluster import ClusterSpec
from tenfold._src.state.moving_average import ExponentialMovingAverage
from tenfold._src.wire.protos import (
    BytesList,
    Example,
    Feature,
    FeatureList,
    FeatureLists,
    Features,
    FloatList,
    Int64List,
    SequenceExample,
)
from tenfold.train import experimental

__all__ = [
    "BytesList",
    "Checkpoint",
    "CheckpointManager",
    "CheckpointOptions",
    "ClusterSpec",
    "Example",
    "ExponentialMovingAverage",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "Int64List",
    "SequenceExample",
    "TrackableView",
    "checkpoints_iterator",
    "experimental",
    "get_checkpoint_state",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
]

_publish(__name__)
