"""What only the run can tell is asked of it, and a call that starts again does nothing twice."""

import concurrent.futures
import types

import numpy as np
import pytest
from staging.twins import assert_like_eager

import tenfold as tf
from tenfold._src.staging import restarting
from tenfold._src.staging.flow import looping


def groups_of_counts(state, ids):
    state.calls.assign_add(1)
    tf.print("before")
    print("ids", ids)
    _, _, counts = tf.unique_with_counts(ids)
    return tf.stack([tf.reduce_sum(piece) + tf.random.uniform([], 0, 9, tf.int32) for piece in tf.split(ids, counts)])


def partitions(state, ids):
    parts = tf.dynamic_partition(ids, ids, tf.reduce_max(ids) + 1)
    state.log.append(len(parts))
    return [tf.size(part) for part in parts]


def rows_of_a_selection(state, ids):
    state.calls.assign_add(next(state.numbers))
    return sum(row * weight for weight, row in enumerate(tf.unstack(ids[ids > 0])))


def rank_from_python(state, ids):
    made = tf.numpy_function(lambda x: state.log.append("ran") or np.ones([2] * x.max(), "float32"), [ids], tf.float32)
    return made.ndim, tf.reduce_sum(made, axis=list(range(len(made.shape))))


def axis_from_data(state, ids):
    state.table.insert(ids, state.table.lookup(ids) + 1)
    return tf.cumsum(tf.stack([ids, state.table.lookup(ids)]), tf.reduce_max(ids) % 2)


def question_in_a_branch(state, ids):
    if ids[0] > 0:
        return len(tf.unstack(tf.unique(ids).y))
    return -1


def one_answer_for_a_loop(state, ids):
    total = 0
    for _ in tf.range(tf.reduce_max(ids)):
        total += len(tf.unstack(tf.unique(ids).y)) + next(state.numbers)
    return total


def loss_that_may_be_a_variable(state, ids):
    with tf.GradientTape() as tape:
        loss = state.weight * state.weight if ids[0] > 0 else state.weight
    state.weight.assign_sub(0.25 * tape.gradient(loss, [state.weight])[0])
    return tf.map_fn(lambda row: loss, ids)


def new_state():
    table = tf.lookup.experimental.MutableHashTable(tf.int32, tf.int32, 0)
    numbers = iter(tf.data.Dataset.range(100, output_type=tf.int32))
    return types.SimpleNamespace(calls=tf.Variable(0), log=[], numbers=numbers, table=table, weight=tf.Variable(4.0))


@pytest.mark.parametrize(
    "program",
    [
        groups_of_counts,
        partitions,
        rows_of_a_selection,
        rank_from_python,
        axis_from_data,
        question_in_a_branch,
        one_answer_for_a_loop,
        loss_that_may_be_a_variable,
    ],
)
def test_values_that_python_needs_are_those_of_each_call(program, capsys):
    assert_like_eager(program, new_state, [[1, 1, 2], [0, 0, 0], [3, 2, 1], [1, 1, 2], [3, 2, 1]], capsys)


def test_an_answer_that_comes_again_needs_no_trace_and_is_explained():
    count = tf.function(lambda x: len(tf.unstack(x[x > 0])), strict=True)
    assert [int(count(tf.constant(x))) for x in ([1, 0], [1, 1])] == [1, 2]
    traces = count.experimental_get_tracing_count()
    assert [int(count(tf.constant(x))) for x in ([0, 1], [2, 2], [3, 0])] == [1, 2, 1]
    assert count.experimental_get_tracing_count() == traces
    assert "Asks the run for the number of pieces of a tensor" in str(tf.explain(count))


def test_ever_new_answers_end_in_a_fallback(monkeypatch):
    monkeypatch.setattr(restarting, "MAX_ANSWERS", 3)
    calls = tf.Variable(0)
    count = tf.function(lambda n: calls.assign_add(1) * 0 + len(tf.unstack(tf.range(n))), strict=False)
    with pytest.warns(tf.StagingWarning, match="the answers keep changing"):
        assert [int(count(tf.constant(n))) for n in range(1, 7)] == [1, 2, 3, 4, 5, 6]
    assert int(calls) == 6


