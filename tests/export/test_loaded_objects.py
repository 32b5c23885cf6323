"""What programs do with a loaded model beyond calling it, and models that are harder to save."""

import collections
import copy
import functools
import pickle

import pytest

import tenfold as tf
from tenfold._src.export.native import slots

VECTOR = [tf.TensorSpec([None])]


class Centre(tf.Module):
    def __init__(self):
        self.gain = tf.Variable(2.0)

    @tf.function(input_signature=VECTOR)
    def forward(self, x):
        self.mean = tf.reduce_mean(x)
        return (x - self.mean) * self.gain

    @tf.function(input_signature=VECTOR)
    def backward(self, y):
        return y / self.gain + self.mean


def holding(**attributes):
    module = tf.Module()
    vars(module).update(attributes)
    return module


def test_a_kept_tensor_is_an_attribute_once_it_is_set(reloaded):
    loaded = reloaded(Centre())
    assert not hasattr(loaded, "mean")
    loaded.forward([1.0, 3.0])
    assert loaded.mean == 2 and reloaded(loaded).mean == 2
    staged = tf.function(lambda x: loaded.forward(x) + loaded.mean, strict=True)
    assert staged(tf.constant([2.0, 4.0])).numpy().tolist() == [1, 5]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_has_its_own_variables_and_slots(reloaded, duplicate):
    model = Centre()
    model.noise = tf.function(lambda: tf.random.normal([]), [])
    loaded = reloaded(model, signatures=model.forward)
    loaded.forward([1.0, 3.0])
    twin = duplicate(loaded)
    twin.gain.assign(4.0)
    assert twin.backward([4.0]) == 3
    assert twin.signatures["serving_default"](x=[4.0, 6.0])["output_0"].numpy().tolist() == [-4, 4]
    assert (twin.backward([4.0]), loaded.backward([4.0])) == (6, 4)
    draws = []
    for each in (model, twin):
        tf.random.set_seed(1)
        draws.append(each.noise())
    assert draws[0] == draws[1]


def test_many_layers_that_each_keep_a_tensor(reloaded, monkeypatch):
    monkeypatch.setattr(slots, "MAX_STATES", 8)
    layers = [Centre() for _ in range(5)]
    undo = tf.function(lambda y: functools.reduce(lambda y, layer: layer.backward(y), layers[::-1], y), VECTOR)
    loaded = reloaded(holding(layers=layers, undo=undo))
    with pytest.raises(tf.errors.FailedPreconditionError):
        loaded.undo([1.0])
    encoded = functools.reduce(lambda x, layer: layer.forward(x), loaded.layers, [1.0, 3.0])
    assert loaded.undo(encoded).numpy().tolist() == [1, 3]


def test_a_flag_that_a_function_sets_costs_one_trace_for_each_value(reloaded, monkeypatch):
    module, traced, trace = holding(called=False), [], slots.trace_for_saving

    @tf.function(input_signature=VECTOR)
    def scale(x):
        factor, module.called = 3.0 if module.called else 2.0, True
        return x * factor

    module.scale = scale
    monkeypatch.setattr(slots, "trace_for_saving", lambda *arguments: traced.append(0) or trace(*arguments))
    loaded = reloaded(module)
    assert [float(loaded.scale([1.0])[0]) for _ in range(3)] == [2, 3, 3] and len(traced) == 2


def test_a_concrete_function_is_saved_under_its_creators(reloaded):
    with tf.variable_creator_scope(lambda create, **request: create(**request | {"initial_value": 5.0})):
        concrete = tf.function(lambda x: x + tf.Variable(1.0)).get_concrete_function(*VECTOR)
    assert reloaded(holding(add=concrete)).add([1.0]) == 6


def test_a_checkpoint_may_hold_functions_and_named_tuples(reloaded):
    pair = collections.namedtuple("Pair", "gain bias")(tf.Variable(2.0), tf.Variable(1.0))
    root = tf.train.Checkpoint(pair=pair, line=tf.function(lambda x: x * pair.gain + pair.bias, VECTOR))
    loaded = reloaded(reloaded(root))
    loaded.pair.bias.assign(4.0)
    assert loaded.line([3.0]) == 10 and loaded.pair[0] is loaded.pair.gain


