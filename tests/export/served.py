"""Models that tenfold saves and TensorFlow runs: `python -m export.served PYTHON [NAME...]`.

PYTHON is an interpreter that has TensorFlow. It loads each model as an object, saves and loads that again, and serves
it from a session, as TensorFlow Serving does. `test_served.py` makes the same checks of the same graphs in tenfold.
"""

import collections
import functools
import pickle
import sys
import tempfile
import traceback
import unittest
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from reference import observed_by

Pair = collections.namedtuple("Pair", "left right")


class Case(NamedTuple):
    # `save(tf, path)`, and `check(tf, loaded)`.
    save: Callable
    check: Callable
    # For the first call of "serving_default": its inputs and outputs.
    inputs: dict | None
    outputs: dict | None


CASES = {}


def saved_by(save, inputs=None, outputs=None):
    def register(check):
        CASES[check.__name__] = Case(save, check, inputs, outputs)
        return check

    return register


def listed(value):
    return np.asarray(value.numpy() if hasattr(value, "numpy") else value).tolist()


def with_gradient(tf, function, source):
    with tf.GradientTape() as tape:
        tape.watch(source)
        result = function()
    return listed(result), listed(tf.convert_to_tensor(tape.gradient(result, source)))


def save_linear(tf, path):
    model = tf.Module()
    model.weights = {"kernel": tf.Variable([[1.0, 2.0], [3.0, 4.0]]), "others": [None, (tf.Variable([0.5, -0.5]),)]}
    unattached = tf.Variable(2.0)

    @tf.function(input_signature=[tf.TensorSpec([None, 2], name="x")])
    def predict(x):
        return {"y": x @ model.weights["kernel"] * unattached + model.weights["others"][1][0], "n": tf.shape(x)[0]}

    model.predict = predict
    tf.saved_model.save(model, path, signatures=predict)


@saved_by(save_linear, {"x": [[1.0, 0.0]] * 3}, {"y": [[2.5, 3.5]] * 3, "n": 3})
def variables_and_open_batches(tf, loaded):
    kernel, x = loaded.weights["kernel"], tf.constant([[1.0, 1.0]])
    assert with_gradient(tf, lambda: loaded.predict(x)["y"], kernel) == ([[8.5, 11.5]], [[2, 2], [2, 2]])
    kernel.assign(tf.eye(2))
    assert listed(loaded.signatures["serving_default"](x)["y"]) == [[2.5, 1.5]]


def save_arguments(tf, path):
    model = tf.Module()
    model.total = tf.Variable(1.0)

    @tf.function
    def mix(parts, pair, scale=2, *, activation=tf.nn.relu, training=False):
        found = activation(parts["z"] - parts["a"]) * scale + pair.right
        return {"z": found + 100 * training, "a": Pair(pair.left, [parts["a"], None])}

    for training in (False, True):
        mix({"z": tf.constant(5.0), "a": tf.constant(1.0)}, Pair(tf.constant(1), tf.constant(0.5)), training=training)
    model.mix = mix
    model.rows = tf.function(lambda rows, sparse: (rows * 2, sparse.with_values(sparse.values + 1)))
    model.rows.get_concrete_function(tf.RaggedTensorSpec([None, None], tf.int32), tf.SparseTensorSpec([None], tf.int32))
    model.add_to = tf.function(lambda variable, amount: variable.assign_add(amount))
    model.add_to(model.total, tf.constant(0.0))
    model.sum = tf.function(
        lambda numbers: numbers.reduce(0, tf.add), [tf.data.DatasetSpec(tf.TensorSpec([], tf.int32))]
    )
    model.concrete = tf.function(lambda x, y: x - y).get_concrete_function(tf.TensorSpec([]), tf.TensorSpec([]))
    tf.saved_model.save(model, path, signatures={})


