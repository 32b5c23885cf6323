"""Variables that are made while tracing."""

import types
import weakref

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.core.tensor import Operand
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.ops.control.replay import replay, trace
from tenfold._src.runtime.program import Program
from tenfold._src.state.variable import variable_behind


class Traced:
    """The graph of `function(x, made)` for a scalar `x`. The function puts the variables to look at in `made`."""

    def __init__(self, function):
        self.made = []
        self.graph = trace("f", lambda x: function(x, self.made) or [], [Operand(tf.float32, ())])

    def run(self, x):
        return [float(each) for each in replay(self.graph, [tf.constant(x), *self.graph.captured])]


def making(initial_value):
    def function(x, made):
        made.append(tf.Variable(initial_value(x)))
        return [made[0].assign_add(1.0).read_value()]

    return Traced(function)


def test_a_known_value_is_there_at_once_and_the_graph_lists_the_cell():
    traced = making(lambda x: 2.0)
    assert traced.graph.created == [traced.made[0].handle.array]
    assert traced.graph.created[0].value == 2


def test_each_run_starts_from_the_initial_value():
    traced = making(lambda x: x * 2)
    assert [traced.run(1.0), traced.run(5.0)] == [[3], [11]]


def test_only_the_first_run_keeps_an_eager_assignment():
    traced = making(lambda x: x)
    traced.made[0].assign(10.0)
    assert [traced.run(1.0), traced.run(1.0)] == [[11], [2]]


def test_a_value_that_needs_the_inputs_cannot_be_read_early():
    traced = making(lambda x: x * 2)
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"(?s)depends on the arguments.*test_initialisation"):
        traced.made[0].numpy()
    assert repr(traced.made[0]) == "<tf.Variable 'Variable:0' shape=() dtype=float32>"
    assert traced.run(1.0) == [3]


def test_an_early_read_sees_earlier_writes_and_repeats_no_effect(capsys):
    counter = tf.Variable(1.0)

    def function(x, made):
        tf.print("running")
        counter.assign_add(1.0)
        first = tf.Variable(counter * 10)
        made.append(tf.Variable(first + 1))
        counter.assign(x)

    traced = Traced(function)
    assert (float(traced.made[0]), float(counter), capsys.readouterr().err) == (21, 1, "")


def test_init_scope_reads_a_variable_from_inside_a_branch():
    def function(x, made):
        zeros = tf.zeros([1000])

        def make():
            v = tf.Variable(lambda: zeros + 2)
            assert v.initial_value.shape == [1000]
            with tf.init_scope():
                made.append(v.numpy().sum())
            return []

        branch(x > 0, [list, make])

    assert Traced(function).made == [2000]


def test_a_random_value_that_was_read_early_is_the_one_that_the_graph_uses():
    traced = making(lambda x: lambda: tf.random.normal([]))
    early = traced.made[0].numpy()
    assert traced.run(0.0) == [early + np.float32(1)]


@pytest.mark.parametrize("kind", ["global", "op seed", "generator"])
# Uniform draws have the same bits on every device. Normal ones go through `log` and `sin`, whose rounding varies.
@pytest.mark.parametrize("sampler", ["uniform", pytest.param("normal", marks=pytest.mark.cpu_only)])
def test_early_random_values_are_those_of_eager_mode(kind, sampler):
    def four_draws(make):
        tf.random.set_seed(3)
        generator = tf.random.Generator.from_seed(1)

        def draw():
            if kind == "generator":
                return getattr(generator, sampler)([])
            return getattr(tf.random, sampler)([], seed=7 if kind == "op seed" else None)

        made = [*make(lambda: [tf.Variable(draw), tf.Variable(draw)]), *make(lambda: [tf.Variable(draw)])]
        return [*map(float, made), float(draw())]

    eager = four_draws(lambda function: function())
    assert four_draws(lambda function: Traced(lambda x, made: made.extend(function())).made) == eager
    assert len(set(eager)) == 4
    tf.random.set_seed(None)


def test_a_graph_does_not_keep_a_local_variable_object_alive():
    def function(x, made):
        scratch = tf.Variable([x, x])
        scratch[0].assign(0.0)
        made.append(weakref.ref(scratch))
        return [tf.reduce_sum(scratch)]

    traced = Traced(function)
    assert traced.made[0]() is None
    assert traced.run(3.0) == [3]


@pytest.mark.parametrize("compiled", [False, True])
def test_a_variable_that_is_local_to_a_loop_is_reset_on_each_turn(compiled):
    def turn(index, state, rows):
        scratch = tf.Variable([1.0, 2.0, 3.0])
        scratch[index].assign(0.0)
        return Iteration([state[0] + scratch], [])

    graph = trace("f", lambda: loop(turn, [tf.zeros([3])], limit=tf.constant(3)).state, [])
    program = Program(graph, compile_at_once=compiled)
    for _ in range(2):
        assert np.asarray(program.run([tensor.array for tensor in graph.captured])[0]).tolist() == [2, 4, 6]


def test_a_variable_that_a_branch_chooses_can_be_written():
    income, spending = tf.Variable(0.0), tf.Variable(0.0)

    def function(x, made):
        (handle,) = branch(x > 0, [lambda: [spending.handle], lambda: [income.handle]])
        variable_behind(handle).assign_add(abs(x))

    traced = Traced(function)
    for amount in (3.0, -2.0, 4.0):
        traced.run(amount)
    assert (float(income), float(spending)) == (7, 2)


def test_a_variable_made_from_an_outside_tensor_has_its_value_before_any_call():
    start, made = tf.constant([1.0, 2.0]), []

    @tf.function(strict=True)
    def build():
        if not made:
            made.append(tf.Variable(start * 2))

    build.get_concrete_function()
    assert made[0].numpy().tolist() == [2, 4]


@pytest.mark.parametrize("is_flag_lifted", [False, True])
def test_a_variable_that_is_registered_under_init_scope_in_a_loop_is_registered_once(is_flag_lifted):
    holder = types.SimpleNamespace(built=False, variables=[])

    @tf.function
    def count(n):
        for _ in tf.range(n):
            if not holder.built:
                with tf.init_scope():
                    holder.variables.append(tf.Variable(0))
                    if is_flag_lifted:
                        holder.built = True
                if not is_flag_lifted:
                    holder.built = True
            holder.variables[0].assign_add(1)

    count(tf.constant(2))
    count(tf.constant(3))
    assert [int(each) for each in holder.variables] == [5]
