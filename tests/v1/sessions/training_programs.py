"""Programs that train in the less usual ways."""

import uuid

import numpy as np
from v1.sessions.programs import X, error_of, program, started


@program
def averages_of_moments_have_their_names(tf, session):
    weight, average = tf.Variable(2.0, name="w"), tf.train.ExponentialMovingAverage(0.9, zero_debias=True, name="avg")
    update = average.apply([*tf.nn.moments(tf.constant(X), [0]), weight])
    started(tf, session)(update)
    return [(each.name, session.run(each)) for each in tf.global_variables()]


@program
def the_tensors_of_a_reference_variable_stand_for_it(tf, session):
    weight = tf.Variable([1.0, 2.0], name="w", use_resource=False)
    loss, run = tf.reduce_sum(weight * weight), started(tf, session)
    tensors = [
        *map(session.graph.get_tensor_by_name, ["w:0", "w/read:0"]),
        weight.value(),
        tf.convert_to_tensor(weight),
    ]
    return [run(tf.gradients(loss, each)) for each in tensors], run(loss, {"w/read:0": [3, 4]})


@program
def gradients_of_python_and_of_calls_by_keyword_are_overridden(tf, session):
    x, name = tf.constant(X), uuid.uuid4().hex
    tf.RegisterGradient(name)(lambda op, upstream: upstream * (op.inputs[0] + op.outputs[0]))
    with session.graph.gradient_override_map({"PyFunc": name, "Relu": name, "Softmax": name}):
        results = tf.py_func(np.square, [x], tf.float32), tf.nn.relu(features=x), tf.nn.softmax(x)
    return [session.run(tf.gradients(each, x)) for each in results]


@program
def a_partial_run_does_each_operation_once(tf, session):
    a, b = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
    count = tf.Variable(0.0)
    first = a + count.assign_add(1) + tf.random_uniform([], seed=1)
    second, run = first * b, started(tf, session)
    handle = session.partial_run_setup([first, second], [a, b])
    value = session.partial_run(handle, first, {a: 1})
    found = value, session.partial_run(handle, second, {b: value}), run(count)
    early = error_of(lambda: session.partial_run(session.partial_run_setup([second], [a, b]), second, {a: 1}))
    return found, early, error_of(lambda: session.partial_run(handle, first))


@program
def a_handle_keeps_a_result(tf, session):
    handle, x = session.run(tf.get_session_handle(tf.constant(X) * 2)), tf.placeholder(tf.float32)
    holder, kept = tf.get_session_tensor(handle.handle, tf.float32)
    found = handle.eval(), session.run(kept + 1, {holder: handle.handle}), session.run(-x, {x: handle})
    name, delete = tf.delete_session_tensor(handle.handle)
    session.run(delete, {name: handle.handle})
    return found, error_of(lambda: session.run(kept, {holder: handle.handle}))


@program
def a_step_that_overflows_is_skipped_and_shrinks_the_loss_scale(tf, session):
    x, weight, step = tf.placeholder(tf.float32, []), tf.Variable(X), tf.Variable(0)
    scale = tf.mixed_precision.DynamicLossScale(4, increment_period=2)
    optimizer = tf.mixed_precision.MixedPrecisionLossScaleOptimizer(tf.train.MomentumOptimizer(0.1, 0.9), scale)
    train, run = (
        optimizer.minimize(tf.reduce_sum(tf.gather(weight, [1]) ** 2) * x, step, [weight]),
        started(tf, session),
    )
    return [(run(train, {x: each}), run([weight, step, scale()])) for each in (1, 2, np.inf, 1)]


@program
def a_step_function_runs_with_and_without_hooks(tf, session):
    count, seen = tf.Variable(0), []
    increment = count.assign_add(1)

    def step(step_context):
        if step_context.session.run(count) > 1:
            step_context.request_stop()
        return step_context.run_with_hooks(increment)

    with tf.train.MonitoredSession() as monitored:
        seen.append(type(monitored._sess._sess._sess._sess).__name__)
        while not monitored.should_stop():
            seen.append(monitored.run_step_fn(step))
    return seen


@program
def seeds_and_checks(tf, session):
    seeds = [tf.get_seed(None), tf.get_seed(3)]
    session.graph.seed = 0
    x = tf.placeholder(tf.float32, [])
    tf.log(x)
    check = tf.add_check_numerics_ops()
    tf.Variable(1.0, use_resource=False)
    failures = [error_of(lambda: session.run(check, {x: -1})), error_of(tf.assert_variables_initialized().eval)]
    rows = tf.ragged.constant_value([[1], [2, 3]])
    return seeds, tf.get_seed(0), tf.get_seed(2**40), session.run(check, {x: 1}), failures, rows.values.dtype.name