@saved_by(save_arguments)
def structured_arguments_and_results(tf, loaded):
    arguments = {"a": tf.constant(2.0), "z": tf.constant(5.0)}, Pair(tf.constant(7), tf.constant(0.5))
    found = loaded.mix(*arguments)
    assert (listed(found["z"]), listed(found["a"].left), listed(found["a"].right[0])) == (6.5, 7, 2)
    assert listed(loaded.mix(*arguments, training=True)["z"]) == 106.5
    rows, sparse = loaded.rows(tf.ragged.constant([[1], [], [2, 3]]), tf.sparse.from_dense([0, 4]))
    assert (rows.to_list(), listed(tf.sparse.to_dense(sparse))) == ([[2], [], [4, 6]], [0, 5])
    assert listed(loaded.sum(tf.data.Dataset.from_tensor_slices([1, 2, 3]))) == 6
    assert listed(loaded.concrete(y=tf.constant(1.0), x=tf.constant(4.0))) == 3


def save_control_flow(tf, path):
    model = tf.Module()
    model.rate, model.calls = tf.Variable(2.0), tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([None], name="x")])
    def grow(x):
        history = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        while tf.reduce_sum(x) < 20:
            x = x * model.rate if x[0] > 1 else x + 1
            history = history.write(history.size(), x)
            model.calls.assign_add(1)
        return {"history": history.stack(), "calls": model.calls + 0}

    model.grow = grow
    model.sums = tf.function(lambda x: tf.scan(lambda a, b: a * b, x, reverse=True), [tf.TensorSpec([None, None])])
    model.pick = tf.function(
        lambda i: tf.switch_case(i, [lambda: model.rate * 1, lambda: model.rate**2, lambda: -model.rate]),
        [tf.TensorSpec([], tf.int32)],
    )
    tf.saved_model.save(model, path, signatures=grow)


@saved_by(save_control_flow, {"x": [1.0, 2.0]}, {"history": [[2, 3], [4, 6], [8, 12]], "calls": 3})
def loops_and_branches(tf, loaded):
    x = tf.constant([[1.0], [2.0], [3.0]])
    assert with_gradient(tf, lambda: loaded.grow([1.0, 2.0])["history"], loaded.rate)[1] == 25
    assert with_gradient(tf, lambda: loaded.sums(x), x) == ([[6], [6], [3]], [[6], [6], [5]])
    assert (with_gradient(tf, lambda: loaded.pick(1), loaded.rate), listed(loaded.pick(9))) == ((4, 4), -2)


def save_tables(tf, path):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words.txt").write_text("tea\njam\n")
        model = tf.Module()
        model.file = tf.saved_model.Asset(Path(folder, "words.txt"))
        index = tf.lookup.TextFileIndex
        lines = tf.lookup.TextFileInitializer(model.file, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
        words = tf.lookup.StaticHashTable(lines, -1)
        model.counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
        model.dense = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, 0.0, -1, -2)
        model.counts.insert(["tea"], tf.constant([10], tf.int64))
        model.dense.insert(tf.constant([1], tf.int64), [0.5])

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="examples")])
        def count(examples):
            word = tf.io.parse_example(examples, {"word": tf.io.FixedLenFeature([], tf.string, "jam")})["word"]
            model.counts.insert(word, model.counts.lookup(word) + 1)
            ids = words.lookup(word)
            found = {"counts": model.counts.lookup(word), "weights": model.dense.lookup(ids)}
            return {"ids": ids, "text": tf.io.read_file(model.file), **found}

        model.count = count
        tf.saved_model.save(model, path, signatures=count)


# A `tf.train.Example` whose feature "word" is "tea", and an empty one.
EXAMPLES = [b"\n\x11\n\x0f\n\x04word\x12\x07\n\x05\n\x03tea", b""]


@saved_by(
    save_tables, {"examples": EXAMPLES}, {"ids": [0, 1], "counts": [11, 1], "weights": [0, 0.5], "text": b"tea\njam\n"}
)
def tables_assets_and_examples(tf, loaded):
    assert [listed(loaded.count(EXAMPLES)["counts"]) for _ in range(2)] == [[11, 1], [12, 2]]
    assert Path(listed(loaded.file.asset_path).decode()).read_text() == "tea\njam\n"


def save_kept_values(tf, path):
    class Centre(tf.Module):
        last = None

        @tf.function(input_signature=[tf.TensorSpec([None], name="x")])
        def forward(self, x):
            change = x if self.last is None else x - self.last
            self.last, self.mean = x, tf.reduce_mean(x)
            return change

        @tf.function(input_signature=[])
        def latest_mean(self):
            return self.mean

    model = Centre()
    model.mean = tf.constant(7.0)
    tf.saved_model.save(model, path, signatures=model.forward)


