"""ONNX models, run by ONNX Runtime."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from op_table.sample import all_samples, as_arrays, assert_same, normal, results_of
from processes import ROOT, output_of, tenfold_run

import tenfold as tf
from tenfold._compat.tf2onnx.convert import from_function

KERAS = """
import keras, numpy as np, onnx, onnxruntime
from export.networks import NETWORKS, batch_for, built

for name in NETWORKS:
    model = built(keras, name)
    model.export("model.onnx", format="onnx", verbose=False)
    onnx.checker.check_model("model.onnx", full_check=True)
    session = onnxruntime.InferenceSession("model.onnx")
    for count in (1, 5):
        x = batch_for(model, count)
        np.testing.assert_allclose(session.run(None, {"x": x})[0], model(x), atol=1e-5, strict=True)
    print(name)
"""
FAMILIES = """
    arithmetic axes control_flow einsum elementary gather indexing masking matmul nn_ reduction scatter shaping slicing
    sorting stacking tiling
"""
# ONNX Runtime has few kernels for bfloat16, takes no bytes for strings, and fails on rows that differ in shape.
SAMPLES = {
    name: sample
    for name, sample in all_samples().items()
    if name.startswith(tuple(FAMILIES.split())) and not sample.raises and not re.search("bfloat16|strings|uneven", name)
}


def converted(function, *specs, **options):
    model, _ = from_function(tf.function(function), specs, **options)
    onnx.checker.check_model(model, full_check=True)
    return model


def run(model, *arrays):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {each.name: np.asarray(x) for each, x in zip(session.get_inputs(), arrays, strict=True)})


@pytest.mark.cpu_only
def test_keras_networks_give_the_same_results_with_any_batch_size(tmp_path):
    done = tenfold_run("-c", KERAS, cwd=tmp_path, path=[ROOT / "tests"])
    assert output_of(done).split() == ["convolutional", "lstm", "masked_bidirectional", "transformer"]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gives_its_eager_results_or_is_refused(name):
    sample = SAMPLES[name]
    tensors = [tf.constant(array) for array in sample.inputs]
    # A convolution needs its number of channels.
    is_open = sample.any_size and not name.startswith("nn_convolution")
    specs = [tf.TensorSpec([None] * x.ndim if is_open else x.shape, x.dtype) for x in tensors]
    try:
        model, _ = from_function(tf.function(lambda *tensors: results_of(tf, sample, tensors)), specs)
    except ValueError as error:
        assert "has no form in ONNX" in str(error) or "can hold no state" in str(error)
    else:
        found = [np.asarray(each) for each in run(model, *sample.inputs)]
        assert_same(found, as_arrays(results_of(tf, sample, tensors)), max(sample.tolerance, 1e-4))


def test_branches_and_loops_read_variables_and_run_as_often_as_the_data_says():
    factor = tf.Variable(np.full(300, 2.0, np.float32))

    def function(x):
        steps, seen = 0, tf.TensorArray(tf.float32, 0, dynamic_size=True)
        while tf.reduce_sum(x) < 100:
            seen = seen.write(steps, x)
            x, steps = x * factor[0] if steps % 2 == 0 else x + 1, steps + 1
        return x, seen.stack()

    model = converted(function, tf.TensorSpec([None]))
    x, seen = run(model, np.array([5, 15], np.float32))
    assert seen.tolist() == [[5, 15], [10, 30], [11, 31], [22, 62], [23, 63]]
    assert x.tolist() == [46, 126]
    assert run(model, np.array([60], np.float32))[1].tolist() == [[60]]


@pytest.mark.parametrize("count", [0, 2, 4])
def test_a_loop_stacks_the_rows_that_it_fills_and_keeps_the_others(count):
    def function(x, count):
        rows = tf.TensorArray(tf.float32, 4).unstack(tf.stack([x] * 4))
        for i in tf.range(count):
            rows = rows.write(i, x * tf.cast(i, tf.float32))
        return rows.stack()

    model, x = converted(function, tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)), normal(3)
    (found,) = run(model, x, np.int32(count))
    assert b"ScatterND" not in model.SerializeToString()
    np.testing.assert_array_equal(found, [x * i if i < count else x for i in range(4)])


def test_a_loop_may_write_elements_of_different_sizes():
    def function(x):
        parts = tf.TensorArray(tf.float32, 3, infer_shape=False)
        for i in tf.range(3):
            parts = parts.write(i, x[: i + 1])
        return parts.concat()

    assert run(converted(function, tf.TensorSpec([None])), np.float32([1, 2, 3]))[0].tolist() == [1, 1, 2, 1, 2, 3]


def test_a_write_is_left_out_unless_a_result_depends_on_it():
    calls = tf.Variable(0.0)

    def counted(x):
        for _ in tf.range(tf.size(x)):
            calls.assign_add(1)
        return x * 2

    assert run(converted(counted, tf.TensorSpec([None])), np.float32([3]))[0].tolist() == [6]
    with pytest.raises(ValueError, match="changes a variable"):
        converted(lambda x: calls + x + counted(x), tf.TensorSpec([None]))


def test_the_bits_of_a_float_are_exact():
    powers = np.float32(2) ** np.arange(-149, 128, dtype=np.float32)
    x = np.concatenate([powers, np.nextafter(powers, 0), normal(99), np.float32([np.inf, 3.4028235e38])])
    x = np.concatenate([x, -x, np.float32([np.nan])])
    (found,) = run(converted(lambda x: tf.bitcast(x, tf.int32), tf.TensorSpec([None])), x)
    np.testing.assert_array_equal(found, x.view(np.int32), strict=True)


def test_a_fixed_table_is_looked_up():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "é"], [4, 5]), -1)
    model = converted(table.lookup, tf.TensorSpec([None], tf.string))
    assert run(model, np.array(["é", "b", "a"], object))[0].tolist() == [5, -1, 4]


def test_names_are_kept_and_made_distinct():
    model = converted(lambda x, y: {"t0": x, "x": y, "one": tf.ones(2)}, *(tf.TensorSpec([None], name=n) for n in "xy"))
    assert [each.name for each in (*model.graph.input, *model.graph.output)] == ["x", "y", "one", "t0", "x_1"]
    assert [each.tolist() for each in run(model, np.float32([2]), np.float32([3, 4]))] == [[1, 1], [2], [3, 4]]


def test_another_opset_can_be_asked_for():
    model = converted(lambda x: tf.reduce_sum(tf.tanh(x), 0), tf.TensorSpec([None]), opset=21)
    assert model.opset_import[0].version == 21
    np.testing.assert_allclose(run(model, normal(3))[0], np.tanh(normal(3)).sum(), rtol=1e-5)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: tf.linalg.cholesky(x), r"Cholesky .*has no form in ONNX"),
        (lambda x: tf.cond(x[0, 0] > 0, lambda: tf.math.lgamma(x), lambda: x), r"Lgamma .*has no form in ONNX"),
        (lambda x: x + tf.random.normal([2]), "draws random numbers"),
    ],
)
def test_what_has_no_form_is_named_with_its_line(function, cause):
    with pytest.raises(ValueError, match=rf"(?s){cause}.*test_onnx\.py"):
        converted(function, tf.TensorSpec([2, 2]))


def test_other_parts_of_tf2onnx_say_why_they_are_missing():
    program = """
for line in ("import runpy; runpy.run_module('tf2onnx.convert')", "import tf2onnx.utils", "from tf2onnx import utils",
             "from tf2onnx.convert import from_keras", "import tf2onnx; tf2onnx.convert.from_keras"):
    try:
        exec(line)
    except (ImportError, AttributeError) as error:
        print("is tenfold's own module, even if that package is installed" in str(error))
"""
    assert output_of(tenfold_run("-c", program)).split() == ["True"] * 5
