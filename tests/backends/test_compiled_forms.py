"""The forms that compiled code chooses by shape give what the NumPy kernels give, and so do their gradients."""

import contextlib
import re

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenfold as tf
from tenfold._src.backends.xla import compiler
from tenfold._src.backends.xla.cpu import (
    convolution,
    fusing,
    isolating,
    pooling,
    products,
    rearranging,
    reductions,
    small_products,
    taps,
    winograd,
)

# For each family, the functions of which a call shows that a form was chosen.
SUMS = {"_isolate": isolating}
CONTRACTIONS = {"matrix_product": products, "dot_general": lax, "einsum": jnp}
CONVOLUTIONS = {
    **dict.fromkeys(["patches", "weighted_taps", "transpose_taps", "correlations", "in_planes"], convolution._Plan),
    **dict.fromkeys(["transposed", "forward", "backward_to_images", "backward_to_filters"], convolution._Plan),
    "of_filters": rearranging.AxisToChannels,
}
POOLING = {"_taps": pooling, "_untile": pooling, "reduce_window": lax}

FEW_CHANNELS = "patches transpose_taps backward_to_filters"
DEPTHWISE = "weighted_taps transpose_taps correlations"
XLA_ROUTINE = "forward backward_to_images backward_to_filters"


@pytest.fixture
def on_cpu(request):
    """A GPU has the portable forms, so there only the results are checked."""
    return not request.config.getoption("--on-gpu")


@pytest.fixture
def taking(spy, on_cpu):
    """A scope in which, of a family's functions, exactly those named in `forms` are called."""

    @contextlib.contextmanager
    def scope(family, forms):
        calls = {name: spy(owner, name) for name, owner in family.items()}
        yield
        assert not on_cpu or {name for name in calls if calls[name]} == set(forms.split())

    return scope


@pytest.fixture
def barriers(spy):
    """The shapes of what the reductions, the products and the lowering itself have kept from being fused."""
    calls = spy(fusing, "fusion_barrier")
    return lambda: [x.shape for (x,) in calls]


def normal(*shape, dtype="float32"):
    return tf.constant(np.random.default_rng(shape).normal(size=shape).astype(dtype))


def check(function, *inputs, tolerance=2e-5):
    def with_gradients(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = function(*inputs)
        return [result, *tape.gradient(result, inputs, normal(*result.shape, dtype=result.dtype.name))]

    compiled = tf.function(with_gradients, jit_compile=True)(*inputs)
    for found, expected in zip(compiled, with_gradients(*inputs), strict=True):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize(
    ("shape", "axes", "forms"),
    [
        ((600, 40), None, "_isolate"),
        ((600, 40), 0, "_isolate"),
        ((40, 600), -1, "_isolate"),
        ((12, 50, 40), 1, "_isolate"),
        ((12, 1, 50, 40), (0, 1, 2), "_isolate"),
        ((16, 9, 10, 16), (3, 0), "_isolate"),
        ((9, 16, 10, 16), (1, 3), "_isolate"),
        ((20011,), 0, "_isolate"),
        # These have nothing to add.
        ((20011, 1), 1, ""),
        ((200, 100), (), ""),
    ],
)
def test_large_sums(shape, axes, forms, taking):
    with taking(SUMS, forms):
        check(lambda x: tf.reduce_sum(x + 1, axes), normal(*shape))


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int32", "uint8", "bool"])
@pytest.mark.parametrize(("shape", "axis"), [((4, 40), -1), ((300, 90), 0), ((5, 200, 40), 1)])
def test_the_first_of_the_extremes_of_a_long_axis(shape, axis, dtype, spy, on_cpu):
    x = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 30, shape).astype(dtype)
    low, high = x.copy(), x.copy()
    if x.dtype.kind == "f":
        x.flat[::7] = x[0] = np.nan
        low, high = np.nan_to_num(x, nan=-np.inf), np.nan_to_num(x, nan=np.inf)
    calls = spy(lax, "broadcasted_iota")
    found = tf.function(lambda x: [tf.argmax(x, axis), tf.argmin(x, axis)], jit_compile=True)(x)
    np.testing.assert_array_equal(found, [low.argmax(axis), high.argmin(axis)], strict=True)
    assert not on_cpu or len(calls) == 2


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
@pytest.mark.parametrize("batches", [((), (3, 2)), ((3, 2), ())])
def test_the_gradient_of_a_matrix_that_a_batch_shares_is_one_product(batches, transpose_a, transpose_b):
    a = normal(*batches[0], *(8, 7)[:: -1 if transpose_a else 1], dtype="float64")
    b = normal(*batches[1], *(7, 9)[:: -1 if transpose_b else 1], dtype="float64")

    def gradients(a, b):
        with tf.GradientTape() as tape:
            tape.watch([a, b])
            product = tf.matmul(a, b, transpose_a, transpose_b)
        return tape.gradient(product, [a, b], normal(3, 2, 8, 9, dtype="float64"))

    left = ("xy" if batches[0] else "") + ("ki" if transpose_a else "ik")
    right = ("xy" if batches[1] else "") + ("jk" if transpose_b else "kj")
    upstream = normal(3, 2, 8, 9, dtype="float64").numpy()
    expected = np.einsum(f"xyij,{right}->{left}", upstream, b), np.einsum(f"xyij,{left}->{right}", upstream, a)
    for found, wanted in zip(tf.function(gradients, jit_compile=True)(a, b), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-12)
    nodes = tf.function(gradients).get_concrete_function(a, b).graph.nodes
    assert [node.outputs[0].ndim for node in nodes if node.op.name == "MatMul"].count(2) == 1


