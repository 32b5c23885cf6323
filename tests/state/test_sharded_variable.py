import copy
import pickle
import tracemalloc

import numpy as np
import pytest

import tenfold as tf

Sharded = tf.distribute.ShardedVariable
partitioners = tf.distribute.experimental.partitioners
TABLE = np.arange(14, dtype="float32").reshape(7, 2)
MODES = pytest.mark.parametrize(
    "mode",
    [lambda f: f, tf.function(strict=True), tf.function(strict=True, jit_compile=True)],
    ids=["eager", "staged", "compiled"],
)


def table(values=TABLE, counts=(2, 0, 4, 1)):
    return Sharded([tf.Variable(part) for part in tf.split(values, list(counts))])


def in_shards(count):
    return tf.variable_creator_scope(tf.distribute.sharding_creator(partitioners.FixedShardsPartitioner(count)))


@MODES
def test_it_reads_and_writes_as_the_whole_table(mode):
    def update(v, ids):
        v.assign(v * 2).assign_add(tf.ones([7, 2])).assign_sub(tf.fill([7, 2], 2.0))
        v.scatter_add(tf.IndexedSlices(tf.ones([3, 2]), ids))
        v.scatter_nd_update([[2, 1]], [50.0])
        return tf.nn.embedding_lookup(v, ids[None]), tf.shape(v), tf.identity(v), v

    expected = TABLE * 2 - 1
    np.add.at(expected, [6, 1, 6], 1)
    expected[2, 1] = 50
    v = table()
    rows, shape, same, whole = mode(update)(v, tf.constant([6, 1, 6]))
    np.testing.assert_array_equal(rows, expected[None, [6, 1, 6]])
    assert shape.numpy().tolist() == [7, 2]
    np.testing.assert_array_equal([same, whole], [expected] * 2)
    np.testing.assert_array_equal(v.variables[2], expected[2:6])


@pytest.mark.parametrize(
    "at", [3, -1, np.s_[1:4], np.s_[-2:], np.s_[::-2], np.s_[3:3], np.s_[1:7, 0], np.s_[5, 1], ...]
)
def test_it_is_indexed_as_an_array_is(at):
    np.testing.assert_array_equal(table()[at].numpy(), TABLE[at], strict=True)


@MODES
@pytest.mark.parametrize("row", [7, -1])
def test_a_row_out_of_range_is_an_error_that_writes_nothing(mode, row):
    v, ids = table(), tf.constant([0, row])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[0, 7\)"):
        mode(lambda ids: tf.gather(v, ids))(ids)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[0, 7\)"):
        mode(lambda ids: v.scatter_add(tf.IndexedSlices(tf.ones([2, 2]), ids)))(ids)
    np.testing.assert_array_equal(v, TABLE)


def test_a_lookup_and_its_update_allocate_nothing_the_size_of_a_shard():
    v = Sharded([tf.Variable(np.ones((1 << 16, 8), "float32")) for _ in range(2)])

    def step():
        with tf.GradientTape() as tape:
            rows = tf.nn.embedding_lookup(v, [5, 70_000]) * float(tf.shape(v)[1])
        v.scatter_sub(tape.gradient(rows, v))

    step()
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 18
    assert v[70_000, 0] == -15


