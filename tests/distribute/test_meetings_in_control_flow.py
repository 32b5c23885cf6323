"""Replicas may meet inside tensor branches and loops."""

import threading

import pytest

import tenfold as tf

replica = tf.distribute.get_replica_context


def number():
    return tf.cast(replica().replica_id_in_sync_group, tf.float32)


def total(x):
    return replica().all_reduce("SUM", x)


def parts(value):
    return [each.numpy().tolist() for each in value.values]


def results(strategy, stage, work, *inputs):
    run = stage(lambda x: strategy.run(work, (x,)))
    return [parts(run(tf.constant(x))) for x in inputs], run


def traces(function):
    return function.experimental_get_tracing_count() if hasattr(function, "python_function") else 1


def test_nested_branches_are_traced_once_for_all_replicas(two, mode):
    def work(x):
        y = x + number()
        if x > 0:
            if y > 3:  # This one differs between the replicas, and they do not meet in it.
                y *= 10
            y = total(y) + number() if x > 1 else -total(y)
        return y

    found, run = results(two, mode, work, -1.0, 1.0, 3.0, -1.0)
    assert (found, traces(run)) == ([[-1, 0], [-3, -3], [43, 44], [-1, 0]], 1)


def test_loops_of_each_kind(two, mode):
    def work(count):
        x, seen = number() + 1, []
        for step in tf.range(count):
            if step % 2 == 0:
                x = total(x) + number()
            seen.append(x)
        while total(x) < 10:
            x = total(x)
        rows = tf.map_fn(lambda row: total(row) - row, tf.stack([x, number()]))
        return rows + sum(seen)

    found, run = results(two, mode, work, 1, 3)
    assert (found, traces(run)) == ([[[10, 4], [11, 4]], [[21, 14], [23, 16]]], 1)


def test_updates_on_every_second_step_of_a_staged_loop(two, mode):
    with two.scope():
        weight = tf.Variable(1.0, aggregation=tf.VariableAggregation.SUM)
        waiting = tf.Variable(0.0, synchronization=tf.VariableSynchronization.ON_READ)

    def work(step):
        waiting.assign_add(weight + number())
        if step % 2 == 1:
            weight.assign_add(waiting)
            waiting.assign(0.0)

    @mode
    def train(count):
        for step in tf.range(count):
            two.run(work, (step,))

    train(tf.constant(5))
    assert (parts(weight), parts(waiting), traces(train)) == ([37, 37], [37, 38], 1)


def test_replicas_that_take_different_sides_still_meet(two, mode):
    work = lambda x: total(x) if x + number() > 0 else total(10 * x)  # noqa: E731
    assert results(two, mode, work, 2.0, -0.5, -2.0)[0] == [[4, 4], [-5.5, -5.5], [-40, -40]]


def test_a_tape_sees_a_sum_inside_a_branch(two, mode):
    def work(x):
        x += 0 * number()
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = total(x * x) * (1 + number()) if x > 0 else x
        return tape.gradient(y, x)

    assert results(two, mode, work, 2.0, -2.0)[0] == [[12, 12], [1, 1]]


def test_building_and_raising_inside_a_shared_branch(two, mode):
    made = []

    def work(x):
        if x > 0:
            x = total(x)
            if not made:
                made.append(tf.Variable(5.0))
            x += made[0] + number()
        elif x < -1:
            raise KeyError(f"below {-1}") if total(x) is not None else None
        return x + number()

    threads = threading.active_count()
    found, run = results(two, mode, work, 0.0, 1.0, 2.0)
    assert found == [[0, 1], [7, 9], [9, 11]]
    with pytest.raises(KeyError, match="below"):
        run(tf.constant(-2.0))
    assert threading.active_count() == threads


def test_a_meeting_in_a_loop_under_a_tape_runs_eagerly(two):
    def work(count):
        x = number()
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for _ in tf.range(count):
                y = total(y)
        return tape.gradient(y, x)

    with pytest.warns(tf.StagingWarning, match="Replicas meet here"):
        assert results(two, tf.function(strict=False), work, 2)[0] == [[4, 4]]


def test_copies_stay_equal_when_only_one_replica_has_a_gradient(two):
    with two.scope():
        weights = [tf.Variable(1.0, aggregation=tf.VariableAggregation.MEAN) for _ in range(2)]

    def work(x):
        with tf.GradientTape() as tape:
            loss = weights[0] * (weights[1] if x + number() > 0 else 1.0)
        for gradient, weight in zip(tape.gradient(loss, weights), weights, strict=True):
            if gradient is not None:
                weight.assign_sub(gradient / 4 + weight / 8)

    step = tf.function(lambda x: two.run(work, (x,)), strict=True)
    step(tf.constant(-5.0))
    assert list(map(parts, weights)) == [[0.625, 0.625], [1, 1]]
    step(tf.constant(-0.5))
    assert parts(weights[1]) == [1 - 0.625 / 8 - 1 / 8] * 2


@tf.custom_gradient
def total_of_gradients(x):
    return x, total


@pytest.mark.parametrize("is_differentiated", [False, True])
def test_replicas_meet_in_a_custom_gradient(two, mode, is_differentiated):
    def work(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = total_of_gradients(x * x) * (number() + 1)
        return tape.gradient(y, x) if is_differentiated else y

    found, run = results(two, mode, work, 1.0, 2.0)
    assert (found, traces(run)) == ([[6, 6], [12, 12]] if is_differentiated else [[1, 2], [4, 8]], 1)


def test_a_custom_gradient_that_meets_may_use_what_its_function_computed(two, mode):
    @tf.custom_gradient
    def summed_squares(x):
        scaled = x * (number() + 1)
        return total(scaled * x), lambda upstream: 2 * scaled * total(upstream)

    def work(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = summed_squares(x)
        return tape.gradient(y, x)

    found, run = results(two, mode, work, 1.0, 2.0)
    assert (found, traces(run)) == ([[4, 8], [8, 16]], 1)
