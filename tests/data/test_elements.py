"""What each transformation gives. The literals are TensorFlow's."""

import numpy as np
import pytest

import tenfold as tf

Dataset = tf.data.Dataset
numbers, slices = Dataset.range, Dataset.from_tensor_slices


def plain(value):
    if isinstance(value, Dataset):
        return [plain(element) for element in value]
    if isinstance(value, tf.RaggedTensor):
        return value.to_list()
    if isinstance(value, tf.SparseTensor):
        return plain(tf.sparse.to_dense(value))
    if tf.nest.is_nested(value):
        return tf.nest.map_structure(plain, value)
    return value if value is None else np.asarray(value).tolist()


def growing():
    return numbers(1, 5).map(tf.range)


def sparse_rows():
    return slices(tf.SparseTensor([[0, 1], [2, 0]], [1, 2], [3, 2]))


def ragged_rows():
    return slices(tf.ragged.constant([[[1], [2, 3]], [], [[4]]]))


def copies(x):
    return Dataset.from_tensors(x).repeat(x)


CASES = {
    "batch": (lambda: numbers(5).batch(2), [[0, 1], [2, 3], [4]], 3),
    "drop_remainder": (lambda: numbers(5).map(lambda x: x * 2).batch(2, True), [[0, 2], [4, 6]], 2),
    "nests": (lambda: slices(({"b": ["x", "y"]}, [1, 2])).batch(2), [({"b": [b"x", b"y"]}, [1, 2])], 1),
    "lists_and_none": (lambda: numbers(1).map(lambda x: [x, [x, x], None]), [(0, [0, 0], None)], 1),
    "repeat_skip_take": (lambda: numbers(3).repeat().skip(1).take(4), [1, 2, 0, 1], 4),
    "repeat_nothing": (lambda: numbers(0).repeat(), [], 0),
    "shard": (lambda: numbers(10).shard(3, 1), [1, 4, 7], 3),
    "enumerate": (lambda: numbers(2).enumerate(5), [(5, 0), (6, 1)], 2),
    "zip": (lambda: Dataset.zip(numbers(3), numbers(5, 10)).batch(2), [([0, 1], [5, 6]), ([2], [7])], 2),
    "concatenate": (lambda: numbers(2).concatenate(numbers(1)), [0, 1, 0], 3),
    "window": (lambda: numbers(5).window(3, 2), [[0, 1, 2], [2, 3, 4], [4]], 3),
    "strided_window": (lambda: numbers(7).window(2, 3, 2, True), [[0, 2], [3, 5]], 2),
    "flat_map": (lambda: numbers(2).flat_map(lambda x: numbers(2).map(lambda y: 10 * x + y)), [0, 1, 10, 11], -2),
    "interleave": (lambda: numbers(1, 4).interleave(copies, 2, 1, 2), [1, 2, 2, 3, 3, 3], -2),
    "scan": (lambda: numbers(4).scan(np.int64(0), lambda total, x: (total + x, total)), [0, 0, 1, 3], 4),
    "filter": (lambda: numbers(5).filter(lambda x: x % 2 == 0), [0, 2, 4], -2),
    "take_while": (lambda: Dataset.counter(1).take_while(lambda x: x < 3), [1, 2], -2),
    "unique": (lambda: slices([1, 2, 1]).unique(), [1, 2], -2),
    "padded": (lambda: growing().take(2).padded_batch(2, 3, np.int64(-1)), [[[0, -1, -1], [0, 1, -1]]], 1),
    "ragged_batch": (lambda: growing().take(2).ragged_batch(2), [[[0], [0, 1]]], 1),
    "unbatch": (lambda: numbers(4).batch(2, True).unbatch(), [0, 1, 2, 3], 4),
    "ragged": (lambda: ragged_rows().batch(2).unbatch().batch(3), [[[[1], [2, 3]], [], [[4]]]], -2),
    "sparse": (lambda: sparse_rows().batch(2), [[[0, 1], [0, 0]], [[2, 0]]], 2),
    "buckets": (
        lambda: growing().bucket_by_sequence_length(tf.size, [2, 5], [2, 2, 2], pad_to_bucket_boundary=True),
        [[[0, 1, 0, 0], [0, 1, 2, 0]], [[0]], [[0, 1, 2, 3]]],
        -2,
    ),
    "choose": (lambda: Dataset.choose_from_datasets([numbers(1), numbers(5, 9)], numbers(2).repeat()), [0, 5], -2),
    "generator": (lambda: Dataset.from_generator(range, tf.float32, args=[2]), [0.0, 1.0], -2),
    "ignore_errors": (lambda: slices([0, 7, 1]).map(lambda i: tf.gather([5, 6], i)).ignore_errors(), [5, 6], -2),
}


