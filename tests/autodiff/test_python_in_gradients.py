"""Gradients through the user's Python: recomputed blocks, custom gradients and host calls."""

import functools
import math
import types

import pytest

import tenfold as tf

pytestmark = pytest.mark.filterwarnings("error::tenfold.StagingWarning")


def slopes(function, x, *variables):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, [x, *variables])


PLACES = pytest.mark.parametrize(
    "differentiate",
    [
        lambda function: functools.partial(slopes, function),
        lambda function: tf.function(functools.partial(slopes, function)),
        lambda function: functools.partial(slopes, tf.function(function)),
    ],
    ids=["eager", "tape inside", "tape outside"],
)


@PLACES
@pytest.mark.parametrize(
    "call",
    [
        lambda f, x: tf.recompute_grad(f)(x, x),
        lambda f, x: tf.recompute_grad(f)(x, b=x),
        lambda f, x: tf.recompute_grad(lambda pair: f(*pair))([x, x]),
        lambda f, x: tf.recompute_grad(lambda r, s: f(r.values[0], s.values[0]))(
            *2 * [tf.RaggedTensor.from_row_lengths(x[None], [1])]
        ),
        lambda f, x: tf.add_n(tf.recompute_grad(lambda a: 2 * [f(a, a) / 2])(x)),
        lambda f, x: tf.function(f)(x, x),
        lambda f, x: tf.py_function(f, [x, x], tf.float32),
        lambda f, x: tf.py_function(lambda a: f(a, x), [x], tf.float32),
    ],
)
def test_one_tensor_in_two_places_is_counted_once_for_each(differentiate, call):
    gain = tf.Variable(0.5)
    found = differentiate(lambda x: call(lambda a, b: gain * a * tf.sin(b), x))(tf.constant(2.0), gain)
    assert list(map(float, found)) == pytest.approx([math.sin(2) / 2 + math.cos(2), 2 * math.sin(2)], abs=1e-6)


@PLACES
def test_a_recomputed_block_has_no_gradient_through_its_closure(differentiate):
    assert differentiate(lambda x: tf.recompute_grad(lambda a: a * x)(x))(tf.constant(3.0))[0] == 3


@PLACES
def test_a_host_call_in_a_loop_has_gradients_for_the_variables_of_each_iteration(differentiate):
    weights, calls = [tf.Variable(2.0), tf.Variable(3.0), tf.Variable(5.0)], []

    def scale(x, position):
        calls.append(int(position))
        return x * weights[int(position)]

    def product(x):
        for position in tf.range(2):
            x = tf.reshape(tf.py_function(scale, [x, position], tf.float32), [])
        return x

    run = differentiate(product)
    for _ in range(2):
        *found, unused = run(tf.constant(7.0), *weights)
        assert (list(map(float, found)), unused) == ([6, 21, 14], None)
    assert calls == [0, 1, 0, 1]


def test_a_host_call_that_comes_to_read_another_variable_trains_that_one():
    first, second, steps = tf.Variable(2.0), tf.Variable(3.0), tf.Variable(0)
    chosen = [first]

    @tf.function
    def curvatures():
        steps.assign_add(1)
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                y = tf.py_function(lambda: chosen[0] ** 3 * tf.Variable(1.0), [], tf.float32)
            found = inner.gradient(y, [first, second], unconnected_gradients="zero")
        return tf.stack([*found, *outer.gradient(found, [first, second], unconnected_gradients="zero")])

    assert curvatures().numpy().tolist() == [12, 0, 12, 0]
    chosen[0] = second
    assert curvatures().numpy().tolist() == curvatures().numpy().tolist() == [0, 27, 0, 18]
    assert (steps.numpy(), curvatures.experimental_get_tracing_count()) == (3, 3)


def test_a_host_call_takes_traced_values_from_its_closure():
    seen = []

    @tf.function
    def run(x):
        parts, box = {"twice": [2 * x]}, types.SimpleNamespace(x=x + 1)
        helper = functools.partial(lambda offset, scale=x: parts["twice"][0] + box.x + scale + offset, offset=x)
        for number in range(x):
            tf.py_function(lambda: seen.append((number, int(helper()))), [], [])  # noqa: B023
        return tf.numpy_function(lambda: x.numpy() + x.numpy(), [], tf.int32)

    assert [int(run(tf.constant(x))) for x in (1, 2)] == [2, 4]
    assert (seen, run.experimental_get_tracing_count()) == ([(0, 6), (0, 11), (1, 11)], 1)


def test_a_custom_gradient_past_the_staged_order_falls_back():
    @tf.custom_gradient
    def exp_twice(x):
        return tf.exp(2 * x), lambda upstream: 2 * upstream * exp_twice(x)

    def derivative(order, x):
        return slopes(functools.partial(derivative, order - 1), x)[0] if order else exp_twice(x)

    with pytest.warns(tf.StagingWarning, match="only to order 4"):
        assert tf.function(derivative, strict=False)(5, tf.constant(0.0)) == 32


def test_a_host_call_that_was_traced_with_no_tape_has_gradients_under_one():
    weight = tf.Variable(3.0)
    scaled = tf.function(lambda x: tf.py_function(lambda x: weight * x, [x], tf.float32))
    assert scaled(tf.constant(2.0)) == 6
    assert slopes(scaled, tf.constant(2.0), weight) == [3, 2]


def cube_with_custom_gradients(traced):
    @tf.custom_gradient
    def slope(x):
        def gradient(upstream):
            with tf.init_scope():
                traced.append("second")
            return 7 * x * upstream

        return 3 * x * x, gradient

    @tf.custom_gradient
    def cube(x):
        return x**3, lambda upstream: upstream * slope(x)

    return cube


def derivative(function):
    def differentiated(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    return differentiated


def test_the_gradient_of_a_gradient_is_traced_only_where_it_may_be_needed():
    traced, x = [], tf.constant(2.0)
    first = tf.function(derivative(cube_with_custom_gradients(traced)), strict=True)
    assert (float(first(x)), traced) == (12.0, [])
    assert float(derivative(first)(x)) == 14.0
    assert float(tf.function(derivative(derivative(cube_with_custom_gradients([]))), strict=True)(x)) == 14.0


def test_a_gradient_function_that_nothing_calls_stores_nothing():
    calls = []

    @tf.custom_gradient
    def double(x):
        return 2 * x, lambda upstream: calls.append(upstream) or 2 * upstream

    assert (float(tf.function(double, strict=True)(tf.constant(1.0))), calls) == (2.0, [])
