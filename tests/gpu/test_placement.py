"""Where tensors, variables and ops are, and that they say so."""

import pickle

import jax.numpy as jnp
import numpy as np
import pytest

import tenfold as tf
from tenfold._src.backends import devices, dlpack, hardware
from tenfold._src.backends.settings import settings
from tenfold._src.core.backend import routing
from tenfold._src.runtime.op_programs import OpPrograms

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


def holder_of(tensor):
    """The device whose memory JAX says that the tensor is in."""
    (place,) = tensor.buffer.data.devices()
    return next(each.name for each in devices.devices_of("GPU") if hardware.jax_device(each) == place)


def large(value=1.0):
    return tf.constant(np.full((256, 256), value, np.float32))


def test_a_large_op_runs_on_the_gpu_and_what_follows_stays_there(gpus):
    product = large() @ large()
    total = tf.reduce_sum(product)
    assert [holder_of(product), holder_of(total + 1), total.device, total.backing_device] == [gpus[0]] * 4
    assert float(total) == 256**3


def test_a_small_op_is_done_on_the_host_unless_a_scope_names_the_gpu(gpus):
    small = tf.constant([1.0, 2.0]) * 2
    assert (small.device, small.backing_device) == (gpus[0], CPU)
    with tf.device("GPU:0"):
        assert holder_of(small * 2) == gpus[0]


