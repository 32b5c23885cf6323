"""Entries that TensorFlow cannot call on a CPU, and the forms in which networks and linear algebra are written."""

import numpy as np
import pytest
from op_table.sample import as_arrays, differentiate, normal
from scipy.linalg import expm

import tenfold as tf
from tenfold._src.core.tensor import Operand
from tenfold._src.ops.control.replay import trace
from tenfold._src.tf_ops.applying import apply_entry
from tenfold._src.tf_ops.exporting.table import Raw
from tenfold._src.tf_ops.exporting.translating import function_of

IMAGES, FILTERS, ONES = normal(2, 5, 6, 4), normal(2, 3, 4, 2), (1, 1, 1, 1)
CONVOLVED = sum(IMAGES[:, i : i + 4, j : j + 4] @ FILTERS[i, j] for i in range(2) for j in range(3))


def assert_close(found, expected):
    for got, want in zip(tf.nest.flatten(found), tf.nest.flatten(expected), strict=True):
        np.testing.assert_allclose(got, want, rtol=2e-4, atol=2e-4)


def test_a_fused_product_takes_its_arguments_in_order():
    a, b, bias, other = normal(2, 3), normal(4, 3), normal(4), normal(2, 4)
    settings = {"T": tf.float32, "transpose_b": True, "num_args": 2, "fused_ops": ("BiasAdd", "Add", "Relu")}
    inputs = list(map(tf.constant, (a, b, bias, other)))
    assert_close(apply_entry("_FusedMatMul", inputs, settings), np.maximum(a @ b.T + bias + other, 0))
    with pytest.raises(tf.errors.UnimplementedError, match="Mish"):
        apply_entry("_FusedMatMul", inputs, {**settings, "fused_ops": ("BiasAdd", "Add", "Mish")})


def test_a_fused_batch_norm_follows_a_convolution():
    scale, offset, mean, variance = np.abs(normal(4, 2))
    settings = {"T": tf.float32, "TArgs": (tf.float32,) * 4, "num_args": 4, "strides": ONES, "padding": "VALID"}
    inputs = list(map(tf.constant, (IMAGES, FILTERS, scale, offset, mean, variance)))
    found = apply_entry("_FusedConv2D", inputs, {**settings, "fused_ops": ("FusedBatchNorm", "LeakyRelu")})
    normalised = (CONVOLVED - mean) / np.sqrt(variance + 1e-4) * scale + offset
    assert_close(found, np.maximum(normalised, 0.2 * normalised))


def test_retired_ops_still_run():
    mean, variance, offset, scale = np.abs(normal(4, 4))
    found = tf.raw_ops.BatchNormWithGlobalNormalization(
        t=IMAGES, m=mean, v=variance, beta=offset, gamma=scale, variance_epsilon=0.5, scale_after_normalization=False
    )
    assert_close(found, (IMAGES - mean) / np.sqrt(variance + 0.5) + offset)
    assert_close(tf.raw_ops.MatrixExponential(input=normal(3, 3)), expm(normal(3, 3)))


def test_gradients_of_a_convolution_can_take_their_sizes_from_its_inputs():
    given = {"input": IMAGES, "filter": FILTERS, "out_backprop": CONVOLVED, "strides": ONES, "padding": "VALID"}
    # Both are transposes of the convolution.
    assert_close(np.vdot(tf.raw_ops.Conv2DBackpropInputV2(**given), IMAGES), np.vdot(CONVOLVED, CONVOLVED))
    assert_close(np.vdot(tf.raw_ops.Conv2DBackpropFilterV2(**given), FILTERS), np.vdot(CONVOLVED, CONVOLVED))


def test_the_second_gradient_of_a_maximum_picks_from_its_place():
    window = {"ksize": [1, 2, 2, 1], "strides": ONES, "padding": "VALID"}
    maxima, places = tf.raw_ops.MaxPoolWithArgmax(input=IMAGES, **window)
    assert_close(tf.raw_ops.MaxPoolGradGradWithArgmax(input=IMAGES, grad=-IMAGES, argmax=places, **window), -maxima)


def test_the_second_ctc_loss_has_its_blank_first():
    logits, given = normal(3, 1, 3), {"labels_indices": [[0, 0]], "sequence_length": [3]}
    first = tf.raw_ops.CTCLoss(inputs=logits, labels_values=[1], **given)
    second = tf.raw_ops.CTCLossV2(inputs=np.roll(logits, 1, 2), labels_values=[2], **given)
    assert_close([second.loss, second.gradient], [first.loss, np.roll(first.gradient, 1, 2)])


@pytest.mark.parametrize("version", ["", "V2", "V3"])
@pytest.mark.parametrize(("mode", "gates"), [("lstm", 4), ("gru", 3)])
def test_cudnn_steps_in_its_own_order_of_gates_and_back(version, mode, gates):
    x, h, c, params = normal(1, 2, 1), normal(1, 2, 1, seed=1), normal(1, 2, 1, seed=2), normal(4, gates, 1, 1, 1)
    new, old = params[0] * x + params[2], params[1] * h + params[3]
    opened = 1 / (1 + np.exp(-new - old))
    if mode == "lstm":
        expected = opened[3] * np.tanh(opened[1] * c + opened[0] * np.tanh(new[2] + old[2]))
    else:
        expected = opened[1] * h + (1 - opened[1]) * np.tanh(new[2] + opened[0] * old[2])
    inputs = [tf.constant(each) for each in (x, h, c, params.ravel())] + [tf.constant([1, 1])] * (version == "V3")
    settings = {"T": tf.float32, "rnn_mode": mode}
    with tf.GradientTape() as tape:
        tape.watch(inputs[:4])
        results = apply_entry(f"CudnnRNN{version}", inputs, settings)
    assert_close(results[0], expected)
    upstreams = [tf.constant(x), tf.constant(h), tf.zeros_like(c)]
    found = apply_entry(f"CudnnRNNBackprop{version}", [*inputs, *results[:3], *upstreams, *results[3:]], settings)
    assert_close(found, tape.gradient(results[:2], inputs[:4], upstreams[:2], "zero"))
    with pytest.raises(tf.errors.UnimplementedError, match="one forward LSTM or GRU layer"):
        apply_entry(f"CudnnRNN{version}", inputs, {**settings, "direction": "bidirectional"})


