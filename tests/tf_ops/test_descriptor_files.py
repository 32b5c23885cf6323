import pytest
from google.protobuf import descriptor_pb2, duration_pb2

import tenfold as tf


def test_a_file_of_descriptors_is_read_only_when_the_op_runs(tmp_path):
    path = tmp_path / "descriptors"

    def seconds(message):
        fields = {"message_type": "google.protobuf.Duration", "field_names": ["seconds"], "output_types": [tf.int64]}
        return tf.raw_ops.DecodeProtoV2(bytes=message, descriptor_source=str(path), **fields).values[0]

    traced = tf.function(seconds, autograph=False).get_concrete_function(tf.TensorSpec([], tf.string))
    message = tf.constant(duration_pb2.Duration(seconds=5).SerializeToString())
    with pytest.raises(tf.errors.NotFoundError):
        traced(message)
    described = descriptor_pb2.FileDescriptorProto.FromString(duration_pb2.DESCRIPTOR.serialized_pb)
    path.write_bytes(descriptor_pb2.FileDescriptorSet(file=[described]).SerializeToString())
    assert traced(message).numpy().tolist() == [5]