@MODES
def test_a_tape_gives_one_gradient_for_the_whole_or_one_for_each_shard(mode):
    v = table()

    def gradients(ids):
        with tf.GradientTape(persistent=True) as tape:
            rows = tf.gather(v, ids) + 2 * tf.gather(v, ids[::-1] // 2)
            dense = rows[0] + v**2
            of_one = tf.gather(v.variables[2], [1])
        return [tape.gradient(*pair) for pair in [(rows, v), (rows, v.variables), (dense, v), (of_one, v)]]

    rows, by_shard, dense, of_one = mode(gradients)(tf.constant([6, 1, 6]))
    assert all(isinstance(each, tf.IndexedSlices) for each in [rows, *by_shard, of_one])
    assert tf.convert_to_tensor(rows)[:, 0].numpy().tolist() == [2, 1, 0, 4, 0, 0, 2]
    assert [sorted(each.indices.numpy()) for each in by_shard] == [[0, 1], [], [1, 1], [0, 0]]
    np.testing.assert_array_equal(dense, 2 * TABLE + np.c_[[0, 0, 0, 14, 0, 0, 7]])
    assert (of_one.indices.numpy().tolist(), of_one.shape) == ([3], [7, 2])


def test_a_step_of_lookup_and_update_compiles_whole():
    v = table()

    @tf.function(jit_compile=True)
    def step(ids):
        with tf.GradientTape() as tape:
            rows = tf.gather(v, ids)
        v.scatter_sub(tape.gradient(rows, v))

    step(tf.constant([6, 6]))
    assert "host" not in str(tf.explain(step))
    assert v[6].numpy().tolist() == [10, 11]


@MODES
def test_gradients_pass_through_loops_and_vectorisation(mode):
    v = table()

    def gradient(ids):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(tf.vectorized_map(lambda i: tf.gather(v, i), ids))
            for i in ids:
                total += tf.reduce_sum(tf.gather(v, i) ** 2)
        return tf.convert_to_tensor(tape.gradient(total, v))

    np.testing.assert_array_equal(
        mode(gradient)(tf.constant([6, 1, 6])), (1 + 2 * TABLE) * np.c_[[0, 1, 0, 0, 0, 0, 2]]
    )


def test_jacobians_and_missing_gradients_are_those_of_one_variable():
    v, unused = table(), table()
    with tf.GradientTape(persistent=True) as tape:
        y = 3 * v[1:3, 0]
    expected = np.zeros((2, 7, 2))
    expected[0, 1, 0] = expected[1, 2, 0] = 3
    np.testing.assert_array_equal(tape.jacobian(y, v), expected)
    assert tape.gradient(y, {"unused": unused}) == {"unused": None}
    assert tape.gradient(y, unused, unconnected_gradients="zero").shape == [7, 2]


def test_a_module_lists_the_shards_and_a_copy_has_its_own():
    module = tf.Module()
    module.table = table()
    assert [v.shape[0] for v in module.trainable_variables] == [2, 0, 4, 1]
    for twin in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        twin.table.assign(-TABLE)
    np.testing.assert_array_equal(module.table, TABLE)


def test_shards_that_do_not_fit_together_are_refused():
    v = tf.Variable([1.0])
    for shards in ([], v, [tf.ones(1)]):
        with pytest.raises(TypeError, match="list of one or more"):
            Sharded(shards)
    for other in (tf.Variable([1]), tf.Variable([[1.0]]), tf.Variable(1.0), tf.Variable([1.0], trainable=False), v):
        with pytest.raises(ValueError, match=r"[Ss]hard"):
            Sharded([v, other])
    with pytest.raises(ValueError, match=r"\(7, 2\), but got \(8, 2\)"):
        table().assign(tf.zeros([8, 2]))


# The counts are TensorFlow 2.22's.
@pytest.mark.parametrize(
    ("shape", "dtype", "counts"),
    [
        ([6, 1], tf.float32, [4, 2, 1, 1, 1, 6, 1]),
        ([6, 1], tf.string, [4, 5, 1, 2, 6, 6, 1]),
        ([10, 3], tf.float32, [4, 5, 1, 3, 5, 10, 1]),
        ([1024, 1024], tf.float32, [4, 5, 16, 100, 1024, 1024, 3]),
    ],
)
def test_partitioners_count_as_tensorflow_does(shape, dtype, counts):
    at_least, at_most = partitioners.MinSizePartitioner, partitioners.MaxSizePartitioner
    each = [partitioners.FixedShardsPartitioner(4), at_least(16, 5), at_least(max_shards=100), at_least(50, 100)]
    each += [at_most(30), at_most(1), at_most(1 << 19, 3)]
    assert [partitioner(tf.TensorShape(shape), dtype) for partitioner in each] == [[count, 1] for count in counts]


def test_partitioners_take_an_axis_and_refuse_nonsense():
    assert partitioners.MaxSizePartitioner(40)([4, 6], tf.float32, axis=1) == [1, 3]
    with pytest.raises(ValueError, match="must be positive"):
        partitioners.MinSizePartitioner(0)
    with pytest.raises(ValueError, match="axis 0"):
        partitioners.FixedShardsPartitioner(2)([], tf.float32)
    by_column = tf.distribute.sharding_creator(lambda shape, dtype: [1, 2])
    with pytest.raises(ValueError, match="first axis only"), tf.variable_creator_scope(by_column):
        tf.Variable(TABLE)


def test_the_creator_splits_one_draw_and_leaves_alone_what_it_cannot_split():
    tf.random.set_seed(3)
    plain = tf.Variable(lambda: tf.random.normal([7, 2]))
    tf.random.set_seed(3)
    with in_shards(3), tf.name_scope("net"):
        v = tf.Variable(lambda: tf.random.normal([7, 2]), name="w", trainable=False)
        others = [tf.Variable(1.0), tf.Variable([1.0]), tf.Variable([1.0, 2.0], shape=[None])]
    np.testing.assert_array_equal(v, plain)
    assert (v.name, v.trainable) == ("net/w:0", False)
    assert [(part.name, part.shape[0]) for part in v] == [(f"net/w/part_{n}:0", 3 - bool(n)) for n in range(3)]
    assert all(type(other) is tf.Variable for other in others)


def test_a_staged_function_can_make_a_sharded_variable():
    module = tf.Module()

    @tf.function(strict=True)
    def accumulate(x):
        if not hasattr(module, "total"):
            with in_shards(2):
                module.total = tf.Variable(tf.zeros_like(x))
        return module.total.assign_add(x)[1]

    assert [accumulate(tf.constant(TABLE)).numpy().tolist() for _ in range(3)] == [[2, 3], [4, 6], [6, 9]]
    assert isinstance(module.total, Sharded)
