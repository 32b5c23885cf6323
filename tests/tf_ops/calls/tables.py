from pathlib import Path

import numpy as np
from op_table import samples
from op_table.sample import floats, ints
from tf_ops.call import Call

VOCABULARY = str(Path(next(iter(samples.__path__)), "vocabulary.txt"))
KEYS = np.array([1, 2, 3], "int64")
KINDS = {"key_dtype": "int64", "value_dtype": "float32"}
# Those of TensorFlow 1 take a reference, and so do not run eagerly there. Each has the entry of its successor.
IN_GRAPHS = [
    *("HashTable", "MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable"),
    *("InitializeTable", "InitializeTableFromTextFile"),
    *(f"LookupTable{action}" for action in ("Export", "Find", "Import", "Insert", "Size")),
]


def used(op, values, default):
    """Fill the table with `op`, and read it."""

    def use(tf, table):
        getattr(tf.raw_ops, op)(table_handle=table, keys=KEYS, values=values)
        found = tf.raw_ops.LookupTableFindV2(table_handle=table, keys=KEYS + 1, default_value=default)
        return found, tf.raw_ops.LookupTableSizeV2(table_handle=table)

    return use


def static(tf):
    return tf.raw_ops.AnonymousHashTable(key_dtype=tf.string, value_dtype=tf.int64)


def mutable(tf):
    table = tf.raw_ops.AnonymousMutableHashTableOfTensors(value_shape=[2], **KINDS)
    tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=KEYS[:1], values=floats([[5, 6]]))
    return table


def changing(op, make, *inputs, default=(0.0, 0.0), keys=KEYS, **attributes):
    """A call that gives nothing, and then a lookup in its table."""
    made = []

    def table(tf):
        made.append(make(tf))
        return made[-1]

    def find(tf, nothing):
        return tf.raw_ops.LookupTableFindV2(table_handle=made.pop(), keys=keys, default_value=default)

    return Call(op, table, *inputs, **attributes).where(then=find, gradient=False)


SCALARS, VECTORS = (floats([5, 6, 7]), -1.0), (floats([[1, 2], [3, 4], [5, 6]]), floats([-1, -2]))
RESERVED = np.int64(-1), np.int64(-2)
BY_WORD = {"keys": ["a", "b", "c"], "default": np.int64(-1)}

CALLS = [
    Call("HashTableV2", shared_name="static", **KINDS).where(then=used("InitializeTableV2", *SCALARS)),
    Call("AnonymousHashTable", **KINDS).where(then=used("LookupTableImportV2", *SCALARS)),
    Call("AnonymousHashTable", **KINDS).where(then=used("LookupTableInsertV2", *SCALARS), raises=True),
    Call("MutableHashTableV2", shared_name="scalars", **KINDS).where(then=used("LookupTableInsertV2", *SCALARS)),
    Call("AnonymousMutableHashTable", **KINDS).where(then=used("LookupTableImportV2", SCALARS[0], floats([7, 8, 9]))),
    *[
        Call(op, *reserved, value_shape=[2], **name, **kinds).where(then=used("LookupTableInsertV2", *VECTORS))
        for op, reserved, name, kinds in [
            ("MutableHashTableOfTensorsV2", (), {"shared_name": "vectors"}, KINDS),
            ("AnonymousMutableHashTableOfTensors", (), {}, KINDS),
            ("MutableDenseHashTableV2", RESERVED, {"shared_name": "dense"}, {"value_dtype": "float32"}),
            ("AnonymousMutableDenseHashTable", RESERVED, {}, {"value_dtype": "float32"}),
        ]
    ],
    Call("LookupTableFindV2", static, ["a"], np.int64(0)).where(raises=True),
    Call("LookupTableFindV2", mutable, KEYS, VECTORS[0]).where(gradient=False),
    Call("LookupTableFindV2", mutable, KEYS, ints([0, 0])).where(raises=True),
    Call("LookupTableSizeV2", mutable),
    Call("LookupTableExportV2", mutable, Tkeys="int64", Tvalues="float32"),
    changing("LookupTableInsertV2", mutable, KEYS[1:], floats([[1, 2], [3, 4]])),
    changing("LookupTableImportV2", mutable, KEYS[1:], floats([[1, 2], [3, 4]])),
    changing("LookupTableRemoveV2", mutable, KEYS),
    changing("InitializeTableV2", static, ["c", "a"], KEYS[:2], **BY_WORD),
    Call("InitializeTableV2", static, ["a", "a"], KEYS[:2]).where(raises=True),
    changing("InitializeTableFromTextFileV2", static, VOCABULARY, key_index=0, value_index=-1, vocab_size=1, **BY_WORD),
    changing(
        "InitializeTableFromDataset",
        static,
        lambda tf: tf.data.experimental.to_variant(tf.data.Dataset.from_tensor_slices((["b", "c"], KEYS[:2]))),
        **BY_WORD,
    ),
]
