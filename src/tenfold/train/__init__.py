"""`tf.train`: checkpoints, and the messages of record files. It is loaded on first use, since it needs `protobuf`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.checkpoint.checkpoint import Checkpoint as Checkpoint, CheckpointOptions as CheckpointOptions
from tenfold._src.checkpoint.folder import (
    get_checkpoint_state as get_checkpoint_state,
    latest_checkpoint as latest_checkpoint,
    list_variables as list_variables,
    load_checkpoint as load_checkpoint,
    load_variable as load_variable,
)
from tenfold._src.checkpoint.manager import CheckpointManager as CheckpointManager
from tenfold._src.checkpoint.view import TrackableView as TrackableView
from tenfold._src.checkpoint.watching import checkpoints_iterator as checkpoints_iterator
from tenfold._src.distribute.cluster import ClusterSpec as ClusterSpec
from tenfold._src.state.moving_average import ExponentialMovingAverage as ExponentialMovingAverage
from tenfold._src.v1.training.coordinator import Coordinator as Coordinator
from tenfold._src.wire.protos import (
    BytesList as BytesList,
    Example as Example,
    Feature as Feature,
    FeatureList as FeatureList,
    FeatureLists as FeatureLists,
    Features as Features,
    FloatList as FloatList,
    Int64List as Int64List,
    SequenceExample as SequenceExample,
)
from tenfold.train import experimental as experimental

_publish(__name__)
