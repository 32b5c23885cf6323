import os

import numpy as np
import pytest
from processes import output_of, python

import tenfold as tf
from tenfold._src.backends import devices
from tenfold._src.runtime import multi_device
from tenfold._src.runtime.passes import simplified

Part = tf.config.LogicalDeviceConfiguration


def test_the_cpu_is_divided_into_logical_devices(four_cpus):
    (cpu,) = tf.config.list_physical_devices("CPU")
    assert [each.name for each in tf.config.list_logical_devices()] == [f"/device:CPU:{n}" for n in range(4)]
    assert tf.config.get_logical_device_configuration(cpu) == [Part()] * 4
    for parts in ([], [Part(memory_limit=100)], [1, 2], [Part()] * 5000):
        with pytest.raises(ValueError, match="LogicalDeviceConfiguration"):
            tf.config.set_logical_device_configuration(cpu, parts)


def test_a_variable_is_on_the_device_of_the_innermost_scope_that_names_one(four_cpus):
    with tf.device(tf.config.list_logical_devices()[1]):
        names = [tf.Variable(0).device]
        for inner in ("/job:localhost", tf.DeviceSpec(device_type="cpu", device_index=3), None, "CPU:9"):
            with tf.device(inner):
                names.append(tf.Variable(0).device)
    assert [name[-1] for name in names] == ["1", "1", "3", "0", "0"]


def test_the_names_of_devices_are_parsed_as_in_tensorflow():
    spec = tf.DeviceSpec.from_string("/job:a/task:1/gpu:0")
    assert (spec.job, spec.replica, spec.task, spec.device_type, spec.device_index) == ("a", None, 1, "GPU", 0)
    assert spec.make_merged_spec(tf.DeviceSpec.from_string("cpu")).to_string() == "/job:a/task:1/device:CPU:0"
    assert spec.replace(device_index=None, job=None).to_string() == "/task:1/device:GPU:*"
    assert {spec, tf.DeviceSpec("a", None, 1, "gpu", 0)} == {spec}
    for name in ("/foo:1", "cpu:0/gpu:0", "cpu:first"):
        with pytest.raises(ValueError, match="not the name of a device"):
            tf.DeviceSpec.from_string(name)


def test_the_log_says_where_each_compiled_program_runs(four_cpus, capsys):
    @tf.function(jit_compile=True)
    def spread(x):
        with tf.device("CPU:2"):
            y = x * x
        return y + 1

    tf.debugging.set_log_device_placement(True)
    try:
        assert spread(tf.constant(3.0)) == 10
    finally:
        tf.debugging.set_log_device_placement(False)
    first, second = capsys.readouterr().err.splitlines()
    assert "device:CPU:2 (JAX's" in first
    assert "device:CPU:0 (JAX's" in second


@pytest.mark.parametrize("seed", range(2))
def test_ops_strewn_over_devices_keep_the_effects_of_program_order(four_cpus, seed):
    rng = np.random.default_rng(seed)
    plan = [(rng.choice([None, "CPU:0", "CPU:1", "CPU:2"]), *rng.integers(3, size=3).tolist()) for _ in range(14)]

    def work(variables):
        values = [tf.constant(1.0)] * 3
        for device, kind, a, b in plan:
            with tf.device(device):
                if kind == 0:
                    variables[a].assign(values[b] + 1)
                elif kind == 1:
                    values[a] = variables[b] * 2 - values[a]
                else:
                    tf.cond(values[a] > 1, lambda: variables[b].assign_add(1.0), lambda: variables[b])  # noqa: B023
        return tf.stack(values + variables)

    expected = work([tf.Variable(float(n)) for n in range(3)])
    found = tf.function(work, jit_compile=True, strict=True)([tf.Variable(float(n)) for n in range(3)])
    np.testing.assert_array_equal(found, expected)


def test_replicas_that_draw_random_numbers_still_run_together(mirrored):
    strategy = mirrored(3)
    with strategy.scope():
        weight = tf.Variable(tf.eye(2), aggregation=tf.VariableAggregation.MEAN)

    def work():
        weight.assign(tf.random.normal([2, 2]) @ tf.nn.dropout(weight, 0.5))

    graph = tf.function(lambda: strategy.run(work)).get_concrete_function().graph
    phases = [node for node in multi_device.split(simplified(graph)).nodes if node.op is multi_device.Phase]
    products = [sum(inner.op.name == "MatMul" for inner in node.walk()) for node in phases]
    assert [count for count in products if count] == [3]


def test_options_of_the_optimiser_are_kept_unless_they_would_change_results():
    tf.config.optimizer.set_experimental_options({"remapping": False, "unheard of": 1})
    assert tf.config.optimizer.get_experimental_options().keys() >= {"remapping", "disable_model_pruning"}
    assert "unheard of" not in tf.config.optimizer.get_experimental_options()
    with pytest.raises(NotImplementedError, match="mixed_precision"):
        tf.config.optimizer.set_experimental_options({"auto_mixed_precision": True})


def test_gpus_are_listed_hidden_and_divided(made_up_gpus, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    gpus = tf.config.list_physical_devices("GPU")
    tf.config.set_visible_devices(gpus[1:], "GPU")
    tf.config.set_logical_device_configuration(gpus[1], [Part(512), Part(512)])
    tf.config.experimental.set_memory_growth(gpus[2], True)
    assert tf.config.experimental.get_device_details(gpus[0]) == {
        "device_name": "Made up",
        "compute_capability": (8, 6),
    }
    assert [each.ordinal for each in devices.devices_of("GPU")] == [1, 1, 2]
    assert devices.default_device().ordinal == 1
    assert os.environ == {"XLA_CLIENT_MEM_FRACTION": "0.25", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    assert [name[-5:] for name in tf.distribute.MirroredStrategy().extended.worker_devices] == [
        "GPU:0",
        "GPU:1",
        "GPU:2",
    ]


def test_a_plugin_is_asked_about_without_starting_jax_here(tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    program = "import sys, tenfold as tf; print(len(tf.config.list_physical_devices('CPU')), 'jax' in sys.modules)"
    assert output_of(python("-c", program, path=[tmp_path], TENFOLD_STAND_IN_GPUS="0")) == "1 False\n"
