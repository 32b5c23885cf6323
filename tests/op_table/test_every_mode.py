"""Every sample, and through the samples every declared op, in every mode."""

import collections
import contextlib
import warnings

import numpy as np
import pytest
from export.description import leave_only_tensorflows_part
from op_table.sample import (
    all_samples,
    as_arrays,
    assert_same,
    differentiate,
    gradients_of,
    is_inexact,
    results_of,
    scalar_of,
)

import tenfold as tf
from tenfold._src.core.context import context
from tenfold._src.core.op import OPS
from tenfold._src.core.placement import HOST
from tenfold._src.core.shapes import compatible
from tenfold._src.core.tensor import Operand
from tenfold._src.ir.text import check_graph
from tenfold._src.ops.control.replay import trace

SAMPLES = all_samples()


def each_sample(keep):
    chosen = {name: sample for name, sample in SAMPLES.items() if keep(sample)}
    return pytest.mark.parametrize("sample", chosen.values(), ids=chosen)


def works(sample):
    return not sample.raises


def has_gradient(sample):
    return works(sample) and any(map(is_inexact, sample.inputs))


def tensors_of(sample):
    return [tf.constant(array) for array in sample.inputs]


def results_and_gradients(sample):
    def function(*tensors):
        return results_of(tf, sample, tensors) + (gradients_of(tf, sample, tensors) if has_gradient(sample) else [])

    return function


@contextlib.contextmanager
def raising(name):
    with pytest.raises(Exception) as caught:
        yield
    assert name in [kind.__name__ for kind in type(caught.value).__mro__], caught.value


@each_sample(lambda sample: works(sample) and sample.expected is not None)
def test_eager_results_are_the_expected_ones(sample):
    found = as_arrays(results_of(tf, sample, tensors_of(sample)))
    with np.errstate(all="ignore"):
        expected = sample.expected(*sample.inputs) if callable(sample.expected) else sample.expected
    expected = [expected] if len(found) == 1 else expected
    assert_same(
        found, [np.asarray(want, got.dtype) for got, want in zip(found, expected, strict=True)], sample.tolerance
    )


@each_sample(lambda sample: sample.raises)
def test_eager_call_raises(sample):
    with raising(sample.raises):
        results_of(tf, sample, tensors_of(sample))


