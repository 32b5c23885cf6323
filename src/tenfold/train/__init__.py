"""`tf.train`: checkpoints, and the messages of record files. It is loaded on first use, since it needs `protobuf`."""

from tenfold.distribute._cluster import ClusterSpec
from tenfold.ops.io.protos import (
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
from tenfold.saving.checkpoint import Checkpoint, CheckpointOptions
from tenfold.saving.folder import (
    get_checkpoint_state,
    latest_checkpoint,
    list_variables,
    load_checkpoint,
    load_variable,
)
from tenfold.saving.manager import CheckpointManager
from tenfold.saving.view import TrackableView
from tenfold.saving.watching import checkpoints_iterator
from tenfold.state.moving_average import ExponentialMovingAverage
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
