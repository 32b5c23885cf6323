"""Pass files both ways between tenfold and a real TensorFlow: `python -m ops.io.interchange PYTHON`.

PYTHON is an interpreter that has TensorFlow and, to compare logs, TensorBoard. The folder `from_tensorflow` holds
what `PYTHON -m ops.io.interchange --write FOLDER` wrote, so that the tests can read it without either.
"""

import importlib.util
import io
import subprocess
import sys
import tempfile

import numpy as np

COMPRESSIONS = ["", "GZIP", "ZLIB"]
GRID = np.arange(6.0).reshape(2, 3)
SEQUENCE = {"feature_lists": {"feature_list": {"steps": {"feature": [{"int64_list": {"value": [1, 2]}}] * 3}}}}


def write_records(tf, folder):
    features = {
        "id": tf.train.Feature(int64_list=tf.train.Int64List(value=[-7, 2**40])),
        "price": tf.train.Feature(float_list=tf.train.FloatList(value=[1.5])),
        "grid": tf.train.Feature(bytes_list=tf.train.BytesList(value=[tf.io.serialize_tensor(GRID).numpy()])),
    }
    for compression in COMPRESSIONS:
        with tf.io.TFRecordWriter(f"{folder}/records{compression}.tfrecord", compression) as writer:
            writer.write(tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString())
            writer.write(b"")
            writer.flush()
            writer.write(tf.train.SequenceExample(**SEQUENCE).SerializeToString())


def check_records(tf, read, folder):
    fixed = tf.io.FixedLenFeature
    schema = {"id": fixed([2], tf.int64), "price": fixed([], tf.float32), "grid": fixed([], tf.string)}
    for compression in COMPRESSIONS:
        example, empty, sequence = read(f"{folder}/records{compression}.tfrecord", compression)
        found = tf.io.parse_single_example(example, schema)
        assert (found["id"].numpy().tolist(), found["price"].numpy(), empty) == ([-7, 2**40], 1.5, b"")
        np.testing.assert_array_equal(tf.io.parse_tensor(found["grid"], tf.float64), GRID)
        assert tf.train.SequenceExample.FromString(sequence) == tf.train.SequenceExample(**SEQUENCE)


def write_log(tf, folder):
    @tf.function
    def staged(x):
        tf.summary.scalar("staged", x)

    writer = tf.summary.create_file_writer(f"{folder}/log")
    with writer.as_default(step=3):
        tf.summary.scalar("loss", 2, step=1, description="In *nats*")
        with tf.name_scope("layer"):
            tf.summary.histogram("weights", [0.0, 0.5, 1.0, 4.0], buckets=4)
        tf.summary.histogram("constant", [2, 2], buckets=3)
        tf.summary.histogram("empty", [])
        tf.summary.image("pictures", np.linspace(-0.2, 1.2, 36, dtype=np.float32).reshape(3, 2, 2, 3), max_outputs=2)
        tf.summary.audio("sound", np.float32([[[0], [0.3], [-1], [1.5]]]), 8000)
        tf.summary.text("table", [["a", "é"]])
        staged(tf.constant(0.25))
    writer.close()


def described(tag, step, metadata, array):
    """A summary in a form that can be compared. PNG files are decoded, since encoders differ."""
    from PIL import Image

    values = array.tolist()
    if metadata.plugin_data.plugin_name == "images":
        values[2:] = [np.asarray(Image.open(io.BytesIO(file))).tolist() for file in values[2:]]
    return tag, step, metadata.SerializeToString(), array.dtype, values


def read_with_tensorboard(folder):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    log = EventAccumulator(f"{folder}/log").Reload()
    return [
        described(tag, event.step, log.SummaryMetadata(tag), make_ndarray(event.tensor_proto))
        for tag in log.Tags()["tensors"]
        for event in log.Tensors(tag)
    ]


def check_graphs(folder):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.compat.proto.config_pb2 import RunMetadata
    from tensorboard.plugins.graph.graph_util import merge_graph_defs

    log = EventAccumulator(f"{folder}/graphs").Reload()
    run = RunMetadata.FromString(log.Tensors("trace")[0].tensor_proto.string_val[0])
    for graph in log.Graph(), merge_graph_defs([each.pre_optimization_graph for each in run.function_graphs]):
        assert "Tanh" in [node.op for node in graph.node]


def write_graphs(tf, folder):
    function = tf.function(lambda x: tf.tanh(x))
    with tf.summary.create_file_writer(f"{folder}/graphs").as_default():
        tf.summary.trace_on()
        function(tf.ones(2))
        tf.summary.trace_export("trace", step=0)
        tf.summary.graph(function.get_concrete_function(tf.ones(2)).graph)


def as_tensorflow(theirs, ours=None):
    import tensorflow as tf

    write_records(tf, theirs)
    has_tensorboard = importlib.util.find_spec("tensorboard") is not None
    if has_tensorboard:
        write_log(tf, theirs)
    if ours is None:
        return
    check_records(tf, lambda *file: tf.data.TFRecordDataset(*file).as_numpy_iterator(), ours)
    print("TensorFlow reads tenfold's records.")
    if not has_tensorboard:
        print(f"Logs were NOT compared, since {sys.executable} has no TensorBoard.")
        return
    expected = read_with_tensorboard(theirs)
    assert len(expected) == 8
    assert read_with_tensorboard(ours) == expected
    check_graphs(ours)
    print("TensorBoard reads from tenfold's log what it reads from TensorFlow's.")


def main(python):
    import tenfold as tf
    from tenfold._src.wire.records import read_records

    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        for write in write_records, write_log, write_graphs:
            write(tf, ours)
        subprocess.run([python, __file__, "--write", theirs, ours], check=True)
        check_records(tf, read_records, theirs)
        print("tenfold reads TensorFlow's records.")


if __name__ == "__main__":
    as_tensorflow(*sys.argv[2:]) if sys.argv[1] == "--write" else main(sys.argv[1])
