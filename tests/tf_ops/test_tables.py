"""Captured tables of every kind, read back from the graphs that TensorFlow would run."""

import pytest
from export.description import leave_only_tensorflows_part

import tenfold as tf
from tenfold._src.wire import model_protos

WORDS, NUMBERS = ["b", "z", "a"], [2, 9, 1]


def static(keys, values, default, *dtypes):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values, *dtypes), default)


def filled(table, keys, values):
    table.insert(keys, values)
    return table


TABLES = {
    "narrow keys": (lambda: static([1, 2], [5, 6], -1, tf.int32, tf.int64), NUMBERS, [6, -1, 5]),
    "narrow values": (lambda: static([1], [True], False), NUMBERS, [False, False, True]),
    "empty": (lambda: static([], [], -1, tf.string, tf.int64), WORDS, [-1, -1, -1]),
    "only buckets": (lambda: tf.lookup.StaticVocabularyTable(None, 1), WORDS, [0, 0, 0]),
    "an id of -1": (
        lambda: tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer([1], [-1], tf.int64, tf.int64), 1),
        NUMBERS,
        [1, 1, -1],
    ),
    "matrices": (
        lambda: filled(tf.lookup.experimental.MutableHashTable(tf.int32, tf.float32, [[0], [1]]), [1], [[[3], [4]]]),
        NUMBERS,
        [[[0], [1]], [[0], [1]], [[3], [4]]],
    ),
    "dense": (
        lambda: filled(tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, [0, 1], "", "$"), ["a"], [[3, 4]]),
        WORDS,
        [[0, 1], [0, 1], [3, 4]],
    ),
}


@pytest.mark.parametrize(("make", "keys", "expected"), TABLES.values(), ids=TABLES)
def test_a_table_keeps_its_contents_in_tensorflows_ops(tmp_path, make, keys, expected):
    module = tf.Module()
    table = module.table = make()
    module.find = tf.function(lambda x: (table.lookup(x), table.size()), [tf.TensorSpec([None], table.key_dtype)])
    tf.saved_model.save(module, tmp_path)
    leave_only_tensorflows_part(tmp_path)
    found, size = tf.saved_model.load(tmp_path).find(tf.constant(keys, table.key_dtype))
    assert (found.numpy().tolist(), found.dtype, size) == (expected, table.value_dtype, table.size())


def test_a_static_table_that_tensorflows_ops_have_filled_is_read_without_an_effect():
    table = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32)

    def find():
        return tf.raw_ops.LookupTableFindV2(table_handle=table, keys=WORDS, default_value=0)

    early = tf.function(find).get_concrete_function()
    with pytest.raises(tf.errors.FailedPreconditionError, match="not initialized"):
        early()
    tf.raw_ops.InitializeTableV2(table_handle=table, keys=["a"], values=[7])
    late = tf.function(find).get_concrete_function()
    assert early().numpy().tolist() == late().numpy().tolist() == [0, 0, 7]
    assert not any(node.effect for node in late.graph.nodes)


def test_the_unused_buckets_of_a_dense_table_are_removed_only_after_its_import(tmp_path):
    module = tf.Module()
    module.table = TABLES["dense"][0]()
    module.size = tf.function(lambda: module.table.size(), [])
    tf.saved_model.save(module, tmp_path)
    graph = model_protos.SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = [node for function in graph.library.function for node in function.node_def]
    removals = [node for node in nodes if node.op == "LookupTableRemoveV2"]
    assert removals
    assert all("^LookupTableImportV2" in node.input for node in removals)
