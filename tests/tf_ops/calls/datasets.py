from pathlib import Path

import numpy as np
from op_table import samples
from op_table.sample import ints
from tf_ops.call import Call

LINES = str(Path(next(iter(samples.__path__)), "vocabulary.txt"))
IN_GRAPHS = []


def kind(*shape, dtype="int64"):
    return {"output_types": [dtype], "output_shapes": [list(shape)]}


def variant(build):
    return lambda tf: tf.data.experimental.to_variant(build(tf.data.Dataset.range(5), tf))


def joined(*shape, dtype="int64"):
    """The elements end to end, each after its size."""

    def join(tf, handle):
        def longer(so_far, element):
            numbers = tf.strings.length(element) if dtype == "string" else element
            return tf.concat([so_far, [tf.size(numbers)], tf.cast(tf.reshape(numbers, [-1]), tf.int32)], 0)

        dataset = tf.data.experimental.from_variant(handle, tf.TensorSpec(shape, dtype))
        return dataset.take(12).reduce(tf.zeros([0], tf.int32), longer)

    return join


def dataset(op, *inputs, shape=(), **attributes):
    return Call(op, *inputs, **kind(*shape), **attributes).where(then=joined(*shape))


FIVE, PAIRS = variant(lambda data, tf: data), variant(lambda data, tf: data.batch(2))
ROWS = variant(lambda data, tf: data.map(tf.range))
SEEDS = 3, 4, lambda tf: tf.raw_ops.DummySeedGenerator()
OF_TEXT = joined(dtype="string")

CALLS = [
    dataset("RangeDataset", 9, 2, -3),
    dataset("TakeDataset", FIVE, 2),
    dataset("SkipDataset", FIVE, 2),
    dataset("ShardDataset", FIVE, 2, 1),
    dataset("RepeatDataset", FIVE, -1),
    dataset("PrefetchDataset", FIVE, -1),
    dataset("UniqueDataset", variant(lambda data, tf: data.repeat(2))),
    dataset("AssertCardinalityDataset", FIVE, 5),
    dataset("ConcatenateDataset", FIVE, FIVE),
    dataset("ZipDataset", [FIVE]),
    dataset("IgnoreErrorsDataset", variant(lambda data, tf: data.map(lambda x: 6 // (x - 1)))),
    dataset("OptionsDataset", FIVE, serialized_options=""),
    dataset("ModelDataset", FIVE),
    dataset("FinalizeDataset", FIVE),
    dataset("MaxIntraOpParallelismDataset", FIVE, 1),
    dataset("PrivateThreadPoolDataset", FIVE, 1),
    dataset("CacheDataset", FIVE, ""),
    dataset("CacheDatasetV2", FIVE, "", lambda tf: tf.raw_ops.DummyMemoryCache()),
    dataset("ShuffleDataset", FIVE, 3, *SEEDS[:2]),
    dataset("ShuffleDatasetV3", FIVE, 5, *SEEDS, reshuffle_each_iteration=False),
    dataset("RandomDataset", *SEEDS[:2]),
    dataset("RandomDatasetV2", *SEEDS),
    dataset("DirectedInterleaveDataset", variant(lambda data, tf: data.map(lambda x: x % 2)), [FIVE, FIVE]),
    dataset("ListDataset", [np.int64(4), np.int64(2)]),
    dataset("BatchDataset", FIVE, 2, shape=[None]),
    dataset("BatchDatasetV2", FIVE, 2, True, shape=[2]),
    dataset("ParallelBatchDataset", FIVE, 3, 2, False, shape=[None]),
    dataset("UnbatchDataset", PAIRS),
    dataset("RebatchDatasetV2", PAIRS, [3, 1], False, shape=[None]),
    *[
        Call(op, ROWS, 2, [ints([-1], "int64")], [np.int64(9)], *drop, output_shapes=[[None, None]]).where(
            then=joined(None, None)
        )
        for op, drop in (("PaddedBatchDataset", []), ("PaddedBatchDatasetV2", [True]))
    ],
    Call("TensorDataset", [ints([1, 2], "int64")], output_shapes=[[2]]).where(then=joined(2)),
    Call("TensorSliceDataset", [ints([1, 2], "int64")], output_shapes=[[]]).where(then=joined()),
    Call("TextLineDataset", [LINES, LINES], "", 64).where(then=OF_TEXT),
    Call("FixedLengthRecordDataset", LINES, 1, 2, 1, 64).where(then=OF_TEXT),
    Call("FixedLengthRecordDatasetV2", LINES, 0, 1, 1, 64, "").where(then=OF_TEXT),
    Call("TFRecordDataset", LINES, "", 64).where(then=OF_TEXT, raises=True),
    Call("DatasetCardinality", PAIRS),
    Call("DatasetToSingleElement", variant(lambda data, tf: data.batch(5)), **kind(None)),
    Call("DatasetToSingleElement", FIVE, **kind()).where(raises=True),
    Call("IteratorGetNext", lambda tf: tf.raw_ops.AnonymousIteratorV3(**kind()), **kind()).where(raises=True),
]
