from pathlib import Path

import numpy as np
from op_table.sample import floats, ints, on_host

WORDS = np.array([b"b", b"z"], object)


def imported(tf, keys, values):
    table = tf.raw_ops.AnonymousHashTable(key_dtype=tf.int64, value_dtype=tf.float32)
    tf.raw_ops.LookupTableImportV2(table_handle=table, keys=keys, values=values)
    return tf.raw_ops.LookupTableFindV2(table_handle=table, keys=keys + 1, default_value=-1.0)


def from_a_file(tf, keys):
    table = tf.raw_ops.AnonymousHashTable(key_dtype=tf.string, value_dtype=tf.int64)
    path = str(Path(__file__).with_name("vocabulary.txt"))
    tf.raw_ops.InitializeTableFromTextFileV2(table_handle=table, filename=path, key_index=-2, value_index=-1, offset=5)
    return tf.raw_ops.LookupTableFindV2(table_handle=table, keys=keys, default_value=tf.constant(-1, tf.int64))


SAMPLES = [
    on_host("imported", imported, [ints([1, 2], "int64"), floats([5, 6])], [6, -1]),
    on_host("from_a_file", from_a_file, [WORDS], [6, -1]),
]
