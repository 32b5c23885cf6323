import copy
import pickle

import pytest

import tenfold as tf

Aggregation, ON_READ = tf.VariableAggregation, tf.VariableSynchronization.ON_READ


def number(dtype=tf.float32):
    return tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, dtype)


def parts(value):
    return [each.numpy().tolist() for each in value.values]


def made(strategy, value, **options):
    with strategy.scope():
        return tf.Variable(value, **options)


def test_the_copies_start_from_one_value_and_have_tensorflows_names(two):
    variable = made(two, lambda: tf.random.normal([3]), name="w")
    assert parts(variable)[0] == parts(variable)[1]
    assert [(each.name, each.device[-5:]) for each in variable.values] == [("w:0", "CPU:0"), ("w/replica_1:0", "CPU:1")]
    assert isinstance(variable, tf.Variable)
    assert two.extended.value_container(variable.values[1]) is variable


@pytest.mark.parametrize(
    ("aggregation", "expected"),
    [("NONE", [11, 12]), ("SUM", [13, 13]), ("MEAN", [11.5, 11.5]), ("ONLY_FIRST_REPLICA", [11, 11])],
)
def test_what_replicas_write_to_a_mirrored_variable_is_aggregated(two, mode, aggregation, expected):
    variable = made(two, 10.0, aggregation=Aggregation[aggregation])
    mode(lambda: two.run(lambda: variable.assign_add(number() + 1)))()
    assert parts(variable) == expected


@pytest.mark.parametrize(("aggregation", "expected"), [("SUM", 23), ("MEAN", 11.5), ("ONLY_FIRST_REPLICA", 11)])
def test_a_sync_on_read_variable_is_aggregated_when_read(two, mode, aggregation, expected):
    variable = made(two, 10.0, aggregation=Aggregation[aggregation], synchronization=ON_READ)

    def step():
        two.run(lambda: variable.assign_add(number() + 1))
        return variable * 1

    assert (mode(step)(), variable.numpy(), parts(variable)) == (expected, expected, [11, 12])


def test_a_creator_outside_the_scope_chooses_the_dtype_of_each_copy(two):
    with tf.variable_creator_scope(lambda next_creator, **request: next_creator(**request | {"dtype": tf.float64})):
        assert parts(made(two, 0.1)) == [0.1, 0.1]


def test_a_total_that_is_assigned_reads_back_whole(two):
    for total in (5, 5.0):
        variable = made(two, total * 0, aggregation=Aggregation.SUM, synchronization=ON_READ)
        assert variable.assign(total).numpy() == total
    with pytest.raises(ValueError, match="only be assigned as a whole"):
        variable.assign_add(1.0)


def test_what_cannot_be_aggregated_is_refused(two):
    with pytest.raises(ValueError, match="cannot be aggregated by MEAN"):
        made(two, 1, aggregation=Aggregation.MEAN)
    with pytest.raises(ValueError, match="not NONE"):
        made(two, 1.0, synchronization=tf.VariableSynchronization.NONE)
    with pytest.raises(ValueError, match="how to combine"):
        made(two, 1.0, synchronization=ON_READ).numpy()


def test_every_kind_of_write_reaches_every_copy(two, mode):
    variable = made(two, [0.0, 0.0, 0.0], aggregation=Aggregation.SUM)

    def writes():
        variable[0].assign(5.0)
        variable.scatter_nd_update([[2]], [7.0])
        two.run(lambda: variable.scatter_add(tf.IndexedSlices(tf.ones(1), number(tf.int32)[None])))
        two.extended.update(variable, lambda each, by: each.assign(each * by), (2.0,))

    mode(writes)()
    assert parts(variable) == [[12, 2, 14]] * 2


def test_a_variable_that_the_replicas_make_is_made_once(two, mode):
    class Lazy(tf.Module):
        weight = None

        def __call__(self):
            if self.weight is None:
                self.weight = tf.Variable(tf.random.normal([2]))
            return self.weight * (number() + 1)

    layer = Lazy()
    step = mode(lambda: two.run(layer))
    for _ in range(2):
        assert parts(step()) == [layer.weight.numpy().tolist(), (2 * layer.weight).numpy().tolist()]
    assert layer.variables[0] is two.run(lambda: layer.weight)
    assert len(two.run(lambda: tf.Variable(1.0)).values) == 2


def test_one_staged_function_uses_the_copy_of_whoever_calls_it(two):
    variable = made(two, 1.0)
    two.run(lambda: variable.assign(number() + 5))
    doubled = tf.function(lambda: variable * 2)
    concrete = doubled.get_concrete_function()
    for function in (doubled, concrete):
        assert function() == 10
        assert parts(two.run(lambda: function())) == [10, 12]  # noqa: B023


def test_a_tape_on_a_replica_watches_the_whole_variable(two):
    variable = made(two, 3.0)

    def work():
        with tf.GradientTape() as tape:
            loss = variable * variable * (number() + 1)
        assert tape.watched_variables()[0] is variable
        return tape.gradient(loss, variable)

    assert parts(two.run(work)) == [6, 12]


def test_a_copy_is_distributed_and_a_pickle_is_plain(two):
    variable = made(two, 2.0, aggregation=Aggregation.SUM, synchronization=ON_READ)
    twin, loaded = copy.deepcopy(variable), pickle.loads(pickle.dumps(variable))
    variable.assign(0.0)
    assert (parts(twin), type(loaded), loaded.numpy()) == ([2, 2], tf.Variable, 4)


@pytest.mark.parametrize(("saved_on", "loaded_on"), [(2, 0), (0, 4), (4, 2)])
def test_a_checkpoint_loads_under_any_strategy_or_none(mirrored, tmp_path, saved_on, loaded_on):
    def state(count):
        with (mirrored(count) if count else tf.distribute.get_strategy()).scope():
            total = tf.Variable(0.0, aggregation=Aggregation.SUM, synchronization=ON_READ)
            return tf.train.Checkpoint(weight=tf.Variable([0.0, 0.0]), total=total)

    saved, loaded = state(saved_on), state(loaded_on)
    saved.weight.assign([1.0, 2.0]), saved.total.assign(6.0)
    loaded.restore(saved.save(tmp_path / "state")).assert_consumed()
    assert loaded.total.numpy() == 6
    assert [each.numpy().tolist() for each in getattr(loaded.weight, "values", [loaded.weight])][-1] == [1, 2]


def test_a_restore_waits_for_a_variable_that_a_replica_makes(two, mode, tmp_path):
    path = tf.train.Checkpoint(layer=tf.train.Checkpoint(weights=[tf.Variable(7.0)])).write(tmp_path / "state")
    layer = tf.Module()
    layer.weights = []
    status = tf.train.Checkpoint(layer=layer).read(path)

    def work():
        if not layer.weights:
            layer.weights.append(tf.Variable(0.0))
        return layer.weights[0] + number()

    assert parts(mode(lambda: two.run(work))()) == [7, 8]
    status.assert_consumed()


def test_a_mirrored_variable_says_that_it_is_synchronised_on_writes(two):
    assert made(two, 1.0).synchronization is tf.VariableSynchronization.ON_WRITE