def test_shapes_strings_and_sizes_that_depend_on_the_data_stay_on_the_host(traffic):
    x = large() * 2
    with tf.device("GPU:0"):
        sizes = tf.concat([tf.shape(x)[:1] // 2, [2, -1]], 0)
        assert sizes.backing_device == tf.strings.upper("a").device == CPU
    assert tf.reshape(x, sizes).shape == (128, 2, 256)
    assert traffic["to_host"] == 0
    assert tf.unique(x[0]).y.numpy().tolist() == [2]


def test_the_scope_of_a_cpu_keeps_work_and_memory_there(traffic):
    with tf.device("CPU:0"):
        x, v = large(), tf.Variable(large())
        staged = tf.function(lambda x: v.assign_add(x @ x), jit_compile=True)(x)
        assert [x.device, v.device, (x @ v).device, staged.device] == [CPU] * 4
    assert not traffic
    assert (x @ x).backing_device != CPU
    assert x.backing_device == CPU


def test_identity_moves_a_tensor_and_its_gradient_finds_the_way_back(gpus):
    x = large() * 2
    with tf.GradientTape() as tape:
        tape.watch(x)
        with tf.device("CPU:0"):
            moved = tf.identity(x)
        y = tf.reduce_sum(moved * x)
    assert (moved.device, moved.backing_device, x.cpu().device, x.device) == (CPU, CPU, CPU, gpus[0])
    np.testing.assert_array_equal(tape.gradient(y, x), large(4))


def test_an_op_follows_its_inputs_to_another_gpu(two_gpus):
    with tf.device("GPU:1"):
        x, v, ones = large() * 2, tf.Variable(large()), tf.function(lambda: tf.ones([300]))()
    v.assign_add(large() * 3)
    found = [x, ones, x + 1, tf.function(tf.exp)(x), v.read_value()]
    assert [holder_of(each) for each in found] == [each.device for each in found] == [two_gpus[1]] * 5
    with tf.device("GPU:0"):
        assert holder_of(x + v) == two_gpus[0]
        tf.function(lambda: v.assign(v * x))()
    assert (v.device, holder_of(v.read_value()), v.numpy().max()) == (two_gpus[1], two_gpus[1], 8)


def test_a_scope_inside_a_staged_function_places_its_ops(two_gpus):
    @tf.function(jit_compile=True)
    def spread(x):
        with tf.device("CPU:0"):
            a = x + 1
        with tf.device("GPU:1"):
            b = a * 3
        return a, b, b - x

    found = spread(large())
    assert [each.device for each in found] == [CPU, two_gpus[1], two_gpus[0]]
    assert [each.numpy().max() for each in found] == [2, 6, 5]


def test_a_missing_gpu_means_the_default_one_unless_placement_is_strict(gpus, monkeypatch):
    with tf.device("GPU:63"):
        assert tf.ones([2]).device == gpus[0]
    tf.config.set_soft_device_placement(False)
    try:
        with pytest.raises(tf.errors.InvalidArgumentError, match="no device"), tf.device("GPU:63"):
            tf.ones([2])
    finally:
        tf.config.set_soft_device_placement(True)


def test_hidden_gpus_are_left_alone(traffic, monkeypatch):
    monkeypatch.setattr(devices, "layout", devices.Layout())
    tf.config.set_visible_devices([], "GPU")
    v = tf.Variable(large())
    assert [v.device, (v @ v).device, tf.function(lambda: v @ v, jit_compile=True)().device] == [CPU] * 3
    assert not traffic


def test_a_small_staged_loop_runs_on_the_host(traffic):
    @tf.function(jit_compile=True)
    def collatz(n):
        steps = 0
        while n != 1:
            n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
        return steps

    assert collatz(tf.constant(27)) == 111
    assert not traffic


def test_the_log_names_the_device(monkeypatch, capsys):
    monkeypatch.setattr(settings, "logs_placement", True)
    large() @ large()
    assert "Executing MatMul in device /job:localhost/replica:0/task:0/device:GPU:0" in capsys.readouterr().err


@pytest.mark.parametrize("key", [np.s_[3], np.s_[5:9, ::-3], np.s_[-1, None, 2:], np.s_[..., 200:100:-7], np.s_[9:4]])
def test_a_slice_of_a_tensor_on_the_gpu_is_numpys(key):
    array = np.arange(2**16, dtype=np.float32).reshape(256, 256)
    x, expected = tf.constant(array) + 0, np.zeros_like(array)
    with tf.GradientTape() as tape:
        tape.watch(x)
        part = x[key]
    expected[key] = 1
    np.testing.assert_array_equal(part, array[key], strict=True)
    np.testing.assert_array_equal(tape.gradient(part, x), expected)


def test_slices_at_many_offsets_share_one_program_and_are_not_waited_for(traffic):
    x = large() * 2
    x[8:16]
    before, waits = len(routing.router.accelerator_programs.calls), traffic["waits"]
    assert all(x[start : start + 8].shape == (8, 256) for start in range(16, 200, 8))
    assert (len(routing.router.accelerator_programs.calls), traffic["waits"]) == (before, waits)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 256 is out of bounds"):
        x[256]


def test_shapes_that_keep_changing_go_to_the_host_once_compiling_is_no_longer_paid_for(gpus, monkeypatch):
    monkeypatch.setattr(routing.router, "accelerator_programs", OpPrograms(compilations_on_credit=2, capacity=16))
    found = [tf.ones([100_000 + extra]) for extra in (0, 1, 2, 0)]
    assert [each.backing_device for each in found] == [gpus[0], gpus[0], CPU, gpus[0]]


def test_tensors_and_variables_on_the_gpu_are_pickled_and_checkpointed(gpus, tmp_path):
    v = tf.Variable(large() * 2)
    tensor, twin = pickle.loads(pickle.dumps((v * 2, v)))
    path = tf.train.Checkpoint(v=v).save(tmp_path / "state")
    v.assign_add(large())
    tf.train.Checkpoint(v=v).restore(path)
    assert [each.numpy().min() for each in (tensor, twin, v)] == [4, 2, 2]
    assert v.device == twin.device == holder_of(v + 0) == gpus[0]


def test_dlpack_gives_out_the_memory_of_the_gpu(traffic):
    x = large() * 2
    assert jnp.from_dlpack(x).unsafe_buffer_pointer() == x.buffer.data.unsafe_buffer_pointer()
    assert traffic["to_host"] == 0
    assert tf.experimental.dlpack.from_dlpack(tf.experimental.dlpack.to_dlpack(x)).numpy().max() == 2


def test_dlpack_takes_over_the_memory_of_a_gpu(gpus, monkeypatch):
    theirs = jnp.ones((256, 256))
    # DLPack cannot tell JAX's CPU devices apart, so here the first of them must be the one that stands in.
    monkeypatch.setattr(devices.backend_for(devices.default_device()), "jax_device", theirs.device)
    found = dlpack._through_jax(dlpack._Exporter(theirs.__dlpack__()))
    assert (found.backing_device, found.buffer.data.unsafe_buffer_pointer()) == (
        gpus[0],
        theirs.unsafe_buffer_pointer(),
    )
    assert found.buffer.is_exported


def test_memory_that_another_library_sees_is_never_overwritten():
    v = tf.Variable(large())
    step = tf.function(lambda: v.assign_add(tf.ones_like(v), read_value=False), jit_compile=True)
    step(), step()
    theirs = jnp.from_dlpack(v.read_value())
    step()
    assert (np.asarray(theirs).max(), v.numpy().max()) == (3, 4)
