"""What the op table cannot pin: result dtypes, gradients at kinks and poles, and arguments that are not tensors."""

import numpy as np
import pytest

import tenfold as tf

inf, nan = np.inf, np.nan


def gradient(function, point, dtype=None):
    x = tf.constant(point, dtype)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


# Each holds a function, a point, and the gradient that TensorFlow gives there.
KINKS = {
    "maximum_gives_a_tie_to_the_first": (lambda x: tf.maximum(x[0], x[1]), [1.0, 1.0], [1, 0]),
    "minimum_gives_a_tie_to_the_first": (lambda x: tf.minimum(x[0], x[1]), [1.0, 1.0], [1, 0]),
    "abs_at_zero": (tf.abs, 0.0, 0),
    "sign": (tf.sign, 2.0, 0),
    "clip_at_its_limits": (lambda x: tf.clip_by_value(x, 0, 1), [0.0, 1.0, 2.0], [1, 1, 0]),
    "clip_by_norm_of_zeros": (lambda x: tf.clip_by_norm(x, 1), [0.0, 0.0], [1, 1]),
    "reduce_max_shares_a_tie": (tf.reduce_max, [3.0, 1.0, 3.0], [0.5, 0, 0.5]),
    "segment_max_shares_a_tie": (lambda x: tf.math.unsorted_segment_max(x, [0, 0, -1], 1), [3.0] * 3, [0.5, 0.5, 0]),
    "top_k_takes_the_first_of_a_tie": (lambda x: tf.math.top_k(x).values, [3.0, 3.0], [1, 0]),
    "exponent_at_a_negative_base": (lambda y: tf.pow(-2.0, y), 2.0, 0),
    "power_zero_at_zero": (lambda x: x**0, 0.0, nan),
    "sqrt_at_zero": (tf.sqrt, 0.0, inf),
    "sqrt_of_a_zero_sum_of_squares": (lambda x: tf.sqrt(tf.reduce_sum(x * x)), [0.0, 0.0], [nan, nan]),
    "masked_sqrt": (lambda x: tf.where(x > 0, tf.sqrt(x), 0), 0.0, 0),
    "masked_rsqrt": (lambda x: tf.where(x > 0, tf.math.rsqrt(x), 0), 0.0, 0),
    "masked_log": (lambda x: tf.where(x > 0, tf.math.log(x), 0), 0.0, nan),
    "product_with_one_zero": (tf.reduce_prod, [2.0, 0.0, 3.0], [0, 6, 0]),
    "product_that_underflows": (tf.reduce_prod, [1e-30, 1e-30], [1e-30, 1e-30]),
    "cumprod_with_zeros": (tf.math.cumprod, [2.0, 0.0, 3.0, 0.0], [1, 8, 0, 0]),
    "segment_product_with_one_zero": (lambda x: tf.math.segment_prod(x, [0, 0, 0]), [2.0, 0.0, 3.0], [0, 6, 0]),
    "logsumexp_of_large_ties": (tf.reduce_logsumexp, [1e30, 1e30], [0.5, 0.5]),
    "xlogy_at_zero": (lambda x: tf.math.xlogy(x, np.e), 0.0, 1),
    "complex_squared_magnitude": (lambda z: tf.abs(z) ** 2, 1 + 2j, 2 + 4j),
}


