"""The messages in a checkpoint's files."""

from tenfold._src.wire import protos  # noqa: F401 (it declares the shape message)
from tenfold._src.wire.schema import declare

_classes = declare(
    __name__,
    {
        "BundleHeader": ["1 num_shards int32", "2 endianness int32", "3 version BundleHeader.Version"],
        "BundleHeader.Version": ["1 producer int32", "2 min_consumer int32"],
        "BundleEntry": [
            "1 dtype int32",
            "2 shape TensorShapeProto",
            "3 shard_id int32",
            "4 offset int64",
            "5 size int64",
            "6 crc32c fixed32",
            "7 slices BundleEntry.Slice[]",
        ],
        "BundleEntry.Slice": ["1 extent BundleEntry.Extent[]"],
        "BundleEntry.Extent": ["1 start int64", "2 length int64 has_length"],
        "ObjectGraph": ["1 nodes ObjectGraph.Node[]"],
        "ObjectGraph.Child": ["1 node_id int32", "2 local_name string"],
        "ObjectGraph.Attribute": ["1 name string", "2 full_name string", "3 checkpoint_key string"],
        "ObjectGraph.Slot": [
            "1 original_variable_node_id int32",
            "2 slot_name string",
            "3 slot_variable_node_id int32",
        ],
        "ObjectGraph.Flag": ["1 value bool"],
        "ObjectGraph.Node": [
            "1 children ObjectGraph.Child[]",
            "2 attributes ObjectGraph.Attribute[]",
            "3 slot_variables ObjectGraph.Slot[]",
            "5 has_checkpoint_values ObjectGraph.Flag",
        ],
        "CheckpointState": [
            "1 model_checkpoint_path string",
            "2 all_model_checkpoint_paths string[]",
            "3 all_model_checkpoint_timestamps double[]",
            "4 last_preserved_timestamp double",
        ],
    },
)

BundleEntry = _classes["BundleEntry"]
BundleHeader = _classes["BundleHeader"]
CheckpointState = _classes["CheckpointState"]
ObjectGraph = _classes["ObjectGraph"]
