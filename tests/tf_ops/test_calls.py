"""Each call in `calls/` gives what TensorFlow gave. `python -m tf_ops.recording` writes that down."""

import functools
import importlib
import re
from pathlib import Path

import numpy as np
import pytest
from op_table.sample import as_arrays, assert_same
from tf_ops import recording
from tf_ops.call import calls_of, families

import tenfold as tf
from tenfold._src.tf_ops.table import entries
from tenfold._src.wire.graph_protos import GraphDef

CALLS = {f"{family}.{name}": call for family in families() for name, call in calls_of(family).items()}
record_of = functools.cache(recording.read)


def staged(shape_of):
    def stage(function, arrays):
        specs = [tf.TensorSpec(shape_of(array), tf.constant(array).dtype) for array in arrays]
        return tf.function(function, input_signature=specs, autograph=False).get_concrete_function()

    return stage


def check(name, stage, with_gradients):
    family, _, key = name.partition(".")
    call, seen = CALLS[name], record_of(family).get(key)
    assert seen, f"Record it: python -m tf_ops.recording TENSORFLOW_PYTHON {family}"
    tensors = [tf.constant(array) for array in call.arrays]
    if call.raises:
        with pytest.raises(Exception) as caught:
            stage(call.function(tf), call.arrays)(*tensors)
        assert seen["error"] in [kind.__name__ for kind in caught.type.__mro__], caught.value
        return
    found = as_arrays(stage(call.function(tf), call.arrays)(*tensors))
    if not call.values:
        found = [np.full_like(each, b"" if each.dtype == object else 0) for each in found]
    assert_same(found, seen["results"], call.tolerance)
    if with_gradients and "gradients" in seen:
        found = as_arrays(call.gradients(tf, stage(call.function(tf), call.arrays), tensors))
        # Where TensorFlow has no gradient, any is an extension. Where it has zeros, there may be none.
        for got, want in zip(found, seen["gradients"], strict=True):
            if want is not None:
                assert_same([np.zeros_like(want) if got is None else got], [want], call.tolerance)


@pytest.mark.parametrize("name", CALLS)
def test_a_call_agrees_with_tensorflow_eagerly_and_with_unknown_sizes(name):
    check(name, lambda function, arrays: function, with_gradients=True)
    check(name, staged(lambda array: [None] * array.ndim), with_gradients=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_a_call_and_its_gradient_agree_with_tensorflow_with_unknown_ranks(name):
    check(name, staged(lambda array: None), with_gradients=True)


def ops_in_frozen_graphs():
    for path in Path(__file__).with_name("frozen").glob("*.npz"):
        with np.load(path) as archive:
            for key in (key for key in archive if key.endswith("graph")):
                graph = GraphDef.FromString(archive[key].tobytes())
                for nodes in (graph.node, *(function.node_def for function in graph.library.function)):
                    yield from (node.op for node in nodes)


def test_the_function_of_every_entry_is_reached_by_a_call_a_graph_or_a_test():
    """A family lists as `IN_GRAPHS` the ops that only the tests of whole models can reach."""
    modules = [importlib.import_module(f"tf_ops.calls.{family}") for family in families()]
    reached = {call.op for call in CALLS.values()} | set(ops_in_frozen_graphs())
    reached |= {op for module in modules for op in getattr(module, "IN_GRAPHS", ())}
    reached |= {
        word for path in Path(__file__).parent.glob("test_*.py") for word in re.findall(r"\w+", path.read_text())
    }
    # TensorFlow 1's op for a reference variable is made from the entry for a resource variable.
    reached |= {op.removeprefix("Resource") for op in reached}
    functions = {entry.function for op, entry in entries().items() if op in reached}
    assert [op for op, entry in entries().items() if entry.function not in functions] == []
