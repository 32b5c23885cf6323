"""Calls of `tf.raw_ops`, which `calls/FAMILY.py` lists as `CALLS`. This imports neither tenfold nor TensorFlow."""

import collections
import importlib
import inspect
from pathlib import Path

import numpy as np
from op_table.sample import differentiate


class Variable:
    """An input that is the handle of a new variable. Its last value is one more result of the call."""

    def __init__(self, value):
        self.value = value


class Call:
    """`Call("Pad", normal(2), [[1, 0]])`: the op, its inputs in order, and its attributes by name (dtypes as text).

    A NumPy array is an argument of the staged function, with unknown sizes, and has its gradient compared. A Python
    value is a constant. A `lambda tf: ...` is called, for what an op must make. A list input is a list of any of these.
    """

    def __init__(self, op, /, *inputs, **attributes):
        self.op, self.inputs, self.attributes = op, inputs, attributes
        self.where()

    def where(self, *, raises=False, tolerance=2e-5, outputs=None, values=True, gradient=True, then=None):
        """Say what is compared.

        `raises`: only the class of the error. `outputs`: only the results at these positions. Without `values`:
        only dtypes and shapes. `then(tf, result)`: what this gives, in place of the result.
        """
        self.raises, self.tolerance, self.outputs, self.values, self.then = raises, tolerance, outputs, values, then
        self.gradient = gradient and values and not raises
        return self

    def _leaves(self, kind):
        groups = (each if isinstance(each, list) else [each] for each in self.inputs)
        return [each for group in groups for each in group if isinstance(each, kind)]

    @property
    def arrays(self):
        return self._leaves(np.ndarray)

    def function(self, tf):
        """From a tensor for each of `arrays` to the list of results. It has variables of its own."""
        variables = [tf.Variable(each.value) for each in self._leaves(Variable)]
        op = getattr(tf.raw_ops, self.op)
        names = list(inspect.signature(op).parameters)

        def run(*tensors):
            arguments, handles = list(tensors), [each.handle for each in variables]

            def filled(value):
                if isinstance(value, np.ndarray | Variable):
                    return (arguments if isinstance(value, np.ndarray) else handles).pop(0)
                return value(tf) if callable(value) else value

            inputs = [[filled(x) for x in each] if isinstance(each, list) else filled(each) for each in self.inputs]
            result = op(**dict(zip(names, inputs, strict=False)), **self.attributes)
            found = tf.nest.flatten(self.then(tf, result) if self.then else result)
            found = [each for each in found if each is not None]
            found = found if self.outputs is None else [found[i] for i in self.outputs]
            return [tf.convert_to_tensor(each) for each in (*found, *variables)]

        return run

    def gradients(self, tf, function, tensors):
        return differentiate(tf, lambda inputs: function(*inputs), tensors)


def families():
    return sorted(path.stem for path in Path(__file__).with_name("calls").glob("*.py"))


def calls_of(family):
    """By name, which is the op and a count."""
    counts, found = collections.Counter(), {}
    for call in importlib.import_module(f"tf_ops.calls.{family}").CALLS:
        counts[call.op] += 1
        found[f"{call.op}-{counts[call.op]}"] = call
    return found