def written(function, arrays, shape_of):
    graph = trace(
        "f", lambda *x: tf.nest.flatten(function(*x)), [Operand(tf.as_dtype(a.dtype), shape_of(a)) for a in arrays]
    )
    return function_of("f", graph, [each.operand for each in graph.inputs])


def run(graph, arrays):
    """Through the entries, which are checked against TensorFlow."""
    values = {id(parameter): tf.constant(array) for parameter, array in zip(graph.inputs, arrays, strict=True)}
    for node in graph.nodes:
        inputs = [values[id(each)] for each in node.inputs]
        if node.op is Raw:
            results = apply_entry(node.attrs["of"], inputs, dict(node.attrs["values"]))
        else:
            results = [node.attrs["value"]]
        values.update(zip(map(id, node.outputs), results, strict=True))
    return [values[id(each)] for each in graph.outputs]


SHAPE_OPS = ("Reshape", "Shape", "StridedSlice")


def settings_of(graph):
    return [(node.attrs["of"], dict(node.attrs["values"])) for node in graph.nodes if node.op is Raw]


@pytest.mark.parametrize(
    ("layer", "ops"),
    [
        (lambda x: tf.nn.bias_add(tf.nn.conv2d(x, FILTERS, 2, "SAME"), [1.0, 2.0]), ["Conv2D", "BiasAdd"]),
        (lambda x: tf.nn.conv2d(x, FILTERS, 1, [[0, 0], [0, 1], [1, 1], [0, 0]]), ["Conv2D"]),
        (lambda x: tf.nn.depthwise_conv2d(x, FILTERS, ONES, "SAME"), ["DepthwiseConv2dNative"]),
        (lambda x: tf.nn.atrous_conv2d(x, FILTERS, 2, "SAME"), ["SpaceToBatchND", "Conv2D", "BatchToSpaceND"]),
        (lambda x: tf.nn.avg_pool(tf.nn.max_pool(x, 2, 2, "SAME"), 2, 1, "VALID"), ["MaxPool", "AvgPool"]),
        (lambda x: tf.nn.softmax(tf.einsum("bhwc,bhvc->bhwv", x, x)), ["Einsum", "Softmax"]),
    ],
)
def test_a_layer_is_written_as_tensorflow_would_write_it(layer, ops):
    graph = written(layer, [IMAGES], lambda x: (None, *x.shape[1:]))
    assert [op for op, _ in settings_of(graph) if op not in SHAPE_OPS] == ops


MARGINS = [[0, 0], [1, 0], [0, 2], [0, 0]]
WINDOWS = {
    "groups": (lambda x, f: tf.nn.conv2d(x, f, 2, MARGINS), IMAGES, FILTERS[:, :, :2]),
    "dilated and strided": (lambda x, f: tf.nn.conv2d(x, f, [1, 2], "SAME", dilations=[3, 2]), IMAGES, FILTERS),
    "uneven depthwise": (lambda x, f: tf.nn.depthwise_conv2d(x, f, [1, 2, 1, 1], "SAME"), IMAGES, FILTERS),
    "sequences": (lambda x, f: tf.nn.conv1d(x, f, 1, "VALID", "NCW", 2), normal(2, 4, 7), FILTERS[0]),
    "padded maxima": (lambda x: tf.nn.max_pool(x, 3, 2, MARGINS), IMAGES),
    "padded means": (lambda x: tf.nn.avg_pool(x, 3, 2, MARGINS), IMAGES),
    "dilated maxima": (lambda x: tf.nn.pool(x, [2, 2], "MAX", data_format="NCHW", dilations=[2, 1]), IMAGES),
    "means of channels first": (lambda x: tf.nn.avg_pool(x, 3, 2, "SAME", "NCW"), IMAGES[0]),
}


@pytest.mark.parametrize("shape_of", [np.shape, lambda x: (None,) * x.ndim], ids=["known", "unknown"])
@pytest.mark.parametrize("name", WINDOWS)
def test_any_window_and_its_gradient_are_written_in_forms_that_a_cpu_takes(name, shape_of):
    function, *arrays = WINDOWS[name]

    def with_gradients(*tensors):
        return [function(*tensors), *differentiate(tf, lambda inputs: [function(*inputs)], tensors)]

    graph = written(with_gradients, arrays, shape_of)
    assert_close(as_arrays(run(graph, arrays)), as_arrays(with_gradients(*map(tf.constant, arrays))))
    for op, settings in settings_of(graph):
        assert settings.get("data_format", "NHWC") == "NHWC", op
        assert settings.get("dilations", ONES) == ONES, op
        assert settings.get("padding") != "EXPLICIT", op
        assert not op.startswith("Depthwise") or settings["strides"][1] == settings["strides"][2]