def test_a_long_sum_keeps_its_precision(taking):
    mean = tf.function(lambda x: (tf.reduce_mean(x), tf.reduce_mean(x, 0)), jit_compile=True)
    with taking(SUMS, "_isolate"):
        for found in mean(tf.fill([2**20, 2], 0.1)):
            np.testing.assert_allclose(found, 0.1, rtol=1e-5)


@pytest.mark.parametrize("classes", [64, 2048])
def test_a_softmax_of_long_rows_finds_a_huge_logit_anywhere(classes):
    logits = 1000 * np.eye(300, classes, dtype="float32")[:classes, ::-1].repeat(1 + 256 // classes, 0)
    np.testing.assert_array_equal(tf.function(tf.nn.softmax, jit_compile=True)(logits), logits / 1000)


@pytest.mark.parametrize("shape", [(40, 8), (40, 200), (200, 200)])
def test_nan_survives_maxima_and_the_reductions_around_them(shape):
    def reduced(x):
        wide = tf.stack([x, x])
        inside = [tf.nn.relu(x), tf.nn.relu6(x), tf.maximum(x, 1.0), tf.minimum(1.0, x), tf.nn.softmax(x)]
        return [
            *(tf.reduce_sum(each, 1) for each in inside),
            tf.reduce_max(x, 1),
            tf.reduce_min(x, 1),
            tf.vectorized_map(tf.reduce_max, x),
            tf.nn.relu(tf.reduce_sum(wide, 0)),
            tf.nn.max_pool1d(x[None], 40, 40, "VALID"),
        ]

    x = normal(*shape).numpy()
    x[1, 0], x[2, 5], x[3, -1], x[4, 1], x[5, :2] = np.nan, np.nan, np.nan, np.inf, (np.inf, -np.inf)
    for found, expected in zip(tf.function(reduced, jit_compile=True)(x), reduced(tf.constant(x)), strict=True):
        assert np.isnan(expected).any()
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.cpu_only
@pytest.mark.parametrize(("most_for_eigen", "fusions"), [(0, 2), (2**25, 1)])
def test_a_variance_and_a_product_compile_to_library_calls_alone(most_for_eigen, fusions, monkeypatch):
    monkeypatch.setattr(small_products, "_MOST_FOR_EIGEN", most_for_eigen)
    programs, compiled = [], compiler.compiled
    monkeypatch.setattr(compiler, "compiled", lambda *given: programs.append(compiled(*given)) or programs[-1])
    x, mean, weights = normal(300, 64), normal(64), normal(64, 32)
    both = tf.function(lambda x, m, w: (tf.reduce_sum(tf.square(x - m), 0), x @ w), jit_compile=True)
    squares, product = both(x, mean, weights)
    np.testing.assert_allclose(squares, ((x.numpy() - mean.numpy()) ** 2).sum(0), rtol=1e-5)
    np.testing.assert_allclose(product, x.numpy() @ weights.numpy(), atol=1e-4)
    assert re.findall(r"kind=(\w+)", programs[0].as_text()) == ["kCustom"] * fusions


def test_the_gradient_of_pairwise_distances_stores_its_product_and_not_the_factors(spy):
    copies = spy(reductions, "own_product")
    check(lambda a, b: tf.reduce_sum(tf.abs(a[:, None] - b[None]), -1), normal(40, 20), normal(50, 20))
    assert not copies


def test_softmax_and_normalisation(taking):
    def block(x, scale):
        mean, variance = tf.nn.moments(x, [0, 1])
        return tf.nn.log_softmax(tf.nn.batch_normalization(x, mean, variance, None, scale, 1e-3), 1) * tf.nn.softmax(x)

    with taking(SUMS, "_isolate"):
        check(block, normal(8, 48, 48), normal(48))


@pytest.mark.parametrize(
    ("equation", "a", "b", "forms"),
    [
        ("abc,cd->abd", (20, 30, 40), (40, 8), "matrix_product dot_general"),
        ("abcd,cde->abe", (20, 30, 4, 10), (4, 10, 8), "matrix_product dot_general"),
        ("abc,abd->dc", (20, 30, 40), (20, 30, 8), "matrix_product dot_general"),
        ("abc,bad->cd", (5, 5, 4), (5, 5, 3), "einsum"),
        ("...b,...b->...", (3, 1, 4), (5, 4), "einsum"),
        ("aab,bc->ac", (3, 3, 4), (4, 5), "einsum"),
        ("abc,bd->acd", (3, 4, 5), (4, 2), "einsum"),
        ("aecd,abcd->acbe", (8, 32, 4, 8), (8, 32, 4, 8), "einsum dot_general"),
        ("acbe,aecd->abcd", (4, 2, 48, 50), (4, 50, 2, 8), "einsum dot_general"),
        ("xbyij,jzbi->yzbx", (6, 8, 7, 9, 10), (10, 3, 8, 9), "einsum dot_general"),
        ("abc,acd->ad", (8, 64, 64), (8, 64, 4), "einsum"),
        ("...bc,...cd->...bd", (8, 64, 64), (1, 64, 4), "einsum dot_general"),
    ],
)
def test_contractions(equation, a, b, forms, taking):
    with taking(CONTRACTIONS, forms):
        check(lambda a, b: tf.einsum(equation, a, b), normal(*a), normal(*b))


def test_a_product_with_a_tall_transposed_operand(barriers, on_cpu):
    check(lambda a, b: tf.matmul(a, b, transpose_a=True, transpose_b=True), normal(600, 40), normal(9, 600))
    # The operands are swapped, which gives the transpose of the product.
    assert ((9, 40) in barriers()) == on_cpu


@pytest.mark.parametrize(("transposed", "first"), [(False, (300, 4)), (True, (256, 300))])
def test_few_rows_times_large_weights(transposed, first, monkeypatch, spy, on_cpu):
    monkeypatch.setattr(fusing, "_BEYOND_CACHE", 2**16)
    calls, weights = spy(lax, "dot_general"), normal(256, 300) if transposed else normal(300, 256)
    check(lambda x, w: tf.matmul(x, w, transpose_b=transposed), normal(4, 300), weights)
    assert not on_cpu or calls[0][0].shape == first


@pytest.mark.parametrize(("batch", "shared"), [((2, 2), ()), ((4, 1), (1,)), ((4,), (1, 1))])
def test_a_batch_times_one_transposed_matrix_is_one_product(batch, shared, spy, on_cpu):
    calls = spy(lax, "dot_general")
    check(lambda x, w: tf.matmul(x, w, transpose_b=True), normal(*batch, 300), normal(*shared, 256, 300))
    assert not on_cpu or [each.shape for each in calls[0][:2]] == [(256, 300), (4, 300)]


def test_a_wide_product_takes_a_copy_of_its_transposed_operand(barriers, on_cpu):
    check(lambda a, b: tf.matmul(a, b, transpose_a=True), normal(130, 256), normal(130, 260))
    assert ((130 * 256,) in barriers()) == on_cpu


@pytest.mark.parametrize(
    ("images", "filters", "strides", "padding", "dilations", "forms"),
    [
        ((6, 20, 21, 1), (3, 3, 1, 16), 1, "VALID", 1, FEW_CHANNELS),
        ((2, 11, 12, 3), (5, 5, 3, 32), 2, "SAME", 1, "forward transpose_taps backward_to_filters"),
        ((2, 11, 12, 2), (2, 3, 2, 8), (3, 2), "VALID", 1, FEW_CHANNELS),
        ((2, 11, 12, 2), (3, 2, 2, 8), 1, "SAME", (2, 3), FEW_CHANNELS),
        ((2, 9, 10, 8), (1, 1, 8, 5), 2, "SAME", 1, "patches transpose_taps"),
        ((8, 17, 16, 8), (3, 3, 1, 8), 1, "SAME", 1, DEPTHWISE),
        ((3, 11, 12, 5), (3, 2, 1, 10), 2, "SAME", 1, DEPTHWISE),
        ((2, 3, 2, 5), (5, 5, 1, 5), 3, "SAME", 1, DEPTHWISE),
        ((2, 11, 6), (4, 1, 6), 3, "VALID", 1, DEPTHWISE),
        ((2, 5, 6, 7, 1), (2, 3, 2, 1, 8), 2, "SAME", 1, f"of_filters {FEW_CHANNELS}"),
        ((2, 7, 6, 7, 5), (3, 2, 3, 5, 6), (2, 1, 3), "SAME", 1, f"of_filters {XLA_ROUTINE}"),
        ((2, 7, 6, 7, 5), (2, 2, 3, 5, 6), 1, "VALID", (3, 2, 1), f"of_filters {XLA_ROUTINE}"),
        ((1, 140, 130, 1), (3, 3, 1, 1), 1, "SAME", 1, "in_planes transposed patches"),
        ((2, 100, 101, 3), (2, 3, 3, 2), 1, "VALID", (3, 2), "in_planes transposed backward_to_filters"),
        ((4, 9000, 2), (5, 2, 4), 2, "SAME", 1, "in_planes transpose_taps backward_to_filters"),
        ((8, 17, 16, 18), (3, 3, 9, 6), 2, "SAME", 1, XLA_ROUTINE),
        ((8, 17, 16, 8), (3, 3, 4, 6), 2, "SAME", 1, "weighted_taps transposed correlations"),
        ((2, 17, 16, 3), (9, 7, 1, 6), (2, 1), "SAME", 1, "weighted_taps transposed correlations"),
        ((2, 140, 5), (64, 1, 5), 1, "VALID", 2, "weighted_taps transposed correlations"),
        ((6, 20, 60, 1), (3, 60, 1, 7), 1, "VALID", 1, f"of_filters {XLA_ROUTINE}"),
        ((6, 9, 30, 5), (9, 1, 5, 7), 1, "VALID", 1, "of_filters patches transpose_taps"),
        ((3, 12, 13, 6), (3, 2, 6, 5), (2, 3), "VALID", 1, XLA_ROUTINE),
        ((2, 4, 3, 6), (3, 3, 6, 12), 1, "SAME", 1, "forward transpose_taps backward_to_filters"),
        ((4, 11, 12, 5), (3, 2, 1, 5), 1, "SAME", (2, 3), DEPTHWISE),
        ((1, 12, 13, 6), (3, 2, 6, 5), 2, "SAME", 1, "forward backward_to_images patches"),
        ((3, 12, 13, 6), (3, 2, 6, 5), 1, "SAME", (2, 3), XLA_ROUTINE),
    ],
)
def test_convolutions(images, filters, strides, padding, dilations, forms, taking):
    inputs = normal(*images), normal(*filters)
    with taking(CONVOLUTIONS, forms):
        check(lambda x, w: tf.nn.convolution(x, w, strides, padding, dilations=dilations), *inputs)


@pytest.mark.parametrize("seed", range(12))
def test_convolutions_of_any_geometry(seed, monkeypatch):
    monkeypatch.setattr(convolution, "LARGE", 1)
    rng = np.random.default_rng(seed)
    rank, groups, per_group, outputs = map(int, [rng.integers(1, 4), *rng.choice([1, 1, 2, 3, 9], 3)])
    window = rng.choice([1, 2, 3, [60, 9, 4][rank - 1]], rank)
    strides, dilations = rng.permutation([rng.integers(1, 4, rank), np.ones(rank, int)]).tolist()
    sizes, padding = (window - 1) * dilations + rng.choice([1, 2, 6], rank), str(rng.choice(["SAME", "VALID"]))
    inputs = normal(int(rng.integers(1, 4)), *sizes, groups * per_group), normal(*window, per_group, groups * outputs)
    check(lambda x, w: tf.nn.convolution(x, w, strides, padding, dilations=dilations), *inputs)


def test_a_convolution_of_doubles_is_a_product_of_patches(taking):
    inputs = normal(3, 12, 13, 6, dtype="float64"), normal(3, 2, 6, 5, dtype="float64")
    with taking(CONVOLUTIONS, "patches transpose_taps"):
        check(lambda x, w: tf.nn.conv2d(x, w, (2, 3), "SAME"), *inputs, tolerance=1e-13)


@pytest.mark.parametrize(
    ("images", "filters", "dtype"),
    [((1, 3, 1), (201, 1, 1), "float32"), ((2, 90, 3), (60, 3, 2), "float64"), ((2, 9, 18), (3, 9, 6), "float64")],
)
def test_a_convolution_that_xla_writes_as_a_loop_is_padded_first(images, filters, dtype, spy, on_cpu):
    """With AVX-512 that loop would read outside its input."""
    calls = spy(lax, "conv_general_dilated")
    check(lambda x, w: tf.nn.convolution(x, w, 2, "SAME"), normal(*images, dtype=dtype), normal(*filters, dtype=dtype))
    assert not on_cpu or [np.any(padding) for _, _, _, padding in calls] == [False] * 3


@pytest.fixture
def tiled(monkeypatch, spy):
    """Lets small convolutions go by tiles, and lists the inputs that were transformed."""
    for name in "_FEWEST_CHANNELS", "_FEWEST_FOR_FILTERS", "_FEWEST_TILES", "_FEWEST_PRODUCTS":
        monkeypatch.setattr(winograd, name, 1)
    monkeypatch.setattr(winograd, "_USUAL_POINTS", 9000)
    return spy(winograd, "_points_of_input")


@pytest.mark.parametrize(
    ("batch", "padding", "dtype", "part"),
    [(2, "SAME", "float32", 2), (6, [[0, 0], [0, 3], [1, 0], [0, 0]], "float64", 3)],
)
def test_three_by_three_convolutions_go_by_tiles(batch, padding, dtype, part, tiled, on_cpu):
    inputs = normal(batch, 8, 7, 5, dtype=dtype), normal(3, 3, 5, 6, dtype=dtype)
    check(lambda x, w: tf.nn.conv2d(x, w, 1, padding), *inputs, tolerance=10 * np.finfo(dtype).eps)
    assert [len(x) for (x,) in tiled] == [part] * 3 * on_cpu


@pytest.mark.cpu_only
def test_convolutions_of_integers_are_exact_where_floats_go_by_tiles(tiled):
    def there_and_back(x, w):
        return tf.nn.conv2d(x, w, 1, "SAME"), tf.nn.conv2d_transpose(x, w, x.shape, 1, "SAME")

    x, w = tf.round(4 * normal(2, 8, 8, 5)), tf.round(4 * normal(3, 3, 5, 5))
    found = tf.function(there_and_back, jit_compile=True)(tf.cast(x, tf.int32), tf.cast(w, tf.int32))
    np.testing.assert_array_equal(found, there_and_back(x, w))


@pytest.mark.cpu_only
@pytest.mark.parametrize(("wide", "narrow"), [(tf.float32, tf.bfloat16), (tf.float64, tf.float32)])
def test_a_sum_of_rounding_errors_sees_the_rounding(wide, narrow):
    x = normal(20, 300, dtype=wide.name)
    errors = tf.function(lambda x: tf.reduce_sum(abs(x - tf.cast(tf.cast(x, narrow), wide)), 1), jit_compile=True)
    rounded = x.numpy().astype(narrow.as_numpy_dtype).astype(wide.name)
    np.testing.assert_allclose(errors(x), abs(x.numpy() - rounded).sum(1), rtol=1e-5)


def test_tiles_keep_an_infinity_as_it_is(tiled, on_cpu):
    x, expected = np.zeros((1, 6, 6, 5), "float32"), np.zeros((1, 6, 6, 6), "float32")
    x[0, 2, 2, 0], expected[0, 1:4, 1:4] = np.inf, np.inf
    convolve = tf.function(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), jit_compile=True)
    found = convolve(x, tf.ones([3, 3, 5, 6]))
    if on_cpu:  # cuDNN may itself go by tiles
        assert tiled
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("window", "strides", "padding"),
    [(3, 1, "SAME"), (2, 2, "VALID"), ((3, 2), (2, 3), "SAME"), ((7, 6), (1, 4), "SAME")],
)
def test_average_pooling(window, strides, padding, taking):
    with taking({"inputs": taps, "spread": taps, "reduce_window": lax}, "inputs spread"):
        check(lambda x: tf.nn.avg_pool2d(x, window, strides, padding), normal(4, 33, 32, 4))


