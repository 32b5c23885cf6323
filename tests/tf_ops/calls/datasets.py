from pathlib import Path

import numpy as np
from op_table import samples
from op_table.sample import ints
from tf_ops.call import Call

LINES = str(Path(next(iter(samples.__path__)), "vocabulary.txt"))
RECORDS = str(Path(__file__).parents[2] / "export/version_1_holdings/assets/records")
# These take functions, keep state under a name, or are too old for TensorFlow to run eagerly.
IN_GRAPHS = [
    *("MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2", "MapAndBatchDataset", "FlatMapDataset"),
    *("FilterDataset", "ParallelFilterDataset", "TakeWhileDataset", "GroupByWindowDataset", "ScanDataset"),
    *("InterleaveDataset", *(f"ParallelInterleaveDatasetV{version}" for version in (2, 3, 4)), "ReduceDataset"),
    *("OneShotIterator", "Iterator", "IteratorV2", "DeleteIterator"),
    *("GroupByReducerDataset", "LegacyParallelInterleaveDatasetV2", "ParseExampleDataset", "ParseExampleDatasetV2"),
    *(
        "ShuffleAndRepeatDataset",
        "ShuffleAndRepeatDatasetV2",
        "CSVDataset",
        "CSVDatasetV2",
        "ParallelInterleaveDataset",
    ),
    *("BatchDataset", "PaddedBatchDataset", "FixedLengthRecordDataset", "DenseToSparseBatchDataset"),
]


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


def new_iterator(tf, **given):
    return tf.raw_ops.AnonymousIteratorV3(**given or kind())


def iterator_over(tf, handle, given):
    iterator = new_iterator(tf, **given)
    tf.raw_ops.MakeIterator(dataset=handle, iterator=iterator)
    return iterator


def first(*shape, dtype="int64"):
    given = kind(*shape, dtype=dtype)
    return lambda tf, handle: tf.raw_ops.IteratorGetNext(iterator=iterator_over(tf, handle, given), **given)[0]


def first_window(tf, handle):
    return joined()(tf, first(dtype="variant")(tf, handle))


def unwrapped(tf, handle):
    return joined()(tf, tf.raw_ops.UnwrapDatasetVariant(input_handle=handle))


def started(tf, iterator):
    tf.raw_ops.MakeIterator(dataset=FIVE(tf), iterator=iterator)
    return [tf.raw_ops.IteratorGetNext(iterator=iterator, **kind()) for _ in range(2)]


def nothing(tf, result):
    return []


FIVE, PAIRS = variant(lambda data, tf: data), variant(lambda data, tf: data.batch(2))
ROWS = variant(lambda data, tf: data.map(tf.range))
SEEDS = 3, 4, lambda tf: tf.raw_ops.DummySeedGenerator()
PADDING = ROWS, 2, [ints([-1], "int64")], [np.int64(9)]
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
    dataset("BatchDatasetV2", FIVE, 2, True, shape=[2]),
    dataset("ParallelBatchDataset", FIVE, 3, 2, False, shape=[None]),
    dataset("UnbatchDataset", PAIRS),
    dataset("RebatchDatasetV2", PAIRS, [3, 1], False, shape=[None]),
    Call("PaddedBatchDatasetV2", *PADDING, True, output_shapes=[[2, None]]).where(then=joined(2, None)),
    Call("WindowDataset", FIVE, 3, 2, 2, False, **kind(dtype="variant")).where(then=first_window),
    Call("WrapDatasetVariant", FIVE).where(then=unwrapped),
    Call("UnwrapDatasetVariant", lambda tf: tf.raw_ops.WrapDatasetVariant(input_handle=FIVE(tf))).where(then=joined()),
    Call("DummySeedGenerator").where(then=nothing),
    Call("DummyMemoryCache").where(then=nothing),
    Call("AnonymousIterator", **kind()).where(then=started),
    Call("AnonymousIteratorV2", **kind()).where(then=lambda tf, pair: started(tf, pair[0])),
    Call("AnonymousIteratorV3", **kind()).where(then=started),
    Call("MakeIterator", FIVE, new_iterator).where(then=nothing),
    Call("IteratorGetNextSync", lambda tf: iterator_over(tf, FIVE(tf), kind()), **kind()),
    Call("IteratorGetNextAsOptional", lambda tf: iterator_over(tf, FIVE(tf), kind()), **kind()).where(
        then=lambda tf, optional: tf.raw_ops.OptionalGetValue(optional=optional, **kind())
    ),
    Call("OptimizeDataset", FIVE, ["noop_elimination"], **kind()).where(then=first()),
    Call("OptimizeDatasetV2", FIVE, *[["noop_elimination"]] * 3, **kind()).where(then=first()),
    dataset("RewriteDataset", FIVE, "replicate_on_split"),
    Call("TensorDataset", [ints([1, 2], "int64")], output_shapes=[[2]]).where(then=joined(2)),
    Call("TensorSliceDataset", [ints([1, 2], "int64")], output_shapes=[[]]).where(then=joined()),
    Call("TextLineDataset", [LINES, LINES], "", 64).where(then=OF_TEXT),
    Call("FixedLengthRecordDatasetV2", LINES, 1, 1, 2, 64, "").where(then=OF_TEXT),
    Call("TFRecordDataset", RECORDS, "", 64).where(then=OF_TEXT),
    Call("DatasetCardinality", PAIRS),
    Call("DatasetToSingleElement", variant(lambda data, tf: data.batch(5)), **kind(None)),
    Call("DatasetToSingleElement", FIVE, **kind()).where(raises=True),
    Call("IteratorGetNext", new_iterator, **kind()).where(raises=True),
]
