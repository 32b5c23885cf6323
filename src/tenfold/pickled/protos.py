"""Names for pickles of messages. This is apart from its package, since it needs `protobuf`."""

from tenfold._src.wire.protos import TensorProto
