"""Jacobians by the tape and by finite differences, for comparing the two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.autodiff.tape import GradientTape
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.ops.rules import Array


def compute_gradient(
    f: Callable[..., Any], x: Sequence[Any], delta: float | None = None
) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """The Jacobians of `f(*x)` for each argument: first by the tape, and then by central differences of `delta`.

    Each is a matrix with a row for each element of the result and a column for each element of the argument. A
    complex number counts as two elements, its real and its imaginary part.
    """
    if not isinstance(x, list | tuple):
        raise ValueError(f"`x` must be a list of the arguments of `f`, but got a {type(x).__name__}. Write `[x]`.")
    inputs = [convert_to_tensor(each) for each in x]
    with GradientTape(persistent=True) as tape:
        tape.watch(inputs)
        result = convert_to_tensor(f(*inputs))
    for tensor in (*inputs, result):
        if not tensor.dtype.is_differentiable:
            raise ValueError(f"The arguments and result of `f` must be floats or complex, not {tensor.dtype.name}.")
    arrays, output = [np.asarray(tensor) for tensor in inputs], np.asarray(result)

    by_tape = tuple(np.zeros((_reals(output).size, _reals(array).size), _reals(array).dtype) for array in arrays)
    for row in range(_reals(output).size):
        gradients = tape.gradient(result, inputs, convert_to_tensor(_moved(np.zeros_like(output), row, 1)))
        for jacobian, gradient, array in zip(by_tape, gradients, arrays, strict=True):
            if gradient is None:
                continue
            found = np.asarray(convert_to_tensor(gradient))
            if found.shape != array.shape:
                raise ValueError(f"An argument of shape {array.shape} got a gradient of shape {found.shape}.")
            jacobian[row] = _reals(found)

    def moved_result(position: int, column: int, step: float) -> Array:
        changed = convert_to_tensor(_moved(arrays[position], column, step))
        return _reals(np.asarray(f(*inputs[:position], changed, *inputs[position + 1 :]))).astype(np.float64)

    # A power of two, so that adding it to a number of ordinary size is exact.
    step = 2.0**-10 if delta is None else delta
    by_differences = tuple(map(np.zeros_like, by_tape))
    for position, jacobian in enumerate(by_differences):
        for column in range(jacobian.shape[1]):
            change = moved_result(position, column, step) - moved_result(position, column, -step)
            jacobian[:, column] = change / (2 * step)
    return by_tape, by_differences


def _reals(array: Array) -> Array:
    """The elements as a vector of real numbers, which is a view if `array` is contiguous."""
    return np.ravel(array).view(array.real.dtype)


def _moved(array: Array, element: int, step: float) -> Array:
    copy = np.array(array, order="C")
    _reals(copy)[element] += step
    return copy
