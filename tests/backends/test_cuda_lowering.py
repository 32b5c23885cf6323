"""What would be compiled for an NVIDIA GPU. Lowering needs no device."""

import random
import re

import numpy as np
import pytest
from op_table.sample import all_samples, gradients_of, is_inexact, results_of

import tenfold as tf
from tenfold._src.backends.settings import Numerics, Target
from tenfold._src.backends.xla import compiler
from tenfold._src.backends.xla.executable import Executable
from tenfold._src.core.placement import HOST
from tenfold._src.core.tensor import Operand
from tenfold._src.ops import jax_settings
from tenfold._src.ops.control.replay import trace
from tenfold._src.runtime.loops.hoisting import with_products_hoisted
from tenfold._src.runtime.passes import simplified

GPU = Target("GPU", Numerics())


def graph_of(function, *specs):
    return simplified(trace("test", function, [Operand(each.dtype, tuple(each.shape)) for each in specs]))


def text_of(graph, target=GPU):
    with jax_settings.for_tracing():
        traced = Executable(graph, HOST, None).trace(target)
        return traced.lower(lowering_platforms=("cuda" if target.kind == "GPU" else "cpu",)).as_text()


def lowered(function, *shapes, dtype=tf.float32, target=GPU):
    """The text of `function` with its gradients."""

    def with_gradients(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = function(*inputs)
        return [result, *map(tf.convert_to_tensor, tape.gradient(result, inputs, result))]

    return text_of(graph_of(with_gradients, *[tf.TensorSpec(shape, dtype) for shape in shapes]), target)


def products(text):
    return re.findall(r"stablehlo\.(?:dot_general|convolution).*", text)


def conv(x, w):
    return tf.nn.conv2d(x, w, 2, "SAME")


PRODUCTS = {
    "matmul": (tf.matmul, (8, 200, 100), (100, 30)),
    "small_matmul": (tf.matmul, (3, 3), (3, 3)),
    "attention": (lambda q, k: tf.einsum("aecd,abcd->acbe", q, k), (8, 64, 4, 16), (8, 64, 4, 16)),
    "tensordot": (lambda a, b: tf.tensordot(a, b, 2), (20, 30, 40), (30, 40, 5)),
    "convolution": (conv, (8, 32, 32, 3), (3, 3, 3, 16)),
    "pointwise": (conv, (8, 32, 32, 16), (1, 1, 16, 16)),
}
each_product = pytest.mark.parametrize("case", PRODUCTS.values(), ids=PRODUCTS)


@each_product
@pytest.mark.parametrize(("dtype", "name"), [(tf.float32, "f32"), (tf.bfloat16, "bf16"), (tf.float16, "f16")])
def test_a_product_and_its_gradients_are_three_plain_products_in_the_operands_dtype(case, dtype, name):
    text = lowered(*case, dtype=dtype)
    assert len(products(text)) == 3 and set(re.findall(r"x(b?f\d+)>", text)) == {name}
    assert not re.search("HIGHEST|optimization_barrier|stablehlo.slice", text)


@each_product
@pytest.mark.parametrize("kind", ["CPU", "GPU"])
def test_every_product_is_exact_once_tensor_float_32_is_forbidden(case, kind):
    function, *shapes = case
    target = Target(kind, Numerics(tensor_float_32=False))
    text = lowered(lambda a, b: tf.reduce_sum(function(a, b), 0), *shapes, target=target)
    assert all("HIGHEST" in line for line in products(text))
    assert products(text) or (kind, shapes) == ("CPU", [(3, 3), (3, 3)])


@pytest.mark.parametrize(
    "case",
    [
        (lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "SAME"), (2, 9, 9, 8), (3, 3, 8, 1)),
        (tf.linalg.lstsq, (9, 5), (9, 2)),
        (lambda c, x: tf.linalg.LinearOperatorToeplitz(c, c).matmul(x), (9,), (9, 9)),
    ],
    ids=["depthwise", "lstsq", "toeplitz"],
)
def test_other_ops_and_their_gradients_never_use_tensor_float_32(case):
    found = products(lowered(*case))
    assert len(found) >= 3 and all("HIGHEST" in line for line in found)


