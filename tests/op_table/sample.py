"""Samples for the op table. This imports neither tenfold nor TensorFlow, so that both can run them."""

import dataclasses
import importlib
import zlib
from collections.abc import Callable
from pathlib import Path

import ml_dtypes
import numpy as np


@dataclasses.dataclass
class Sample:
    """A call `function(tf, *tensors)`, made on the tensors for the NumPy arrays in `inputs`."""

    name: str
    function: Callable
    inputs: list = dataclasses.field(default_factory=list)
    # The flattened results, from a source other than tenfold: a literal, or a function of the NumPy inputs.
    expected: object = None
    # The name of the exception class that the call raises eagerly.
    raises: str | None = None
    # False at kinks and ties, and for a function that does not run in float64: finite differences are skipped.
    smooth: bool = True
    # False if a part must run on the host, as when a result's size depends on the data.
    compiles: bool = True
    # False if the function needs its inputs' sizes while tracing, in TensorFlow too.
    any_size: bool = True
    # False if a saved model cannot hold it, and saving says so.
    saves: bool = True
    # True if TensorFlow cannot run it in a saved model, and raises.
    has_no_form: bool = False
    tolerance: float = 2e-5
    # Why TensorFlow gives something else, if it does on purpose.
    differs: str | None = None
    # True if TensorFlow's own saved model does not give its eager results. Those of the model are then the reference.
    differs_in_graphs: bool = False


def on_host(name, function, inputs, expected=None, **options):
    """A sample of strings or files, which neither compiles nor has a gradient."""
    return Sample(name, function, inputs, expected, compiles=False, smooth=False, **options)


def _generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def normal(*shape, dtype="float32", seed=0):
    values = _generator(shape, seed).normal(size=(2, *shape))
    dtype = np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
    return np.asarray(values[0] + 1j * values[1] if dtype.kind == "c" else values[0], dtype)


def uniform(low, high, *shape, dtype="float32", seed=0):
    return np.asarray(_generator(shape, seed).uniform(low, high, shape), dtype)


def integers(low, high, *shape, dtype="int32", seed=0):
    return np.asarray(_generator(shape, seed).integers(low, high, shape), dtype)


def floats(values, dtype="float32"):
    return np.array(values, dtype)


def ints(values, dtype="int32"):
    return np.array(values, dtype)


def all_samples():
    """Every sample, by `family.name`."""
    found = {}
    for path in sorted(Path(__file__).with_name("samples").glob("*.py")):
        for sample in importlib.import_module(f"op_table.samples.{path.stem}").SAMPLES:
            name = f"{path.stem}.{sample.name}"
            assert name not in found, f"two samples are named {name}"
            found[name] = sample
    return found


def is_inexact(array):
    return array.dtype.kind in "fc" or array.dtype == ml_dtypes.bfloat16


def results_of(tf, sample, tensors):
    return [tf.convert_to_tensor(each) for each in tf.nest.flatten(sample.function(tf, *tensors))]


def scalar_of(tf, tensors):
    """One real number that depends unevenly on every element of every floating-point tensor."""
    total = tf.constant(0, tf.float64)
    for position, tensor in enumerate(tensors):
        if tensor is not None and (tensor.dtype.is_floating or tensor.dtype.is_complex):
            parts = [tf.math.real(tensor), tf.math.imag(tensor) * 0.7] if tensor.dtype.is_complex else [tensor]
            for part in parts:
                flat = tf.cast(tf.reshape(part, [-1]), tf.float64)
                weights = tf.cast((tf.range(tf.shape(flat)[0]) * 3 + position) % 7 + 2, tf.float64) / 8
                total += tf.reduce_sum(flat * weights)
    return total


def differentiate(tf, function, tensors):
    """The gradient of `scalar_of(function(tensors))` for each floating-point tensor, dense or `None`."""
    sources = [tensor for tensor in tensors if tensor.dtype.is_floating or tensor.dtype.is_complex]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        target = scalar_of(tf, function(tensors))
    return [None if found is None else tf.convert_to_tensor(found) for found in tape.gradient(target, sources)]


def gradients_of(tf, sample, tensors):
    return differentiate(tf, lambda inputs: results_of(tf, sample, inputs), tensors)


def as_arrays(tensors):
    return [None if tensor is None else np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype) for tensor in tensors]


def assert_same(found, expected, tolerance):
    """Compare two lists of arrays: their `None` entries, dtypes, shapes and values."""
    assert [each is None for each in found] == [each is None for each in expected]
    for got, want in zip(found, expected, strict=True):
        if want is None:
            continue
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if is_inexact(want):
            bound = max(tolerance, 2e-2) if want.dtype.itemsize == 2 else tolerance
            wide = "complex128" if want.dtype.kind == "c" else "float64"
            np.testing.assert_allclose(got.astype(wide), want.astype(wide), rtol=bound, atol=bound)
        else:
            np.testing.assert_array_equal(got, want)
