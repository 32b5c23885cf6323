"""The portable kernels give on a GPU what NumPy's give on the host."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.backends.settings import Numerics, settings
from tenfold._src.backends.xla import compiler


@pytest.fixture(autouse=True)
def without_tensor_float_32(monkeypatch):
    monkeypatch.setattr(settings, "numerics", Numerics(tensor_float_32=False))


def normal(*shape, dtype="float32"):
    return (4 * np.random.default_rng(shape).normal(size=shape)).astype(dtype)


def on_gpu(function, *inputs):
    with tf.device("GPU:0"):
        return tf.function(function, jit_compile=True, autograph=False)(*map(tf.constant, inputs))


def check(function, *inputs, tolerance=2e-5):
    with tf.device("CPU:0"):
        expected = [each.numpy() for each in tf.nest.flatten(function(*map(tf.constant, inputs)))]
    for found, wanted in zip(tf.nest.flatten(on_gpu(function, *inputs)), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=10 * tolerance, strict=True)


def with_gradient(function):
    def both(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return y, tape.gradient(y, x, tf.reshape(tf.range(1, tf.size(y) + 1, dtype=y.dtype), y.shape))

    return both


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(("filters", "strides", "dilations"), [((3, 2, 4, 6), 2, 1), ((2, 3, 2, 6), 1, 2)])
def test_convolutions_and_their_gradients(filters, strides, dilations, dtype):
    from tenfold._src.core.dispatch import apply
    from tenfold._src.ops.nn import convolution_ops as ops

    attrs = {"strides": (strides,) * 2, "dilations": (dilations,) * 2, "padding": "SAME"}

    def all_three(x, w):
        y = apply(ops.Convolution, x, w, **attrs)
        for_x = apply(ops.ConvolutionInputGradient, y, w, tf.shape(x), **attrs)
        return y, for_x, apply(ops.ConvolutionFilterGradient, y, x, tf.shape(w), **attrs)

    check(
        all_three,
        normal(2, 7, 6, 4, dtype="int32").astype(dtype),
        normal(*filters, dtype="int32").astype(dtype),
        tolerance=1e-3 * (dtype == "float32"),
    )


@pytest.mark.parametrize(("window", "strides", "padding"), [(3, 2, "SAME"), (2, 3, "VALID"), ((1, 4), 1, "SAME")])
def test_max_pooling_with_ties_and_windows_that_have_no_finite_maximum(window, strides, padding):
    x = np.round(normal(2, 7, 9, 3) / 4)
    x[0, :3, :4] = -np.inf
    check(with_gradient(lambda x: tf.nn.max_pool2d(x, window, strides, padding)), x)


def test_a_sparse_cross_entropy_ignores_an_infinite_logit_of_another_class():
    logits = np.array([[0, -np.inf, 0], [1, 2, 3]], "float32")
    check(with_gradient(lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(np.array([2, 0]), x)), logits)


def test_the_last_of_repeated_updates_stands():
    rows, updates = np.arange(6000)[:, None] % 3, np.arange(6000, dtype="float32")
    found = on_gpu(lambda rows, updates: tf.tensor_scatter_nd_update(tf.zeros(4), rows, updates), rows, updates)
    assert found.numpy().tolist() == [5997, 5998, 5999, 0]


def test_no_row_is_written_after_a_failed_check():
    with tf.device("GPU:0"):
        table = tf.Variable(tf.zeros([4, 2]))

    def step(rows):
        table.scatter_update(tf.IndexedSlices(tf.ones([1, 2]), rows[:1]))
        table.scatter_add(tf.IndexedSlices(tf.ones([2, 2]), rows[1:]))
        table[3].assign([5.0, 5.0])

    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 9"):
        on_gpu(step, [0, 1, 9])
        table.numpy()
    assert table.numpy()[:, 0].tolist() == [1, 0, 0, 0]


def test_seeded_draws_are_those_of_the_host():
    def draws(seed):
        shuffles = [tf.random.experimental.stateless_shuffle(tf.range(count), seed) for count in (2, 1000)]
        return tf.random.stateless_normal([999], seed), shuffles

    check(draws, [1, 2])


def test_the_simplifier_changes_no_result_by_more_than_rounding():
    def patterns(big, one, zero):
        huge = tf.exp(big / 4)
        return [
            tf.math.log(tf.exp(big)),
            tf.math.log(tf.reshape(tf.exp(big), [2, 1])),
            tf.math.log((-big) ** (one / 2)),
            (one + 1e10) - 1e10,
            (1e10 - one) - 1e10,
            tf.exp(big) / tf.exp(big - one),
            tf.exp(big) * tf.exp(-big),
            tf.exp(big) ** (one / 8),
            tf.sqrt(huge * huge),
            tf.sqrt(tf.square(huge)),
            (huge / (2 * huge)) / (huge / (3 * huge)),
            huge * 1e-25 * 1e-25,
            tf.cast(zero > 1, tf.float32) * (one / zero),
            tf.floor(tf.cast(49 * one, tf.float64) / 49),
            tf.cast(49 * one, tf.float64) // tf.cast(49 * one[0], tf.float64),
            1000 * (tf.cast(tf.cast(one + 1e-3, tf.bfloat16), tf.float32) - one),
        ]

    inputs = [np.full(2, value, "float32") for value in (200, 1, 0)]
    with tf.device("CPU:0"):
        expected = patterns(*map(tf.constant, inputs))
    for number, (found, wanted) in enumerate(zip(on_gpu(patterns, *inputs), expected, strict=True)):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, err_msg=f"pattern {number}")


def test_a_program_is_loaded_from_disk_and_is_compiled_again_for_determinism(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setenv("TENFOLD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        compiler, "compile_with", lambda *a, real=compiler.compile_with: seen.append(dict(a[1])) or real(*a)
    )
    for numerics in Numerics(), Numerics(), Numerics(deterministic=True):
        monkeypatch.setattr(settings, "numerics", numerics)
        monkeypatch.setattr(compiler, "_in_use", type(compiler._in_use)())
        assert on_gpu(lambda x: x * x + x, [2.0, 3.0]).numpy().tolist() == [6, 12]
    assert [options.get("xla_gpu_deterministic_ops") for options in seen] == [None, True]