@pytest.mark.parametrize(("channels", "forms"), [(1, FEW_CHANNELS), (6, XLA_ROUTINE)])
def test_a_convolution_with_more_padding_than_taps(channels, forms, taking):
    padding = [[0, 0], [4, 0], [1, 5], [0, 0]]
    with taking(CONVOLUTIONS, forms):
        check(lambda x, w: tf.nn.conv2d(x, w, 2, padding), normal(2, 5, 6, channels), normal(2, 2, channels, 4))


@pytest.mark.parametrize(
    ("shape", "window", "strides", "padding", "dtype", "forms"),
    [
        ((4, 33, 32, 8), 2, 2, "VALID", "float32", "_taps _untile"),
        ((2, 7, 9, 3), 2, 2, "SAME", "float64", "_taps _untile"),
        ((2, 7, 9, 3), 3, 3, "SAME", "float32", "_taps"),
        ((2, 7, 9, 3), (1, 4), (1, 4), "VALID", "float16", "_taps _untile"),
        ((4, 33, 32, 8), 3, 2, "SAME", "float32", "_taps"),
        ((2, 15, 14, 3), 7, 7, "VALID", "float32", "_taps _untile"),
        ((2, 15, 14, 3), (9, 5), (1, 2), "SAME", "float32", "_taps"),
        ((2, 70, 3, 3), (35, 1), (35, 1), "VALID", "float32", "reduce_window _untile"),
    ],
)
def test_max_pooling_with_ties(shape, window, strides, padding, dtype, forms, taking):
    with taking(POOLING, forms):
        check(lambda x: tf.nn.max_pool2d(x, window, strides, padding), tf.round(normal(*shape, dtype=dtype)))


