import pytest

import tenfold as tf


def by_keyword(x):
    tf.debugging.assert_less(x, 5, message=f"the largest, {tf.reduce_max(x)}, is not below {5}")
    return x + 1


def by_position(x):
    tf.debugging.assert_less(x, 5, f"the largest, {tf.reduce_max(x)}, is not below 5")
    return x + 1


def as_data(x):
    tf.Assert(tf.reduce_max(x) < 5, [f"the largest, {tf.reduce_max(x)}, is not below 5"])
    return x + 1


@pytest.mark.parametrize("function", [by_keyword, by_position, as_data])
def test_a_message_that_shows_scalars_is_compiled_with_its_assertion(function):
    staged = tf.function(function, jit_compile=True)

    assert staged(tf.constant([1, 2])).numpy().tolist() == [2, 3]
    assert "On the host" not in str(tf.explain(staged))
    with pytest.raises(tf.errors.InvalidArgumentError, match="the largest, 7, is not below 5"):
        staged(tf.constant([7, 2]))


def test_a_message_keeps_the_format_that_it_asks_for():
    @tf.function
    def check(x):
        tf.debugging.assert_positive(x, message=f"got {x:.2f} in {tf.stack([x, x])}")

    with pytest.raises(tf.errors.InvalidArgumentError, match=r"got -1\.00 in \[-1\. -1\.\]"):
        check(tf.constant(-1.0))