@pytest.mark.parametrize(("function", "point", "expected"), KINKS.values(), ids=KINKS)
def test_gradient_is_tensorflows(function, point, expected):
    np.testing.assert_allclose(gradient(function, point), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "function", [tf.floor, tf.math.ceil, tf.round, lambda x: x // 2, lambda x: tf.cast(tf.cast(x, "int32"), "float32")]
)
def test_rounding_gives_no_gradient(function):
    assert gradient(function, 1.5) is None


def test_second_derivative_of_igamma_by_its_shape_is_refused():
    def first(a):
        with tf.GradientTape() as tape:
            tape.watch(a)
            y = tf.math.igamma(a, 1.0)
        return tape.gradient(y, a)

    with pytest.raises(LookupError, match="only once"):
        gradient(first, 2.0)


@pytest.mark.parametrize(
    ("operand", "quotient"), [("int8", "float32"), ("int16", "float32"), ("int32", "float64"), ("int64", "float64")]
)
def test_true_division_promotes_integers_by_their_width(operand, quotient):
    assert (tf.constant(1, operand) / 2).dtype == quotient


def test_results_have_tensorflows_dtypes():
    x = tf.constant([1, 2], tf.int8)
    assert {tf.reduce_sum(x).dtype, tf.reduce_mean(x).dtype, tf.cumsum(x).dtype, (x + np.float64(1)).dtype} == {tf.int8}
    assert {tf.argmax(x).dtype, tf.math.count_nonzero(x).dtype} == {tf.int64}
    assert {tf.math.top_k(x).indices.dtype, tf.argsort(x).dtype, tf.searchsorted(x, x).dtype} == {tf.int32}
    assert (x * tf.constant(True)).dtype == tf.bool


def test_a_tensor_is_not_equal_to_none():
    assert tf.constant([1, 2]).__eq__(None) is NotImplemented
    assert tf.constant(1) not in [None]


@pytest.mark.parametrize("axis", [[1], (-1,), np.int64(1), np.array([1]), range(1, 2), tf.TensorShape([1]), [[1]]])
def test_an_axis_can_come_in_any_form(axis):
    assert tf.reduce_sum([[1, 2], [3, 4]], axis).numpy().tolist() == [3, 7]


def test_an_axis_that_is_no_integer_is_named():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"must be an integer, but got 1\.0"):
        tf.reduce_sum([[1, 2]], 1.0)


def test_clipping_keeps_indexed_slices_and_none():
    slices = tf.IndexedSlices(tf.constant([[3.0], [0.0]]), tf.constant([7, 2]), tf.constant([9, 1]))
    (by_global_norm, nothing, dense), norm = tf.clip_by_global_norm([slices, None, tf.Variable(4.0)], 2.5)
    assert (nothing, float(dense), float(norm)) == (None, 2, 5)
    for found in (
        by_global_norm,
        tf.clip_by_norm(slices, 1.5),
        tf.clip_by_value(slices, 0, 1.5),
        tf.scalar_mul(0.5, slices),
    ):
        assert found.values.numpy().tolist() == [[1.5], [0]]
        assert found.indices.numpy().tolist() == [7, 2]


def test_add_n_makes_indexed_slices_dense():
    slices = tf.IndexedSlices(tf.constant([3.0]), tf.constant([1]), tf.constant([2]))
    assert tf.add_n([slices, slices, tf.ones(2)]).numpy().tolist() == [1, 7]


def test_saturating_to_int64_does_not_wrap():
    assert tf.saturate_cast([inf, -inf], tf.int64).numpy().tolist() == [2**63 - 2**39, -(2**63)]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tf.sort([1], direction="up"), ValueError, "ASCENDING"),
        (lambda: tf.searchsorted([1], [1], side="middle"), ValueError, "left"),
        (lambda: tf.math.bincount([1], [1.0], binary_output=True), ValueError, "together"),
        (lambda: tf.math.bincount([1], minlength=3, maxlength=2), ValueError, "less than"),
        (lambda: tf.math.polyval((1.0,), 1.0), ValueError, "list"),
        (lambda: tf.add_n([]), ValueError, "at least one"),
        (lambda: tf.clip_by_global_norm(tf.ones(2), 1), TypeError, "list or tuple"),
        (lambda: tf.histogram_fixed_width([nan], [0.0, 1.0]), tf.errors.InvalidArgumentError, "no bin"),
        (lambda: tf.math.segment_sum([1, 2], [1, 0]), tf.errors.InvalidArgumentError, "0 follows 1"),
    ],
)
def test_bad_arguments_are_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()
