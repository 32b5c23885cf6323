"""The objects of which `release_1` holds pickles. Never write over those: a new form gets a new folder."""

import pickle
import sys
from pathlib import Path

import tenfold as tf


def module():
    holder = tf.Module(name="holder")
    holder.weight, holder.parts = tf.Variable([1.0, 2.0], name="weight"), [tf.Module(name="inner")]
    return holder


def sharded():
    return tf.distribute.ShardedVariable([tf.Variable([1.0]), tf.Variable([2.0, 3.0])])


def dataset():
    return tf.data.Dataset.from_tensors((1, {"words": tf.ragged.constant([["a"]]), "gap": None}))


SAMPLES = {
    "tensors": lambda: [
        tf.constant([[1.5, -2]]),
        tf.constant(b"a\0"),
        tf.constant(3, tf.bfloat16),
        tf.constant([True]),
    ],
    "ragged": lambda: tf.ragged.constant([[[1], []], [[2, 3]]]),
    "uniform_ragged": lambda: tf.RaggedTensor.from_uniform_row_length([1, 2, 3, 4], 2),
    "sparse": lambda: tf.SparseTensor([[0, 1]], [5.0], [2, 3]),
    "slices": lambda: tf.IndexedSlices(tf.constant([[1.0]]), tf.constant([2]), tf.constant([4, 1])),
    "variable": lambda: tf.Variable(
        [1, 2],
        trainable=False,
        name="count",
        shape=[None],
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.SUM,
    ),
    "sharded": sharded,
    "module": module,
    "generator": lambda: tf.random.Generator.from_seed(1),
    "types": lambda: [tf.int64, tf.qint8, tf.TensorShape([None, 3]), tf.TensorShape(None)],
    "specs": lambda: [
        tf.TensorSpec([None, 2], tf.int32, "x"),
        tf.RaggedTensorSpec([2, None], tf.string),
        tf.SparseTensorSpec([None], tf.float64),
        tf.IndexedSlicesSpec([None, 2]),
        tf.TensorArraySpec([3], tf.int32),
        tf.OptionalSpec(tf.TensorSpec([])),
        tf.data.DatasetSpec.from_value(dataset()),
        tf.data.IteratorSpec(dataset().element_spec),
        tf.NoneTensorSpec(),
    ],
    "error": lambda: tf.errors.NotFoundError(None, None, "why"),
}


def write(path):
    Path(path).write_bytes(pickle.dumps({name: pickle.dumps(make()) for name, make in SAMPLES.items()}))


if __name__ == "__main__":
    write(Path(sys.argv[1], "plain.pickle"))
    tf.keras.layers  # noqa: B018 (importing Keras gives some classes TensorFlow's names)
    write(Path(sys.argv[1], "beside_keras.pickle"))