def test_answers_that_differ_between_iterations_end_in_a_fallback():
    def count(numbers):
        total = 0
        for n in numbers:
            total += len(tf.unstack(tf.range(n)))
        return total

    with pytest.warns(tf.StagingWarning, match="differs between the iterations"):
        assert int(tf.function(count, strict=False)(iter(tf.data.Dataset.range(1, 5)))) == 10


def test_a_gradient_flows_through_a_question():
    @tf.function(strict=True)
    def weighted(x):
        return sum(value * value * weight for weight, value in enumerate(tf.unstack(x[x > 0]), 1))

    for values, expected in (([1.0, -1.0, 3.0], [2, 0, 12]), ([-1.0, 2.0, -1.0], [0, 4, 0])):
        x = tf.constant(values)
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = weighted(x)
        assert tf.convert_to_tensor(tape.gradient(total, x)).numpy().tolist() == expected


def built_late(state, count):
    for step in tf.range(count):
        state.calls.assign_add(next(state.numbers))
        if step == 2:
            if not hasattr(state, "late"):
                state.late = tf.Variable(state.calls + tf.random.uniform([], 0, 9, tf.int32))
            state.late.assign_add(step)
    return state.late + 0 if hasattr(state, "late") else -1


def built_in_an_inner_loop(state, count):
    total, outer = 0, count * 0
    while outer < count:
        for inner in tf.range(outer):
            if inner == 1:
                if not state.log:
                    state.log.append(tf.Variable(outer))
                total += state.log[0]
        outer += 1
    return total + tf.constant(0), len(state.log)


def built_by_a_later_row(state, count):
    def scale(total, row):
        if row == 1:
            if not state.log:
                state.log.append(tf.Variable(total))
            total *= state.log[0]
        return total + row

    return tf.scan(scale, tf.range(count), 1, reverse=True)


def built_by_both_sides_in_a_loop(state, count):
    def shifted(x):
        if not state.log:
            state.log.append(tf.Variable(x))
        return x + state.log[0]

    return tf.map_fn(lambda row: shifted(row) if row % 2 == 0 else -shifted(row), tf.range(count, 7))


def built_by_either_side(state, count):
    name = "even" if count % 2 == 0 else "odd"
    if count % 2 == 0:
        state.even = getattr(state, "even", None) or [tf.Variable(count)]
    elif count > 1:
        state.odd = getattr(state, "odd", None) or [tf.Variable(count)]
    return name == "even", hasattr(state, "even"), hasattr(state, "odd")


@pytest.mark.parametrize(
    "program",
    [built_late, built_in_an_inner_loop, built_by_a_later_row, built_by_both_sides_in_a_loop, built_by_either_side],
)
@pytest.mark.parametrize("counts", [(1, 0, 5, 4), (4, 1)])
def test_building_happens_where_the_run_gets_to_it(program, counts, capsys):
    assert_like_eager(program, new_state, counts, capsys)


def test_an_optimiser_that_is_first_applied_late_in_a_loop_over_a_dataset_trains_as_it_does_eagerly(capsys):
    def new_model():
        return types.SimpleNamespace(weight=tf.Variable([1.0, 2.0]), optimizer=tf.keras.optimizers.Adam(0.1))

    def train(state, count):
        for step in tf.data.Dataset.range(tf.cast(count, tf.int64)):
            if step % 3 == 2:
                state.optimizer.apply_gradients([(state.weight * 2, state.weight)])
        return state.optimizer.built, len(state.optimizer.variables)

    assert_like_eager(train, new_model, (2, 7), capsys)


def test_a_loop_that_may_yet_build_falls_back_before_its_log_is_incomplete(monkeypatch):
    monkeypatch.setattr(restarting, "LARGE_LOG", 2**13)
    state = new_state()
    with pytest.warns(tf.StagingWarning, match="Build before the loop"):
        tf.function(never_builds, strict=False)(state)
    assert int(state.calls) == 4950


def never_builds(state):
    for number in state.numbers:
        state.calls.assign_add(number)
        if number < 0:
            state.late = tf.Variable(0)


def summed(state, count):
    total = 0
    for step in tf.range(count):
        total += tf.fill([3], step)
    return tf.reduce_sum(total + 1)


def summed_under_a_condition(state, count):
    total = 0
    for step in tf.range(count):
        for inner in tf.range(step):
            if inner > 1:
                total += tf.fill([3], inner)
    return tf.size(total)