@pytest.mark.parametrize("dtype", [tf.float32, tf.bfloat16])
@pytest.mark.parametrize(
    "function",
    [tf.reduce_sum, tf.reduce_mean, tf.nn.log_softmax, lambda x: x + x[0], lambda x: tf.einsum("ij->j", x)],
    ids=["sum", "mean", "softmax", "broadcast", "einsum"],
)
def test_a_large_sum_is_a_reduction_in_float32(function, dtype):
    text = lowered(function, (512, 512), dtype=dtype)
    assert set(re.findall(r"applies stablehlo.add .*\(tensor<512x512x(\w+)>", text)) == {"f32"}
    assert not [line for line in products(text) if "contracting_dims = [] x []" not in line]


def test_max_pooling_is_a_window_and_its_gradient_needs_no_scatter():
    text = lowered(lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME"), (8, 33, 33, 16))
    assert "reduce_window" in text and not re.search("scatter|optimization_barrier|16xu?i64>", text)


def test_a_sparse_cross_entropy_has_no_gather_and_nothing_large_in_64_bits():
    labels = np.zeros(64, "int64")
    text = lowered(lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x), (64, 32_000))
    assert not re.search(r"gather|32000x\w+64>", text)


def test_normal_samples_need_no_float64_and_no_barrier():
    text = lowered(lambda x: x * tf.random.stateless_normal([200, 200], [1, 2]), (200, 200))
    assert "stablehlo.sine" in text and not re.search("f64|optimization_barrier", text)


def test_integer_convolutions_are_not_left_to_cudnn():
    specs = tf.TensorSpec([2, 9, 9, 4], tf.int32), tf.TensorSpec([3, 3, 4, 4], tf.int32)
    text = text_of(graph_of(lambda x, w: [tf.nn.conv2d_transpose(conv(x, w), w, x.shape, 2)], *specs))
    assert "stablehlo.convolution" not in text


def test_a_checked_update_of_a_few_rows_needs_no_branch():
    table = tf.Variable(tf.zeros([1000, 8]))

    def step(rows):
        table.scatter_add(tf.IndexedSlices(tf.ones([4, 8]), rows))
        table[rows[0]].assign(tf.ones([8]))
        return []

    text = text_of(graph_of(step, tf.TensorSpec([4], tf.int32)))
    assert "scatter" in text and not re.search(r"stablehlo\.(case|if)|select.*1000x8", text)


def test_a_counted_loop_with_a_check_ends_by_its_count_alone():
    def chase(links, start):
        return tf.while_loop(lambda i, at: i < 50, lambda i, at: (i + 1, tf.gather(links, at)), (0, start))

    text = text_of(graph_of(chase, tf.TensorSpec([9], tf.int32), tf.TensorSpec([], tf.int32)))
    (condition,) = re.findall(r"cond \{(.*?)\} do", text, re.S)
    assert re.findall(r"stablehlo\.(\w+)", condition) == ["constant", "compare", "return"]


@pytest.mark.parametrize(("kind", "hoisted"), [("CPU", False), ("GPU", True)])
def test_the_weight_gradient_of_a_large_recurrence_leaves_its_loop_on_a_gpu(kind, hoisted):
    def gradient(xs, w):
        with tf.GradientTape() as tape:
            tape.watch(w)
            state = tf.foldl(lambda state, x: tf.tanh(state @ w + x), xs, xs[0])
        return [tape.gradient(state, w)]

    graph = with_products_hoisted(graph_of(gradient, tf.TensorSpec([200, 128, 1024]), tf.TensorSpec([1024] * 2)), kind)
    assert any(node.op.name == "Einsum" for node in graph.nodes) is hoisted


def test_a_gpu_gets_no_option_but_that_for_determinism():
    assert compiler.options(GPU, "gpu", True) == []
    deterministic = Target("GPU", Numerics(deterministic=True))
    assert compiler.options(deterministic, "gpu", True) == [("xla_gpu_deterministic_ops", True)]


COMPILED = {name: sample for name, sample in all_samples().items() if sample.compiles and not sample.raises}
# All of them take a minute.
SOME = sorted(random.Random(0).sample(sorted(COMPILED), 25))


@pytest.mark.parametrize("name", SOME)
def test_a_sample_of_the_op_table_needs_nothing_from_the_host(name):
    sample = COMPILED[name]

    def function(*tensors):
        gradients = gradients_of(tf, sample, tensors) if any(map(is_inexact, sample.inputs)) else []
        return results_of(tf, sample, tensors) + [each for each in gradients if each is not None]

    graph = graph_of(function, *map(tf.constant, sample.inputs))
    text = text_of(graph)
    assert all(target.startswith("cu") for target in re.findall(r"custom_call @(\w+)", text))
    if not any(node.op.takes_tensor_float_32 for node in graph.walk()):
        assert all("HIGHEST" in line for line in products(text))
