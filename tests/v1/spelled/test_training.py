"""TensorFlow 1's optimisers beside TensorFlow 2's features, its summaries' files, and the errors of both."""

import numpy as np
import pytest

import tenfold as tf
import tenfold.compat.v1 as v1


def trainer(rate=0.1):
    w, table = tf.Variable([1.0, -2.0]), tf.Variable([[1.0], [2.0], [3.0]])
    optimizer = v1.train.AdamOptimizer(rate)

    def step(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(w * w) + tf.reduce_sum(tf.gather(table, ids) ** 2)
        optimizer.apply_gradients(zip(tape.gradient(loss, [w, table]), [w, table], strict=True))

    return tf.train.Checkpoint(w=w, table=table, optimizer=optimizer), step


@pytest.mark.parametrize("jit_compile", [False, True])
def test_staged_steps_follow_a_learning_rate_that_changes_as_eager_ones_do(jit_compile):
    settings = {"rate": 0.1}
    (eager, eager_step), (staged, step) = trainer(lambda: settings["rate"]), trainer(lambda: settings["rate"])
    step = tf.function(step, jit_compile=jit_compile)
    for settings["rate"], ids in [(0.1, [0, 0]), (0.1, [1, 2]), (0.5, [2, 0])]:
        eager_step(tf.constant(ids))
        step(tf.constant(ids))
    np.testing.assert_allclose(eager.w.numpy(), [0.3069, -1.3029], atol=1e-3)
    np.testing.assert_allclose(staged.w.numpy(), eager.w.numpy(), rtol=1e-5)
    np.testing.assert_allclose(staged.table.numpy(), eager.table.numpy(), rtol=1e-5)


@pytest.mark.parametrize("wrap", [lambda step: step, tf.function], ids=["eager", "staged"])
def test_slots_that_are_made_after_a_restore_get_their_saved_values(tmp_path, wrap):
    (first, first_step), (second, second_step) = trainer(), trainer()
    first_step(tf.constant([0]))
    second.restore(first.save(tmp_path / "saved"))
    first_step(tf.constant([1]))
    wrap(second_step)(tf.constant([1]))
    for part in (lambda each: each.table, lambda each: each.w, lambda each: each.optimizer.get_slot(each.table, "v")):
        np.testing.assert_allclose(part(second).numpy(), part(first).numpy(), rtol=1e-6)


def test_replicas_step_once_with_the_sum_of_their_gradients():
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    with strategy.scope():
        w, optimizer = tf.Variable(1.0), v1.train.MomentumOptimizer(0.1, 0.5)
        adam, u = v1.train.AdamOptimizer(0.1), tf.Variable(1.0)
        step = tf.Variable(0, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)
    for _ in range(2):
        strategy.run(lambda: optimizer.minimize(lambda: 2 * w, step))
        strategy.run(lambda: adam.minimize(lambda: 2 * u))
    np.testing.assert_allclose(strategy.experimental_local_results(w), [0, 0], atol=1e-6)
    np.testing.assert_allclose(strategy.experimental_local_results(u), [0.8, 0.8], atol=1e-4)
    assert int(step) == 2


def test_one_optimiser_serves_two_graphs():
    optimizer = v1.train.AdamOptimizer(0.5)
    for _ in range(2):
        with tf.Graph().as_default(), v1.Session() as session:
            w = v1.Variable(1.0)
            train = optimizer.minimize(w * w)
            session.run(v1.global_variables_initializer())
            session.run(train)
            assert session.run(w) == pytest.approx(0.5, abs=1e-4)
            assert len(optimizer.variables()) == 4


def test_a_writer_keeps_the_graph_and_each_summary_with_its_step(tmp_path):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder(tf.float32, [], "x")
        summary = v1.summary.scalar("loss", x)
        v1.summary.image("seen", tf.fill([1, 2, 2, 1], x))
        with v1.summary.FileWriter(tmp_path, graph) as writer:
            writer.add_summary(session.run(summary, {x: 2.5}), 7)
            writer.add_summary(v1.Summary(value=[v1.Summary.Value(tag="mine", simple_value=1)]), np.int64(8))
    _, drawn, *events = v1.train.summary_iterator(str(next(tmp_path.iterdir())))
    ops = {node.op for node in v1.GraphDef.FromString(drawn.graph_def).node}
    assert {"Placeholder", "ScalarSummary", "ImageSummary"} <= ops
    found = [(each.step, each.summary.value[0].tag, each.summary.value[0].simple_value) for each in events]
    assert found == [(7, "loss", 2.5), (8, "mine", 1.0)]


def test_a_metric_checks_its_scores_only_when_it_is_updated():
    with tf.Graph().as_default(), v1.Session() as session:
        scores = v1.placeholder(tf.float32, [2])
        value, update = v1.metrics.auc([0, 1], scores)
        session.run(v1.local_variables_initializer())
        session.run(update, {scores: [0.2, 0.7]})
        assert session.run(value) == pytest.approx(1, abs=1e-4)
        with pytest.raises(tf.errors.InvalidArgumentError, match="must be in"):
            session.run(update, {scores: [0.2, 7]})


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: v1.train.AdamOptimizer().minimize(tf.constant(1.0)), ValueError, "No variables to optimize"),
        (lambda: v1.train.AdamOptimizer().minimize(1.0, var_list=[v1.Variable(1.0)]), ValueError, "No gradients"),
        (lambda: v1.losses.absolute_difference([[1, 2]], [[1, 2]], [1, 2]), ValueError, "can not be broadcast"),
        (lambda: v1.losses.mean_squared_error([1, 2], [[1], [2]]), ValueError, "incompatible"),
        (lambda: v1.train.exponential_decay(0.1, None, 1, 1), ValueError, "needs a `global_step`"),
        (lambda: v1.summary.scalar("a", [1, 2]), ValueError, "scalar summary"),
        (lambda: [v1.train.create_global_step() for _ in range(2)], ValueError, "already exists"),
    ],
)
def test_a_mistake_is_found_while_the_graph_is_built(build, error, message):
    with tf.Graph().as_default(), pytest.raises(error, match=message):
        build()


@pytest.mark.parametrize(
    "call",
    [
        lambda: v1.metrics.accuracy([1], [1]),
        lambda: v1.summary.merge_all(),
        lambda: v1.train.AdamOptimizer().minimize(tf.constant(1.0)),
    ],
)
def test_what_needs_a_graph_says_so(call):
    with pytest.raises(RuntimeError, match="eager execution"):
        call()


class Summing:
    state_size = output_size = 2

    def zero_state(self, batch_size, dtype):
        return tf.zeros([batch_size, 2], dtype)

    def __call__(self, inputs, state):
        state += inputs * v1.get_variable("scale", initializer=1.0)
        return state, state


def test_a_recurrent_network_trains_on_from_its_meta_graph(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        outputs, _ = v1.nn.dynamic_rnn(Summing(), v1.placeholder(tf.float32, [None, 3, 2], "x"), dtype=tf.float32)
        v1.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_sum(outputs, name="loss"), name="train")
        session.run(v1.global_variables_initializer())
        path = v1.train.Saver().save(session, str(tmp_path / "model"))
    with tf.Graph().as_default(), v1.Session() as session:
        v1.train.import_meta_graph(f"{path}.meta").restore(session, path)
        session.run("train", feeds := {"x:0": np.ones([1, 3, 2])})
        assert session.run("loss:0", feeds) == pytest.approx(12 * (1 - 0.01 * 12))
