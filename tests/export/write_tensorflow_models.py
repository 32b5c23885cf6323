"""Writes the models in `from_tensorflow/`. Run it with a Python that has TensorFlow and `tf_keras`.

python write_tensorflow_models.py FOLDER
"""

import collections
import os
import pathlib
import shutil
import sys
import tempfile

import tensorflow as tf
import tf_keras
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.distribute.sharded_variable import ShardedVariable

v1 = tf.compat.v1
Point = collections.namedtuple("Point", "y x")
VECTOR, WORDS = tf.TensorSpec([None]), tf.TensorSpec([None], tf.string)


class Masked(tf.experimental.ExtensionType):
    __name__ = "tests.Masked"
    values: tf.Tensor
    mask: tf.Tensor


class Functions(tf.Module):
    def __init__(self):
        self.weight = tf.Variable([1.0, 2.0], name="weight")
        self.calls = tf.Variable(0, trainable=False, name="calls")
        self.offset = tf.constant([10.0, 20.0])

    @tf.function
    def __call__(self, x, training=False):
        self.calls.assign_add(1)
        return x * self.weight * (2.0 if training else 1.0) + self.offset

    @tf.function
    def keywords(self, a, *rest, z, b=3.0, **others):
        return {"sum": a + sum(rest), "ordered": [z, b * 1.0, *(others[key] for key in sorted(others))], "none": None}

    @tf.function
    def structures(self, point, named):
        return Point(point.y - point.x, named["b"] - named["a"][0])

    @tf.function
    def double(self, x):
        return x + x

    @tf.function(input_signature=[tf.RaggedTensorSpec([None, None]), tf.SparseTensorSpec([None, 3])])
    def composites(self, ragged, sparse):
        return {"ragged": ragged.with_values(ragged.values * 2), "sparse": sparse.with_values(sparse.values + 1)}

    @tf.function(input_signature=[Masked.Spec(VECTOR, tf.TensorSpec([None], tf.bool))])
    def masked(self, value):
        return Masked(value.values * 2, ~value.mask)

    @tf.function
    def increase(self, variable, amount):
        variable.assign_add(amount)

    @tf.function(input_signature=[VECTOR, tf.TensorSpec([])])
    def scaled(self, x, scale=tf.constant(5.0)):  # noqa: B008
        return {"y": x * scale * self.weight}

    @tf.function(input_signature=[VECTOR])
    def unsupported(self, x):
        return tf.raw_ops.KmeansPlusPlusInitialization(
            points=tf.raw_ops.NearestNeighbors(points=x[None], centers=x[None], k=1)[1],
            num_to_sample=1,
            seed=0,
            num_retries_per_sample=0,
        )

    @tf.function
    def never_traced(self, x):
        return x


def functions(path):
    model, scalar = Functions(), tf.TensorSpec([])
    for training in (False, True):
        model.__call__.get_concrete_function(tf.TensorSpec([None, 2]), training)
    model.keywords.get_concrete_function(scalar, scalar, z=scalar, b=scalar, m=scalar, a0=scalar)
    model.keywords.get_concrete_function(scalar, z=scalar)
    model.structures.get_concrete_function(Point(scalar, scalar), {"b": scalar, "a": [scalar]})
    model.double.get_concrete_function(WORDS)
    model.double.get_concrete_function(tf.TensorSpec(None, tf.int32))
    model.concrete = model.double.get_concrete_function(tf.TensorSpec([None], name="numbers"))
    model.increase.get_concrete_function(tf.Variable(0.0), scalar)
    model.subtract, variable = tf.function(lambda a, b: a - b), tf.Variable(0.0)
    for other in variable, tf.Variable(0.0):
        model.subtract.get_concrete_function(variable, other)
    odd = tf.function(lambda a, b: a - b).get_concrete_function(
        tf.TensorSpec([], name="Left-side"), tf.TensorSpec([], name="right/side")
    )
    signatures = {
        "serving_default": model.scaled,
        "one": model.concrete,
        "composites": model.composites,
        "odd": odd,
        "unsupported": model.unsupported,
    }
    tf.saved_model.save(model, path, signatures, tf.saved_model.SaveOptions(function_aliases={"twice": model.double}))


class Cell(tf.saved_model.experimental.TrackableResource):
    """A resource with its own way of being checkpointed."""

    def _create_resource(self):
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="cell")
        tf.raw_ops.AssignVariableOp(resource=handle, value=0.0)
        return handle

    def read(self):
        return tf.raw_ops.ReadVariableOp(resource=self.resource_handle, dtype=tf.float32)

    def _serialize_to_tensors(self):
        return {"half": self.read() / 2}

    def _restore_from_tensors(self, restored_tensors):
        return tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=restored_tensors["half"] * 2)


