import numpy as np
import pytest

import tenfold as tf
from tenfold import debugging
from tenfold._src.core.tensor import Operand
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.ops.control.replay import replay, trace
from tenfold._src.runtime.program import Program

IAE = tf.errors.InvalidArgumentError


def holds(assertion, *arguments, error=IAE):
    try:
        assertion(*arguments)
    except error:
        return False
    return True


@pytest.mark.parametrize(
    ("name", "of_one", "below_equal_above"),
    [
        ("equal", None, [False, True, False]),
        ("none_equal", None, [True, False, True]),
        ("near", None, [False, True, False]),
        ("less", "negative", [True, False, False]),
        ("less_equal", "non_positive", [True, True, False]),
        ("greater", "positive", [False, False, True]),
        ("greater_equal", "non_negative", [False, True, True]),
    ],
)
def test_each_comparison(name, of_one, below_equal_above):
    values = [-1.0, 0.0, 1.0]
    assert [holds(getattr(debugging, f"assert_{name}"), x, 0.0) for x in values] == below_equal_above
    if of_one:
        assert [holds(getattr(debugging, f"assert_{of_one}"), x) for x in values] == below_equal_above


def test_the_message_shows_the_first_failure():
    with pytest.raises(IAE) as caught:
        tf.assert_equal([[1, 2], [3, 4]], [1, 2], message="rows {differ}")
    assert caught.value.message == (
        "rows {differ}\nCondition x == y did not hold at index [1, 0]: x is 3 and y is 1.\nx = [1 2 3 ...]\ny = [1 2]"
    )


def test_assert_shows_its_data():
    with pytest.raises(IAE) as caught:
        tf.Assert(False, ["sizes", tf.constant("were"), tf.range(5), 0.5], summarize=2)
    assert caught.value.message == "assertion failed:\nsizes\nwere\n[0 1 ...]\n0.5"


def test_plain_operands_take_the_dtype_of_a_tensor_but_are_never_truncated():
    assert holds(tf.assert_equal, 1, tf.constant(1, tf.int64))
    assert holds(tf.assert_equal, tf.constant(0.1), np.float64(0.1))
    assert not holds(tf.assert_equal, tf.constant([1]), np.array([1.5]))
    assert not holds(tf.assert_equal, "a", "b")


def test_the_default_tolerance_is_ten_epsilons_of_each_kind():
    assert [holds(debugging.assert_near, 1.0, y) for y in (1.000001, 1.000003)] == [True, False]
    assert not holds(debugging.assert_near, 1, 1, error=ValueError)


def test_a_known_string_stays_out_of_the_graph():
    graph = trace("f", lambda x: tf.Assert(x > 0, ["a", tf.constant("b"), x]) or [], [Operand(tf.int32, ())])
    assert [tensor.dtype for tensor in graph.nodes[-1].inputs] == [tf.bool, tf.int32]


def test_check_numerics_names_what_it_found_and_checks_the_gradient():
    with pytest.raises(IAE, match="loss : Tensor had Inf and NaN values"):
        debugging.assert_all_finite([np.nan, np.inf], "loss")
    x = tf.Variable(0.0)
    with tf.GradientTape() as tape:
        y = tf.sqrt(debugging.check_numerics(x, "x"))
    with pytest.raises(IAE, match="gradient of 'x' : Tensor had Inf values"):
        tape.gradient(y, x)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        (lambda x: tf.assert_rank(x, 1), [2], [2, 2]),
        (lambda x: debugging.assert_rank_at_least(x, 1), [2, 2], []),
        (lambda x: debugging.assert_rank_in(x, (0, 2)), [], [2]),
        (debugging.assert_scalar, [], [1]),
        (lambda x: debugging.assert_shapes([(x, ("N", "N"))]), [2, 2], [2, 3]),
        (lambda x: debugging.assert_shapes([(x, (..., 3))]), [2, 2, 3], [3, 2]),
        (lambda x: debugging.assert_shapes([(x, ".2")]), [5, 2], [2]),
        (lambda x: debugging.assert_shapes([(x, (1,))]), [], [2]),
        (lambda x: debugging.assert_shapes([(tf.ones([4]), "N"), (x, "*N")]), [1, 4], [4, 1]),
    ],
)
def test_shape_assertions_hold_whether_or_not_the_shape_is_known_while_tracing(assertion, good, bad, known):
    def run(sizes):
        graph = trace("f", lambda x: assertion(x) or [], [Operand(tf.float32, tuple(sizes) if known else None)])
        replay(graph, [tf.ones(sizes), *graph.captured])

    assert [holds(run, sizes, error=ValueError) for sizes in (good, bad)] == [True, False]


def test_assertions_about_types():
    assert [holds(debugging.assert_type, x, "int32", error=TypeError) for x in (1, 1.0)] == [True, False]
    assert [holds(debugging.assert_integer, x, error=TypeError) for x in (tf.Variable(1), 1.0)] == [True, False]
    assert [holds(debugging.assert_proper_iterable, x, error=TypeError) for x in ([1], "a", 1)] == [True, False, False]
    assert debugging.assert_same_float_dtype([tf.zeros([], tf.half), None]) is tf.half
    assert debugging.assert_same_float_dtype([tf.linalg.LinearOperatorIdentity(2, dtype=tf.half)]) is tf.half
    assert not holds(debugging.assert_same_float_dtype, [tf.zeros([])], tf.half, error=ValueError)
    assert [debugging.is_numeric_tensor(x) for x in (tf.constant(1j), tf.constant(True), 1)] == [True, False, False]


@pytest.mark.parametrize("dtype", [tf.bool, tf.int8, tf.bfloat16, tf.float32, tf.complex64])
def test_compiled_code_gives_the_same_message(dtype):
    x, y = tf.cast([[1.1, 0.0], [0.0, 2.0]], dtype), tf.cast([1.1, 0.0], dtype)
    program = Program(trace("f", lambda x, y: tf.assert_equal(x, y, "m") or [], shapes_of(x, y)), compile_at_once=True)
    with pytest.raises(IAE) as eager:
        tf.assert_equal(x, y, "m")
    with pytest.raises(IAE) as compiled:
        program.run([x.array, y.array])
    assert compiled.value.message == eager.value.message


def test_an_assertion_keeps_a_loop_compiled_and_stops_later_writes():
    count = tf.Variable(0)

    def turn(index, state, rows):
        tf.Assert(index < 3, ["turn", index])
        count.assign_add(1)
        return Iteration([], [])

    graph = trace("f", lambda limit: loop(turn, [], limit=limit).state, shapes_of(tf.constant(0)))
    program = Program(graph, compile_at_once=True)
    with pytest.raises(IAE, match="turn\n3"):
        program.run([np.array(10, "int32"), *[tensor.array for tensor in graph.captured]])
    assert int(count) == 3 and not program.host_nodes


def shapes_of(*tensors):
    return [Operand(tensor.dtype, tensor.dims) for tensor in tensors]
