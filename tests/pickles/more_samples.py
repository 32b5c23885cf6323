"""The objects of which `release_1/more.pickle` holds pickles. Never write over that: a new form gets a new file."""

import collections
import pickle
import sys
import tempfile
from pathlib import Path

from pickles.samples import sharded

import tenfold as tf

Pair = collections.namedtuple("Pair", "left right")


class Masked(tf.experimental.BatchableExtensionType):
    values: tf.Tensor
    label: str


class Tagged(tf.Variable):
    def __init__(self, value, tag):
        super().__init__(value)
        self.tag = tag


@tf.function
def double(x):
    return x * 2


class Dense(tf.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.activation, self.after = tf.Variable([1.0, -2.0]), tf.nn.relu, double
        self.step = self.__call__

    @tf.function
    def __call__(self, x):
        return self.after(self.activation(x * self.weight))


class Saved(tf.Module):
    def __init__(self):
        self.pair = Pair(tf.Variable(2.0), tf.Variable(3.0))
        self.inner = tf.Module()

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, x):
        self.last = x * 2
        return x * self.pair.left + 0 * tf.random.normal([])

    @tf.function(input_signature=[])
    def recall(self):
        return self.last

    @tf.function
    def scaled(self, x, by, variable, mode=len):
        return x * by + variable


def loaded_model():
    model = Saved()
    model([1.0])
    for by in range(6):
        model.scaled(tf.constant(1.0), by + 0.5, tf.Variable(1.0))
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(model, folder, signatures=model.__call__)
        return tf.saved_model.load(folder)


def strategy():
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def mirrored():
    with strategy().scope():
        return [
            tf.Variable(1.0),
            tf.Variable(
                2.0, synchronization=tf.VariableSynchronization.ON_READ, aggregation=tf.VariableAggregation.MEAN
            ),
        ]


def tracking():
    owner = tf.Module()
    owner._track_trackable(tf.Variable(1.0), "extra")
    return owner


def raised(function):
    try:
        function()
    except Exception as error:
        return error


def errors():
    kinds = [kind for name, kind in sorted(vars(tf.errors).items()) if name.endswith("Error") and name != "OpError"]
    coded = [kind(None, None, "why") if issubclass(kind, tf.errors.OpError) else kind("why") for kind in kinds]
    return [*coded, tf.errors.OpError(None, None, "why", 3), tf.StagingError("why"), tf.StagingWarning("why")]


def example():
    feature = {
        "a": tf.train.Feature(int64_list=tf.train.Int64List(value=[1])),
        "b": tf.train.Feature(bytes_list=tf.train.BytesList(value=[b"x"])),
        "c": tf.train.Feature(float_list=tf.train.FloatList(value=[0.5])),
    }
    steps = tf.train.FeatureLists(feature_list={"a": tf.train.FeatureList(feature=[feature["a"]])})
    whole = tf.train.Example(features=tf.train.Features(feature=feature))
    parts = [whole.features, feature["a"], feature["a"].int64_list, feature["b"].bytes_list, feature["c"].float_list]
    return [whole, *parts, steps, steps.feature_list["a"], tf.train.SequenceExample(feature_lists=steps)]


def ragged_shape():
    return tf.experimental.DynamicRaggedShape.from_lengths([2, (1, 2)])


def per_replica():
    return strategy().experimental_distribute_values_from_function(lambda context: tf.constant(1.0))


SAMPLES = {
    "reference": lambda: tf.constant(1).ref(),
    "tensor_array": lambda: tf.TensorArray(tf.int32, 2).write(0, 5),
    "ragged_shape": ragged_shape,
    "extension": lambda: Masked([1, 2], "a"),
    "per_replica": per_replica,
    "reduced": lambda: strategy().extended.reduce_to("SUM", per_replica(), per_replica()),
    "more_specs": lambda: [tf.type_spec_from_value(each) for each in (Masked([1], "a"), per_replica(), sharded())],
    "handle_dtype": lambda: tf.Variable(1).handle.dtype,
    "subclass": lambda: Tagged(3, "tag"),
    "mirrored": mirrored,
    "default_strategy": tf.distribute.get_strategy,
    "layer": Dense,
    "tracking": tracking,
    "checkpoint": lambda: tf.train.Checkpoint(step=tf.Variable(4)),
    "operator": lambda: tf.linalg.LinearOperatorDiag([1.0, 2.0]),
    "functions": lambda: [tf.abs, tf.nn.softmax, tf.sparse.softmax, tf.linalg.inv],
    "errors": errors,
    "raised": lambda: [
        raised(lambda: tf.gather([1], 5)),
        raised(lambda: tf.constant(1) + 0.5),
        raised(lambda: Saved()([[1.0]])),
    ],
    "initializers": lambda: [
        tf.zeros_initializer(),
        tf.ones_initializer(),
        tf.constant_initializer(3),
        tf.random_normal_initializer(4, 0, seed=1),
        tf.random_uniform_initializer(5, 5),
    ],
    "algorithm": lambda: tf.random.Algorithm.THREEFRY,
    "messages": example,
    "tensor_proto": lambda: tf.make_tensor_proto([[1, 2]]),
    "loaded_model": loaded_model,
}

if __name__ == "__main__":
    from pickles import more_samples  # so that its classes are not named under `__main__`

    Path(sys.argv[1]).write_bytes(
        pickle.dumps({name: pickle.dumps(make()) for name, make in more_samples.SAMPLES.items()})
    )