@pytest.mark.parametrize("order", [1, 2])
@each_sample(lambda sample: has_gradient(sample) and sample.smooth)
def test_gradient_matches_finite_differences(sample, order):
    point = [
        a.astype("complex128" if a.dtype.kind == "c" else "float64") if is_inexact(a) else a for a in sample.inputs
    ]

    def function(tensors):
        return (results_of if order == 1 else gradients_of)(tf, sample, tensors)

    rng, step = np.random.default_rng(0), 1e-6
    gradients = as_arrays(differentiate(tf, function, [tf.constant(array) for array in point]))
    positions = [position for position, array in enumerate(point) if is_inexact(array)]
    for position, gradient in zip(positions, gradients, strict=True):
        start = point[position]
        direction = rng.normal(size=start.shape) + (1j * rng.normal(size=start.shape) if start.dtype.kind == "c" else 0)
        ends = []
        for sign in (1, -1):
            moved = [*point[:position], np.asarray(start + sign * step * direction), *point[position + 1 :]]
            ends.append(float(scalar_of(tf, function([tf.constant(array) for array in moved]))))
        assert gradient is None or (gradient.shape, gradient.dtype) == (start.shape, start.dtype)
        slope = 0 if gradient is None else np.sum(np.conj(gradient) * direction).real
        np.testing.assert_allclose(slope, (ends[0] - ends[1]) / (2 * step), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("sizes", ["static", "unknown"])
@each_sample(works)
def test_staged_matches_eager(sample, sizes):
    function, tensors = results_and_gradients(sample), tensors_of(sample)
    unknown = sizes == "unknown" and sample.any_size
    signature = [tf.TensorSpec([None] * t.ndim if unknown else t.shape, t.dtype) for t in tensors]
    concrete = tf.function(function, autograph=False).get_concrete_function(*signature)
    check_graph(concrete.graph)
    expected = as_arrays(function(*tensors))
    assert_same(as_arrays(concrete(*tensors)), expected, sample.tolerance)
    for declared, array in zip(concrete.structured_outputs, expected, strict=True):
        assert array is None or compatible(declared.shape._dims, array.shape)


def module_for(sample):
    tensors, module = tensors_of(sample), tf.Module()
    unknown = works(sample) and sample.any_size
    signature = [tf.TensorSpec([None] * t.ndim if unknown else t.shape, t.dtype) for t in tensors]
    module.function = tf.function(lambda *inputs: results_of(tf, sample, inputs), signature, autograph=False)
    return module


@each_sample(lambda sample: not sample.saves)
def test_saving_is_refused_with_the_line(sample, tmp_path):
    with pytest.raises(ValueError, match=r'cannot be saved.\n\n  File ".*samples'):
        tf.saved_model.save(module_for(sample), tmp_path)


@each_sample(lambda sample: sample.saves)
def test_saved_and_loaded_matches_eager(sample, tmp_path):
    tensors = tensors_of(sample)
    with raising(sample.raises) if sample.raises else contextlib.nullcontext():
        with warnings.catch_warnings():
            # What TensorFlow cannot run is the concern of the next test.
            warnings.filterwarnings("ignore", "TensorFlow cannot run")
            tf.saved_model.save(module_for(sample), tmp_path)
        loaded = tf.saved_model.load(tmp_path).function
        found = loaded(*tensors)
    if works(sample):
        found += differentiate(tf, lambda inputs: loaded(*inputs), tensors) if has_gradient(sample) else []
        assert_same(as_arrays(found), as_arrays(results_and_gradients(sample)(*tensors)), sample.tolerance)


@each_sample(lambda sample: works(sample) and sample.saves)
@pytest.mark.sampled(3)
def test_written_in_tensorflows_ops_matches_eager(sample, tmp_path):
    """This checks each op's rule against the entries of the ops that it writes."""
    with warnings.catch_warnings(action="ignore" if sample.has_no_form else "error"):
        tf.saved_model.save(module_for(sample), tmp_path)
    leave_only_tensorflows_part(tmp_path)
    with pytest.raises(tf.errors.InvalidArgumentError) if sample.has_no_form else contextlib.nullcontext():
        found = tf.saved_model.load(tmp_path).function(*tensors_of(sample))
        assert_same(as_arrays(found), as_arrays(results_of(tf, sample, tensors_of(sample))), sample.tolerance)


@each_sample(works)
@pytest.mark.sampled(2)
def test_compiled_matches_eager(sample):
    from tenfold._src.runtime.program import Program

    function, tensors = results_and_gradients(sample), tensors_of(sample)
    with tf.device("CPU:0"):
        expected = [array for array in as_arrays(function(*tensors)) if array is not None]
    operands = [Operand(t.dtype, (None,) * t.ndim if sample.any_size else t.dims) for t in tensors]
    graph = trace("sample", lambda *inputs: [t for t in function(*inputs) if t is not None], operands)
    program = Program(graph, context.device or HOST, compile_at_once=True)
    found = program.run([tensor.buffer for tensor in (*tensors, *graph.captured)])
    assert_same(list(map(np.asarray, found)), expected, sample.tolerance)
    assert not sample.compiles or not program.host_nodes


@pytest.mark.parametrize("jit_compile", [False, True])
@each_sample(lambda sample: sample.raises)
def test_staged_call_raises_as_eager_does(sample, jit_compile):
    staged = tf.function(lambda *tensors: results_of(tf, sample, tensors), autograph=False, jit_compile=jit_compile)
    with raising(sample.raises):
        staged(*tensors_of(sample))


@each_sample(lambda sample: works(sample) and sample.inputs)
@pytest.mark.sampled(4)
def test_vectorised_matches_a_loop(sample):
    # Shrinking floats a little keeps them in any domain that a sample uses, and makes the rows differ.
    rows = [sample.inputs, [np.asarray(a * 0.96875, a.dtype) if is_inexact(a) else a for a in sample.inputs]]
    looped = [as_arrays(results_of(tf, sample, [tf.constant(array) for array in row])) for row in rows]
    staged = tf.function(
        lambda *batches: tf.vectorized_map(lambda row: results_of(tf, sample, row), batches),
        autograph=False,
        jit_compile=True,
    )
    found = staged(*[tf.constant(np.stack(pair)) for pair in zip(*rows, strict=True)])
    assert_same(as_arrays(found), [np.stack(pair) for pair in zip(*looped, strict=True)], sample.tolerance)


def test_every_declared_op_has_a_sample_whose_nodes_have_the_declared_attributes():
    used = collections.defaultdict(set)
    for sample in filter(works, SAMPLES.values()):
        function = results_and_gradients(sample)
        operands = [Operand(t.dtype, (None,) * t.ndim if sample.any_size else t.dims) for t in tensors_of(sample)]
        graph = trace("sample", lambda *inputs, f=function: [t for t in f(*inputs) if t is not None], operands)
        for node in graph.walk():
            used[node.op.name].update(node.attrs)
            if "settings" in node.attrs:
                used[node.attrs.get("by") or node.attrs["of"]].update(dict(node.attrs["settings"]))
    assert sorted(OPS.keys() - used) == []
    for name, op in OPS.items():
        assert used[name] <= op.attributes(), name
        # These have no default, so one that no node has is a stale declaration.
        assert used[name] >= set(op.extra_attributes), name