def holdings(path):
    pathlib.Path("words.txt").write_text("a\nb\nc\n")
    model, lookup = tf.Module(), tf.lookup
    shared = tf.Variable(1.0, name="shared")
    model.items = [shared, {"key": tf.Variable([2, 3]), "empty": []}, (tf.Variable("text"), shared)]
    model.inner = tf.Module()
    model.inner.outer = model
    model.open = tf.Variable([1.0], shape=[None])
    model.asset = tf.saved_model.Asset("words.txt")
    model.static = lookup.StaticHashTable(lookup.KeyValueTensorInitializer(["x", "y"], [1.5, 2.5]), -1.0)
    from_file = lookup.TextFileInitializer(model.asset, tf.string, -2, tf.int64, -1)
    model.vocabulary = lookup.StaticVocabularyTable(from_file, 1)
    model.counts = lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    model.counts.insert(["a"], tf.constant([7], tf.int64))
    model.dense = lookup.experimental.DenseHashTable(tf.int64, tf.float32, [0.0, 0.0], -1, -2, 4)
    model.dense.insert(tf.constant([5], tf.int64), [[1.0, 2.0]])
    model.generator = tf.random.Generator.from_seed(1)
    model.sharded = ShardedVariable([tf.Variable([[1.0], [2.0]]), tf.Variable([[3.0]])])
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        model.mirrored = tf.Variable(4.0)
    model.cell = Cell()
    model.cell._restore_from_tensors({"half": tf.constant(4.0)})
    model.read_cell = tf.function(model.cell.read, [])

    @tf.function(input_signature=[WORDS])
    def look_up(words):
        return model.static.lookup(words), model.vocabulary.lookup(words), model.counts.lookup(words)

    @tf.function(input_signature=[WORDS])
    def count(words):
        model.counts.insert(words, model.counts.lookup(words) + 1)

    model.look_up, model.count = look_up, count
    model.find = tf.function(model.dense.lookup, [tf.TensorSpec([None], tf.int64)])
    model.read = tf.function(lambda: tf.io.read_file(model.asset), [])
    model.draw = tf.function(lambda: model.generator.uniform([2]), [])
    model.total = tf.function(lambda: tf.reduce_sum(model.sharded) + model.mirrored, [])
    tf.saved_model.save(model, path)


def keras_2(path):
    tf_keras.utils.set_random_seed(0)
    weights = tf_keras.initializers.Constant([[1.0], [2.0]])
    inputs = tf_keras.Input([2], name="features")
    dense = tf_keras.layers.Dense(1, kernel_initializer=weights, kernel_regularizer=tf_keras.regularizers.L2(0.5))
    model = tf_keras.Model(inputs, dense(tf_keras.layers.Dropout(0.5)(inputs)))
    model.compile(tf_keras.optimizers.legacy.SGD(0.25, momentum=0.5), "mse")
    model.optimizer.apply_gradients([(tf.ones([1]), dense.bias)])
    model.save(path, save_format="tf")


def session(path):
    """Two graphs, with both kinds of variable, a partitioned one, tables, an asset and a main op."""
    pathlib.Path("words.txt").write_text("a\nb\nc\n")
    builder = v1.saved_model.Builder(path)
    with tf.Graph().as_default(), v1.Session() as running:
        x, words = v1.placeholder(tf.float32, [None, 2], "x"), v1.placeholder(tf.string, [None], "words")
        sparse = v1.sparse_placeholder(tf.float32, [None, 2], "sparse")
        kernel = v1.get_variable("kernel", initializer=[[1.0], [2.0]], use_resource=False)
        bias = v1.get_variable("bias", initializer=[0.5], use_resource=True)
        step = v1.get_variable("step", initializer=3, trainable=False, use_resource=False)
        rows = v1.get_variable(
            "rows", [3, 1], initializer=v1.ones_initializer(), partitioner=v1.fixed_size_partitioner(2)
        )
        local = v1.Variable(tf.fill([2], 6.0), False, [v1.GraphKeys.LOCAL_VARIABLES], name="local")
        table = v1.lookup.StaticHashTable(v1.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1), -1)
        counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0, name="counts")
        y = tf.add(tf.matmul(x, kernel, name="product"), bias, "y")
        running.run([v1.global_variables_initializer(), counts.insert(["b"], tf.constant([9], tf.int64))])
        running.run(list(rows)[1].assign([[4.0]]))
        after = step.assign_add(1) + 0
        signature = v1.saved_model.predict_signature_def
        signatures = {
            "serving_default": signature({"x": x}, {"y": y}),
            "words": signature({"words:0": words}, {"ids": table.lookup(words), "counts": counts.lookup(words)}),
            "state": signature({"x": x}, {"rows": tf.identity(rows), "local": local + 0, "step": after}),
            "sparse": signature({"s": sparse}, {"doubled": sparse.with_values(sparse.values * 2)}),
        }
        arguments = {
            "assets_collection": v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            "main_op": tf.group(v1.tables_initializer(), v1.local_variables_initializer()),
            "strip_default_attrs": True,
        }
        builder.add_meta_graph_and_variables(running, ["serve"], signatures, **arguments)
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, [None], "x")
        y = x * v1.get_variable("bias", [1], use_resource=True)
        builder.add_meta_graph(["serve", "small"], {"serving_default": signature({"x": x}, {"y": y})})
    builder.save()


