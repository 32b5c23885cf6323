"""The ways in which batches are cut are TensorFlow 2.22's."""

import pytest

import tenfold as tf

Dataset = tf.data.Dataset


def steps(strategy, distributed):
    return [[each.numpy().tolist() for each in strategy.experimental_local_results(step)] for step in distributed]


@pytest.mark.parametrize(
    ("replicas", "length", "expected"),
    [
        (1, 5, [[[0, 1, 2, 3]], [[4]]]),
        (2, 7, [[[0, 1], [2, 3]], [[4, 5], [6]]]),
        (3, 7, [[[0, 1], [2, 3], []], [[4], [5], [6]]]),
    ],
)
def test_each_batch_is_cut_among_the_replicas(mirrored, replicas, length, expected):
    strategy = mirrored(replicas)
    distributed = strategy.experimental_distribute_dataset(Dataset.range(length).batch(4))
    assert (steps(strategy, distributed), distributed.cardinality) == (expected, 2)


def test_sizes_are_known_only_if_every_part_has_them(two):
    for drop, size in ((True, 2), (False, None)):
        spec = two.experimental_distribute_dataset(Dataset.range(8).batch(4, drop)).element_spec
        assert [each.shape.as_list() for each in tf.nest.flatten(spec, expand_composites=True)] == [[size]] * 2


def test_batches_from_a_function_are_dealt_out_and_made_up_with_empty_ones(two):
    dealt = two.distribute_datasets_from_function(lambda c: Dataset.range(5).batch(c.get_per_replica_batch_size(4)))
    assert steps(two, dealt) == [[[0, 1], [2, 3]], [[4], []]]
    assert steps(two, two.distribute_datasets_from_function(lambda c: Dataset.range(3))) == [[0, 1]]


def test_ragged_sparse_and_absent_parts_are_cut_too(two):
    ragged = tf.ragged.constant([[1], [2, 3], []])
    dataset = Dataset.from_tensors({"ragged": ragged, "sparse": ragged.to_sparse(), "weights": None})
    first, second = two.experimental_local_results(next(iter(two.experimental_distribute_dataset(dataset))))
    assert (first["ragged"].to_list(), second["ragged"].to_list(), second["weights"]) == ([[1], [2, 3]], [[]], None)
    assert [tf.sparse.to_dense(x["sparse"]).numpy().tolist() for x in (first, second)] == [[[1, 0], [2, 3]], [[0, 0]]]


def test_a_staged_function_loops_over_a_dataset_or_takes_from_its_iterator(two, mode):
    distributed = two.experimental_distribute_dataset(Dataset.range(7).batch(3))

    def step(batch):
        return two.reduce("SUM", two.run(tf.square, (batch,)), axis=0)

    @mode
    def epoch(batches):
        total = tf.constant(0, tf.int64)
        for batch in batches:
            total += step(batch)
        return total

    assert [int(epoch(distributed)), int(epoch(iter(distributed)))] == [91, 91]
    iterator, take = iter(distributed), mode(lambda iterator: step(iterator.get_next()))
    assert [int(take(iterator)) for _ in range(3)] == [5, 50, 36]
    assert not iterator.get_next_as_optional().has_value()
    assert [int(tf.function(step, [distributed.element_spec])(batch)) for batch in distributed] == [5, 50, 36]


def test_a_dataset_that_is_not_batched_is_refused(two):
    with pytest.raises(ValueError, match="Call `batch`"):
        two.experimental_distribute_dataset(Dataset.range(3))