def test_an_infinite_gradient_reaches_only_the_winner_of_its_window(taking):
    @tf.function(jit_compile=True)
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            pooled = tf.nn.max_pool1d(x, 2, 2, "VALID")
        return tape.gradient(pooled, x, tf.constant([[[np.inf], [-1.0]]]))

    with taking(POOLING, "_taps _untile"):
        assert slope(tf.constant([[[1.0], [2], [4], [3], [9]]])).numpy().ravel().tolist() == [0, np.inf, -1, 0, 0]


def test_a_dropout_mask_is_shared_with_the_backward_pass(spy, on_cpu):
    stored = spy(lax, "optimization_barrier")
    check(lambda x: tf.nn.experimental.stateless_dropout(x, 0.3, [1, 2]), normal(200, 100))
    assert [x.shape for (arrays,) in stored if isinstance(arrays, list) for x in arrays] == [(200, 100)] * on_cpu


def test_large_forms_hold_inside_vectorised_rows_and_loops(taking):
    def row(x):
        return tf.reduce_sum(tf.nn.softmax(x), 0)

    with taking(SUMS, "_isolate"):
        check(lambda x: tf.vectorized_map(row, x) * tf.map_fn(row, x * 2), normal(2, 200, 100))


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sines_are_within_a_rounding_at_every_size_of_angle(name):
    random = np.random.default_rng(0)
    sizes = random.choice([-1, 1], 5000) * 10 ** random.uniform(-30, 38.5, 5000)
    x = np.float32([0.0, -0.0, np.inf, np.nan, *np.arange(1, 500) * np.pi / 2, *sizes])
    with np.errstate(invalid="ignore"):
        expected = getattr(np, name)(x.astype("float64"))
    found = tf.function(getattr(tf, name), jit_compile=True)(x).numpy()
    np.testing.assert_allclose(found, expected, rtol=1e-7)
    assert np.signbit(found[1]) == np.signbit(expected[1])