@pytest.mark.parametrize(("make", "expected", "cardinality"), CASES.values(), ids=CASES)
def test_every_pass_gives_the_elements(make, expected, cardinality):
    dataset = make()
    assert plain(dataset) == plain(dataset) == expected
    assert dataset.cardinality() == cardinality


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: growing().batch(2), tf.errors.InvalidArgumentError),
        (lambda: growing().padded_batch(2, [3]), tf.errors.DataLossError),
        (lambda: numbers(3).batch(0), tf.errors.InvalidArgumentError),
        (lambda: numbers(3).filter(lambda x: x), ValueError),
        (lambda: numbers(2).concatenate(slices([1.0])), TypeError),
        (lambda: numbers(2).reduce(0.0, lambda state, x: x), TypeError),
        (lambda: numbers(2).get_single_element(), tf.errors.InvalidArgumentError),
        (lambda: slices(([1, 2], [1])), ValueError),
        (lambda: Dataset.from_generator(lambda: [[1, 2]], tf.int32, [3]), tf.errors.InvalidArgumentError),
        (lambda: numbers(3).apply(tf.data.experimental.assert_cardinality(2)), tf.errors.FailedPreconditionError),
        (lambda: len(numbers(3).repeat()), TypeError),
    ],
)
def test_misuse_raises_as_in_tensorflow(make, error):
    with pytest.raises(error):
        plain(make())


def test_the_end_is_stop_iteration_for_next_and_out_of_range_for_get_next():
    iterator = iter(numbers(0))
    with pytest.raises(StopIteration):
        next(iterator)
    with pytest.raises(tf.errors.OutOfRangeError):
        iterator.get_next()
    assert not iterator.get_next_as_optional().has_value()


def test_a_seeded_shuffle_has_tensorflows_order_in_each_epoch():
    tf.random.set_seed(None)
    single, batched = numbers(10).shuffle(4, seed=1), numbers(10).shuffle(4, seed=1).batch(10)
    assert (
        [plain(single), plain(single)]
        == plain(batched) + plain(batched)
        == [[0, 4, 5, 1, 2, 7, 9, 8, 6, 3], [2, 1, 3, 4, 6, 8, 7, 9, 5, 0]]
    )


def test_an_unread_iterator_uses_up_an_order_of_the_last_shuffle_only():
    tf.random.set_seed(None)
    once = numbers(100).shuffle(100, seed=1)
    twice = numbers(100).shuffle(100, seed=1).shuffle(5, seed=2)
    mapped = numbers(100).shuffle(100, seed=1).map(lambda n: n + 0, num_parallel_calls=2).shuffle(5, seed=2).prefetch(1)
    for dataset in once, twice, mapped:
        iter(dataset)
    assert [plain(each.take(3)) for each in (once, twice, mapped)] == [[78, 45, 99], [11, 77, 54], [11, 77, 54]]


def test_an_unread_iterator_over_two_shuffles_is_restored_with_its_later_epochs(tmp_path):
    saved, restored = (iter(numbers(9).shuffle(9, seed=1).shuffle(3, seed=2).repeat(3)) for _ in range(2))
    tf.train.Checkpoint(iterator=restored).read(tf.train.Checkpoint(iterator=saved).write(str(tmp_path / "unread")))
    assert [int(n) for n in restored] == [int(n) for n in saved]


def test_sampling_follows_the_weights_and_drains_every_dataset():
    zeros, ones = Dataset.from_tensors(0).repeat(1000), Dataset.from_tensors(1).repeat(1000)
    drawn = plain(Dataset.sample_from_datasets([zeros, ones], [0.9, 0.1], seed=1))
    assert len(drawn) == 2000
    assert 60 < sum(drawn[:1000]) < 140


def test_a_map_over_whole_batches_gives_what_it_gives_for_each_element():
    rows = np.random.default_rng(0).normal(size=(3001, 4)).astype("float32")

    def prepare(row):
        if row[0] > 0:
            row = -row
        return row - tf.reduce_mean(row)

    batches = slices(rows).map(prepare).batch(64)
    flipped = np.where(rows[:, :1] > 0, -rows, rows)
    for _ in range(3):
        found = np.concatenate(list(batches.as_numpy_iterator()))
        np.testing.assert_allclose(found, flipped - flipped.mean(1, keepdims=True), atol=1e-6)


def test_only_a_complete_pass_is_cached(tmp_path):
    for name in ("", tmp_path / "kept"):
        passes = []

        def words(passes=passes):
            passes.append(None)
            yield from [("a\0", 1.5), ("", 2.5)]

        cached = Dataset.from_generator(words, (tf.string, tf.bfloat16)).cache(name)
        next(iter(cached))
        assert plain(cached) == plain(cached) == [(b"a\0", 1.5), (b"", 2.5)]
        assert len(passes) == 2
    assert len(list(tmp_path.iterdir())) == 1


def test_options_merge_along_a_pipeline():
    first, second = tf.data.Options(), tf.data.Options()
    first.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    second.deterministic = False
    merged = numbers(2).with_options(first).batch(2).with_options(second).options()
    assert (merged.experimental_distribute.auto_shard_policy, merged.deterministic) == (-1, False)
    with pytest.raises(ValueError, match="with_options"):
        merged.deterministic = True
    with pytest.raises(AttributeError):
        first.determinstic = True