@saved_by(save_kept_values, {"x": [1.0, 3.0]}, {"output_0": [1, 3]})
def values_that_functions_keep(tf, loaded):
    assert listed(loaded.latest_mean()) == 7
    assert [listed(loaded.forward(x)) for x in ([1.0, 3.0], [2.0, 8.0])] == [[1, 3], [1, 5]]
    assert listed(loaded.latest_mean()) == 5


def save_custom_gradient(tf, path):
    model = tf.Module()
    model.gain = tf.Variable(3.0)

    @tf.custom_gradient
    def scaled(x, count):
        y = x * model.gain
        return y, lambda upstream, variables: ((upstream * y, None), [10 * tf.reduce_sum(upstream * x)])

    model.scaled = tf.function(lambda x: scaled(x + 1, tf.size(x)), [tf.TensorSpec([None])])
    tf.saved_model.save(model, path)


@saved_by(save_custom_gradient, {"x": [1.0]}, {"output_0": [6]})
def custom_gradients(tf, loaded):
    x = tf.constant([1.0, 2.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = loaded.scaled(x)
    assert list(map(listed, tape.gradient(y, [x, loaded.gain]))) == [[6, 9], 50]


def save_draws(tf, path):
    model = tf.Module()
    model.generator = tf.random.Generator.from_seed(1)
    model.generator.uniform([], 0, 100, tf.int32)
    model.next = tf.function(lambda: model.generator.uniform([2], 0, 100, tf.int32), [])
    model.noise = tf.function(lambda: tf.random.normal([8]), [])
    tf.saved_model.save(model, path, signatures={})


@saved_by(save_draws)
def random_state(tf, loaded):
    twin = tf.random.Generator.from_seed(1)
    expected = [listed(twin.uniform(shape, 0, 100, tf.int32)) for shape in ([], [2], [2])][1:]
    assert [listed(loaded.next()), listed(loaded.next())] == expected
    assert listed(loaded.noise()) != listed(loaded.noise())


def save_shards(tf, path):
    model = tf.Module()
    model.table = tf.distribute.ShardedVariable([tf.Variable([[1.0], [2.0]]), tf.Variable([[3.0]])])
    model.rows = tf.function(lambda ids: tf.nn.embedding_lookup(model.table, ids), [tf.TensorSpec([None], tf.int32)])
    tf.saved_model.save(model, path)


@saved_by(save_shards, {"ids": np.int32([2, 0])}, {"output_0": [[3], [1]]})
def sharded_variables(tf, loaded):
    assert listed(loaded.rows([1, 2])) == [[2], [3]]


def save_checks(tf, path):
    model = tf.Module()

    @tf.function(input_signature=[tf.TensorSpec([])])
    def root(x):
        if x < 0:
            raise ValueError("x must not be negative")
        return tf.sqrt(x)

    model.root = root
    tf.saved_model.save(model, path)


@saved_by(save_checks, {"x": 4.0}, {"output_0": 2})
def errors(tf, loaded):
    with unittest.TestCase().assertRaisesRegex(Exception, "x must not be negative"):
        loaded.root(-1.0)


def save_constants(tf, path):
    model, values = tf.Module(), np.arange(300_000)
    captured, words = tf.constant(values), tf.constant(np.array([b"a", b"b"] * 150_000, object))
    specs = [tf.TensorSpec([None], tf.int32)]
    model.captured = tf.function(lambda ids: tf.map_fn(lambda each: captured[each], ids, tf.int64), specs)
    model.converted = tf.function(lambda ids: (tf.gather(-values, ids), tf.gather(words, ids)), specs)
    tf.saved_model.save(model, path, model.captured)
    assert Path(path, "saved_model.pb").stat().st_size < 100_000


@saved_by(save_constants, {"ids": np.int32([299_999, 2])}, {"output_0": [299_999, 2]})
def large_constants(tf, loaded):
    assert list(map(listed, loaded.converted([7, 2]))) == [[-7, -2], [b"b", b"a"]]


def save_arrays(tf, path):
    model = tf.Module()

    @tf.function(input_signature=[tf.TensorSpec([None, None]), *[tf.TensorSpec([], tf.int32)] * 2])
    def doubled(x, count, size):
        rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)
        start = 0, tf.TensorArray(tf.float32, size)
        return tf.while_loop(lambda i, _: i < count, lambda i, a: (i + 1, a.write(i, 2 * rows.read(i))), start)[
            1
        ].stack()

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)] * 2)
    def item(fixed, growing):
        grown = tf.TensorArray(tf.int32, 0, dynamic_size=True)
        for i in tf.range(3):
            grown = grown.write(i, i)
        return tf.TensorArray(tf.int32, 2).unstack([10, 20]).read(fixed) + grown.read(growing)

    model.doubled, model.item = doubled, item
    tf.saved_model.save(model, path, signatures={})