@pytest.mark.cpu_only
def test_tiny_products_call_no_routine_unless_they_are_vectorised(monkeypatch):
    routines, real = [], products.matrix_product
    monkeypatch.setattr(products, "matrix_product", lambda *args: routines.append(1) or real(*args))
    a, b = np.random.default_rng(0).normal(size=(2, 8, 12)).astype("float32")

    def multiply(a, b):
        return tf.matmul(a, b, transpose_a=True), tf.matmul(a, b, transpose_b=True), a[:, :8] @ b

    for found, wanted in zip(
        tf.function(multiply, jit_compile=True)(a, b), (a.T @ b, a @ b.T, a[:, :8] @ b), strict=True
    ):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
    assert not routines
    tf.function(lambda x: tf.vectorized_map(lambda row: row @ b.T, x), jit_compile=True)(np.stack([a, a]))
    assert routines


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["tan", "asin", "acos", "atan", "atan2"])
def test_tangents_and_arcs_are_within_a_few_roundings(name):
    random = np.random.default_rng(0)
    sizes = random.choice([-1, 1], 3000) * 10 ** random.uniform(-15, 15, 3000)
    edges = np.float32([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1 - 2**-24])
    x = np.float32([*np.repeat(edges, 8), *sizes, *random.uniform(-1, 1, 3000)])
    inputs = [x, np.float32([*np.tile(edges, 8), *random.normal(size=6000)])][: 1 + (name == "atan2")]
    with np.errstate(invalid="ignore"):
        expected = getattr(np, name)(*[each.astype("float64") for each in inputs])
    found = tf.function(getattr(tf, name), jit_compile=True)(*inputs).numpy()
    np.testing.assert_allclose(found, expected, rtol=3e-7)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))


def _tiny_product(x, i):
    return (x @ tf.ones([2, 8]))[:, :2]


def _read_then_update(x, i):
    return tf.tensor_scatter_nd_update(x, [[i + 1]], [x[i] + 1])


def _gradient_of_a_corner(x, i):
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = x[0, 1] * x[1, 0]
    return x + tape.gradient(loss, x)


@pytest.mark.parametrize(
    ("turn", "start"),
    [
        (_tiny_product, np.ones([2, 2], np.float32)),
        (_read_then_update, np.ones(1100, np.int8)),
        (_gradient_of_a_corner, np.ones([40, 40], np.float32)),
    ],
)
def test_a_small_loop_with_a_barrier_for_several_arrays_compiles(turn, start):
    def repeated(x, count):
        for i in tf.range(count):
            x = turn(x, i)
        return x

    given = tf.constant(start), tf.constant(3)
    np.testing.assert_array_equal(tf.function(repeated, jit_compile=True)(*given), repeated(*given))