def reading(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    asset = tf.saved_model.Asset(path)
    return holding(asset=asset, read=tf.function(lambda: tf.io.read_file(asset), []))


def test_saving_over_its_folder_leaves_a_loaded_model_its_assets(tmp_path):
    tf.saved_model.save(reading(tmp_path / "a" / "words", "old"), tmp_path / "model")
    old = tf.saved_model.load(tmp_path / "model")
    tf.saved_model.save(holding(new=reading(tmp_path / "b" / "words", "new"), old=old), tmp_path / "model")
    both = tf.saved_model.load(tmp_path / "model")
    assert [each.read().numpy() for each in (old, both.old, both.new)] == [b"old", b"old", b"new"]


def test_an_asset_may_have_the_longest_name(tmp_path, reloaded):
    assert reloaded(reading(tmp_path / ("é" * 125 + ".txt"), "text")).read() == b"text"


class Visits(tf.Module):
    def __init__(self):
        self.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
        self.offset = tf.Variable(0, dtype=tf.int64)
        self.report = tf.data.Dataset.range(2).map(lambda key: self.table.lookup(key) + self.offset).batch(2)

    @tf.function(input_signature=[tf.TensorSpec([], tf.int64)])
    def visit(self, key):
        self.table.insert(key, self.table.lookup(key) + 1)
        return tf.random.uniform([], seed=1)


def test_a_deep_copy_has_its_own_tables_datasets_and_op_seeds(reloaded):
    loaded = reloaded(Visits())
    loaded.visit(0)
    twin = copy.deepcopy(loaded)
    assert twin.visit(0) == loaded.visit(1)
    twin.offset.assign(10)
    assert [next(iter(each.report)).numpy().tolist() for each in (loaded, twin)] == [[1, 1], [12, 10]]
    assert (int(twin.table.size()), int(reloaded(twin).table.lookup(0))) == (1, 2)


def test_a_deep_copy_of_a_module_has_its_own_table():
    module = holding(table=tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, 0, -1, -2))
    module.table.insert(1, 1)
    twin = copy.deepcopy(module)
    twin.table.insert(1, twin.table.lookup(1) + 1)
    assert (int(module.table.lookup(1)), int(twin.table.lookup(1))) == (1, 2)


class Recurrent(tf.Module):
    def __init__(self):
        self.state, self.calls = None, 0

    @tf.function(input_signature=[tf.TensorSpec([])])
    def step(self, x):
        self.calls += 1
        self.state = {"sum": x, "last": x} if self.state is None else {"sum": self.state["sum"] + x, "last": x}
        return self.state["sum"] + 100 * self.calls


@pytest.mark.parametrize("duplicate", ["none", "copied", "saved again"])
def test_what_functions_keep_can_be_assigned(reloaded, duplicate):
    loaded = reloaded(Recurrent())
    loaded = {"none": lambda same: same, "copied": copy.deepcopy, "saved again": reloaded}[duplicate](loaded)
    assert (loaded.step(1.0), loaded.step(2.0), loaded.state["last"]) == (101, 203, 2)
    loaded.state, loaded.calls = None, 0
    assert loaded.state is None and loaded.step(5.0) == 105
    loaded.state = {"last": 0.0, "sum": 7.0}
    assert loaded.step(1.0) == 208
    with pytest.raises(AttributeError, match="were saved for None or"):
        loaded.state = tf.zeros([2])


def test_a_staged_function_can_assign_what_loaded_functions_keep(reloaded):
    loaded = reloaded(Centre())

    @tf.function(strict=True)
    def shifted(mean):
        loaded.mean = mean
        return loaded.backward([2.0])

    assert [float(shifted(tf.constant(mean))[0]) for mean in (1.0, 5.0)] == [2, 6]
    assert loaded.backward([4.0]) == 7