@saved_by(save_arrays)
def bounds_of_arrays(tf, loaded):
    x = tf.constant([[1.0], [2.0]])
    assert with_gradient(tf, lambda: loaded.doubled(x, 2, 2), x) == ([[2], [4]], [[2], [2]])
    assert listed(loaded.item(1, 2)) == 22
    for function, *arguments in (
        (loaded.doubled, x, 3, 3),
        (loaded.doubled, x, 2, 1),
        (loaded.item, -1, 0),
        (loaded.item, 0, 3),
    ):
        with unittest.TestCase().assertRaises(tf.errors.InvalidArgumentError):
            function(*arguments)


def save_products(tf, path):
    model, specs = tf.Module(), [tf.TensorSpec(None)] * 2
    model.products = tf.function(lambda a, b: [tf.tensordot(a, b, axes) for axes in (0, 1, [[-1, 1], [0, -1]])], specs)
    model.channels = tf.function(lambda x, bias: tf.nn.softmax(tf.nn.bias_add(x, bias, "NC..."), 1), specs)
    tf.saved_model.save(model, path, signatures={})


@saved_by(save_products)
def unknown_ranks(tf, loaded):
    a, b = np.arange(24, dtype=np.float32).reshape(2, 3, 4), np.arange(12, dtype=np.float32).reshape(4, 3)
    expected = [listed(np.tensordot(a, b, axes)) for axes in (0, 1, [[-1, 1], [0, -1]])]
    assert list(map(listed, loaded.products(a, b))) == expected
    np.testing.assert_allclose(
        loaded.channels(0 * a, np.log(np.float32([1, 2, 5])))[1, :, 3], [1 / 8, 2 / 8, 5 / 8], 1e-5
    )


def check_signature(case, call):
    if case.inputs is not None:
        found = call(case.inputs)
        assert {name: listed(value) for name, value in found.items()} == case.outputs


def check_object(tf, case, load):
    case.check(tf, load())
    loaded = load()
    check_signature(
        case, lambda inputs: loaded.signatures["serving_default"](**{k: tf.constant(x) for k, x in inputs.items()})
    )


def _serve(tf, path, inputs):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        feeds = {signature.inputs[name].name: value for name, value in inputs.items()}
        return session.run({name: info.name for name, info in signature.outputs.items()}, feeds)


def _saved_again(tf, path):
    loaded = tf.saved_model.load(path)
    tf.saved_model.save(loaded, f"{path}-again", signatures=loaded.signatures)
    return f"{path}-again"


def on_tensorflow(result, folder, *names):
    import tensorflow as tf

    failures = {}
    for name in names:
        case, path = CASES[name], f"{folder}/{name}"
        try:
            check_object(tf, case, functools.partial(tf.saved_model.load, path))
            check_signature(case, functools.partial(_serve, tf, path))
            check_object(tf, case, functools.partial(tf.saved_model.load, _saved_again(tf, path)))
        except Exception:
            failures[name] = traceback.format_exc()
    Path(result).write_bytes(pickle.dumps(failures))


def main(python, *names):
    import tenfold as tf

    names = names or list(CASES)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        for name in names:
            CASES[name].save(tf, f"{folder}/{name}")
        failures = observed_by(python, "export.served", folder, *names)
    for name, text in failures.items():
        print(f"{name}: {text[-2500:]}")
    print(f"{len(names) - len(failures)} passed, {len(failures)} failed")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(on_tensorflow(*sys.argv[2:]) if sys.argv[1] == "--observe" else main(*sys.argv[1:]))