def converted(path):
    """A graph whose nodes name a table, loaded into TensorFlow 2 and saved again."""
    pathlib.Path("words.txt").write_text("a\nb\nc\n")
    with tf.Graph().as_default(), v1.Session() as running:
        words = v1.placeholder(tf.string, [None], "words")
        table = v1.lookup.StaticHashTable(v1.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1), -1)
        y = tf.gather(v1.get_variable("values", initializer=[5.0, 6.0, 7.0, 8.0]), table.lookup(words) + 1)
        running.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(running, "old", {"words": words}, {"y": y}, v1.tables_initializer())
    model = tf.saved_model.load("old")
    # As earlier versions of TensorFlow had it.
    type(model.initializer)._create_resource = lambda self: v1.placeholder(tf.resource, [], "unused_resource")
    model.pruned = model.prune("words:0", y.name)
    tf.saved_model.save(model, path, model.signatures)


def text(path):
    """A graph without variables, as text."""
    builder = v1.saved_model.Builder(path)
    with tf.Graph().as_default(), v1.Session() as running:
        x = v1.placeholder(tf.float32, [None], "x")
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": x * x})}
        builder.add_meta_graph_and_variables(running, ["serve"], signatures)
    builder.save()


def pipelines(path):
    """The experimental datasets that have ops of their own."""
    model, data, more = tf.Module(), tf.data.Dataset, tf.data.experimental
    features = {
        "c": tf.io.FixedLenFeature([], tf.int64, 7),
        "a": tf.io.VarLenFeature(tf.int64),
        "b": tf.io.RaggedFeature(tf.int64),
    }

    def collected(dataset):
        return dataset.batch(100).get_single_element()

    @tf.function(input_signature=[tf.TensorSpec([], tf.int64)])
    def numbers(n):
        sums = more.Reducer(lambda key: key * n, lambda total, x: total + x, lambda total: (total, -total))
        return [
            collected(data.range(n).apply(more.group_by_reducer(lambda x: x % 2, sums))),
            collected(data.range(n).apply(more.parallel_interleave(lambda x: data.range(x), 2))),
            tf.sort(collected(data.range(n).apply(more.shuffle_and_repeat(3, 2, seed=1)))),
        ]

    @tf.function(input_signature=[WORDS])
    def parsed(records):
        found = data.from_tensors(records).apply(more.parse_example_dataset(features)).get_single_element()
        return tf.sparse.to_dense(found["a"]), found["b"].to_tensor(), found["c"]

    @tf.function(input_signature=[WORDS])
    def rows(paths):
        return collected(more.CsvDataset(paths, [tf.int32, "none"], header=True, field_delim=";", select_cols=[0, 2]))

    model.numbers, model.parsed, model.rows = numbers, parsed, rows
    tf.saved_model.save(model, path, signatures={})


def tidy(path, as_text):
    """Leave out what loading does not read, and what names the machine that wrote it."""
    for name in ("fingerprint.pb", "keras_metadata.pb"):
        (path / name).unlink(missing_ok=True)
    model = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
    for graph in model.meta_graphs:
        graph.meta_info_def.ClearField("stripped_op_list")
        for node in graph.graph_def.node:
            texts = node.attr["value"].tensor.string_val if "value" in node.attr else []
            texts[:] = [os.path.basename(each) if os.path.isabs(each) else each for each in texts]
    (path / "saved_model.pb").write_bytes(model.SerializeToString(deterministic=True))
    if as_text:
        (path / "saved_model.pbtxt").write_text(text_format.MessageToString(model))
        (path / "saved_model.pb").unlink()


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for write in (functions, holdings, keras_2, session, converted, text, pipelines):
            path = folder / write.__name__
            shutil.rmtree(path, ignore_errors=True)
            write(str(path))
            tidy(path, write is text)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]).absolute())
