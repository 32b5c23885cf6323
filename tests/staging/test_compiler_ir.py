"""`experimental_get_compiler_ir`."""

import os

import numpy as np
import pytest

import tenfold as tf

TEXT_STAGES = ["hlo", "hlo_no_metadata", "optimized_hlo", "stablehlo"]
BINARY_STAGES = ["hlo_serialized", "optimized_hlo_serialized", "stablehlo_serialized"]


def compiled(function, **options):
    return tf.function(function, jit_compile=True, **options)


@pytest.mark.parametrize("stage", TEXT_STAGES + BINARY_STAGES)
def test_each_stage_has_the_ops_and_no_source_path(stage):
    layer = compiled(lambda x: tf.tanh(x @ tf.ones((2, 3))))
    layer(tf.ones((1, 2)))
    found = layer.experimental_get_compiler_ir(tf.ones((1, 2)))(stage=stage)

    assert isinstance(found, str if stage in TEXT_STAGES else bytes)
    data = found.encode() if isinstance(found, str) else found
    assert b"tanh" in data
    assert b".py" not in data and os.path.dirname(__file__).encode() not in data


def test_variables_follow_the_arguments_and_their_new_values_follow_the_results():
    total, scale = tf.Variable([1.0, 2.0]), tf.Variable(3, dtype=tf.int64)
    step = compiled(lambda unused, x: {"sum": tf.reduce_sum(total.assign_add(x)), "scale": scale + 1, "none": None})
    text = step.experimental_get_compiler_ir(tf.TensorSpec([5], tf.int32), tf.TensorSpec([2]))("hlo")

    assert "(s32[5]{0}, f32[2]{0}, f32[2]{0}, s64[])->(s64[], f32[], f32[2]{0})" in text
    np.testing.assert_array_equal(total, [1, 2])


def test_portable_stages_have_plain_ops_where_a_cpu_has_forms_of_its_own():
    network = compiled(
        lambda x: tf.sin(tf.nn.max_pool2d(tf.nn.conv2d(x, tf.ones((3, 3, 1, 2)), 1, "SAME"), 2, 2, "VALID"))
    )
    text = network.experimental_get_compiler_ir(tf.TensorSpec([2, 8, 8, 1]))("stablehlo")

    assert all(f"stablehlo.{op}" in text for op in ("convolution", "reduce_window", "sine"))
    assert "barrier" not in text


def test_arguments_give_the_sizes_that_a_signature_leaves_open():
    class Model(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None, 2])], jit_compile=True)
        def __call__(self, x):
            return tf.reshape(x, [tf.shape(x)[0] * 2])

    assert "tensor<6xf32>" in Model().__call__.experimental_get_compiler_ir(tf.ones((3, 2)))("stablehlo")
    with pytest.raises(ValueError, match="static shapes"):
        Model().__call__.experimental_get_compiler_ir()


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: tf.strings.length(tf.strings.as_string(x)), "AsString has no compiled form"),
        (lambda x: tf.unique(x)[0], "result of Distinct depends on the data"),
    ],
)
def test_what_cannot_be_compiled_is_named_with_its_line(function, reason):
    with pytest.raises(ValueError, match=rf"(?s){reason}.*test_compiler_ir\.py"):
        compiled(function).experimental_get_compiler_ir(tf.ones(3))()


def test_mistakes_raise_what_tensorflow_raises():
    with pytest.raises(ValueError, match="jit_compile=True"):
        tf.function(tf.tanh).experimental_get_compiler_ir(tf.ones(2))
    with pytest.raises(ValueError, match="static shapes"):
        compiled(tf.tanh).experimental_get_compiler_ir(tf.TensorSpec([None]))
    at_stage = compiled(tf.tanh).experimental_get_compiler_ir(tf.ones(2))
    assert at_stage(device_name="/device:CPU:0") == at_stage(platform_name="Host")
    for options in [{"stage": "llvm"}, {"device_name": "TPU:0"}, {"device_name": "CPU:0", "platform_name": "Host"}]:
        with pytest.raises(ValueError, match=r"no stage|No device|not both"):
            at_stage(**options)
    with pytest.raises(NotImplementedError, match="optimized_hlo_dot"):
        at_stage("optimized_hlo_dot")