def looked_at_before_the_first_term(state, count):
    total, sizes = 0, 0
    for step in tf.range(count):
        sizes += tf.reduce_sum(total + 1)
        total += tf.fill([3], step)
    return sizes + tf.constant(0)


@pytest.mark.parametrize("program", [summed, summed_under_a_condition, looked_at_before_the_first_term])
def test_a_sum_is_the_number_that_it_starts_from_until_a_term_is_added(program, capsys):
    assert_like_eager(program, new_state, (5, 2, 0, 4), capsys)


def test_a_decaying_sum_that_starts_from_a_number_is_compiled_whole():
    @tf.function(strict=True, jit_compile=True)
    def momentum(rows, count):
        velocity = 0.0
        for row in tf.range(count):
            velocity = 0.5 * velocity + rows[row]
        return velocity

    assert momentum(tf.ones([3, 2]), tf.constant(3)).numpy().tolist() == [1.75, 1.75]
    assert "Compiled by XLA, whole" in str(tf.explain(momentum))


def test_the_innermost_body_of_nested_loops_is_traced_once_more_for_each_level(monkeypatch):
    def nest(depth, x):
        total, grown = 0.0, x[None]
        for _ in tf.range(tf.size(grown) + 1):
            total += nest(depth - 1, x) if depth else x
            grown = tf.concat([grown, [x]], 0)
        return total + 0 * grown[0]

    passes, original = [], looping.trace_block
    monkeypatch.setattr(looping, "trace_block", lambda *arguments: passes.append(1) or original(*arguments))
    assert float(tf.function(nest, strict=True)(5, tf.constant(1.0))) == 64
    assert len(passes) <= 2 * 6**2  # Three passes at each level would make 1,092.


def test_layers_that_are_built_on_one_side_get_the_weights_that_they_get_eagerly():
    def weights(stage):
        tf.keras.utils.set_random_seed(0)
        layers = [tf.keras.layers.Dense(2) for _ in range(3)]
        stage(lambda x: [layer(x) if x[0, order] > 0 else x for order, layer in enumerate(layers)])(
            tf.constant([[-1.0, 1.0, -1.0]])
        )
        return [[each.numpy().tolist() for each in layer.weights] for layer in layers]

    assert weights(lambda function: tf.function(function, strict=True)) == weights(lambda function: function)


def test_a_call_that_starts_again_loses_no_write_of_another_thread():
    total = tf.Variable(0)

    @tf.function(strict=True)
    def count(x):
        total.assign_add(1)
        return len(tf.unstack(x[x > 0]))

    def work():
        for step in range(100):
            count(tf.constant([1, step % 2]))
            total.assign_add(1)

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        for each in [pool.submit(work) for _ in range(3)]:
            each.result()
    assert int(total) == 600


def test_split_takes_a_python_integer_that_depends_on_a_tensor():
    last = tf.function(lambda count: tf.split(tf.range(6), int(count))[-1], strict=True)
    assert [last(tf.constant(count)).numpy().tolist() for count in (2, 3)] == [[3, 4, 5], [4, 5]]


@pytest.mark.parametrize(
    ("op", "reference"),
    [(tf.transpose, np.transpose), (tf.reduce_sum, np.sum), (tf.reverse, np.flip)],
    ids=["transpose", "reduce_sum", "reverse"],
)
def test_several_axes_may_be_a_tensor(op, reference):
    x = np.arange(6).reshape(2, 3)
    staged = tf.function(lambda x, axes: op(x, axes), strict=True)
    for axes in [(1, 0), (0, 1)]:
        np.testing.assert_array_equal(staged(x, tf.constant(axes)), reference(x, axes))


@pytest.mark.parametrize("wants_gradient", [False, True])
def test_a_question_in_a_custom_gradient_is_asked_only_if_the_gradient_runs(wants_gradient):
    @tf.custom_gradient
    def doubled(x, sizes):
        return 2 * x, lambda upstream: (3 * tf.concat(tf.split(upstream, tf.unique(sizes)[0]), 0), None)

    @tf.function
    def total(rows, sizes):
        with tf.GradientTape() as tape:
            tape.watch(rows)
            result = tf.map_fn(lambda row: doubled(row, sizes), rows)
        return tape.gradient(result, rows) if wants_gradient else result

    found = total(tf.ones([2, 3]), tf.constant([1, 2, 2]))
    assert found.numpy().tolist() == [[2 + wants_gradient] * 3] * 2
