"""`apply`: check an op's dtypes, run it or add it to the graph, and tell the tapes."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.core import errors
from tenfold.core.context import context
from tenfold.core.dtypes import DType
from tenfold.core.op import Effect, Op, result_dtype
from tenfold.core.source import user_line
from tenfold.core.tensor import EagerTensor, Operand, Tensor

# TensorFlow does not warn of overflow or NaN. Running in a copy of this context costs a tenth of `np.errstate`.
QUIET = contextvars.Context()
QUIET.run(np.seterr, all="ignore")


def leave_to_numpy(op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Any:
    return None


# The runtime puts its own here. It is asked about an op whose first input has at least `_LARGE` elements.
run_large: Callable[[type[Op], Sequence[Tensor], dict[str, Any]], Any] = leave_to_numpy
_LARGE = 2**14


def apply(op: type[Op], /, *inputs: Tensor, **attrs: Any) -> Tensor:
    """The result of an op that has one."""
    if context.graph is not None:
        return apply_many(op, *inputs, **attrs)[0]
    try:
        dtype = result_dtype(op, inputs, attrs)
        if not op.kernel_checks_shapes:
            op.shape(*[tensor.operand for tensor in inputs], **attrs)
        array = run_large(op, inputs, attrs) if op.compiles_when_large and inputs[0].array.size >= _LARGE else None
        if array is None:
            array = QUIET.copy().run(op.kernel, np, *[tensor.array for tensor in inputs], **attrs)
    except Exception as error:
        raise _eager_failure(error, op, inputs, attrs) from None
    if type(array) is not np.ndarray or array.dtype is not dtype.numpy:
        array = as_array(array, dtype)
    result = EagerTensor(array, dtype)
    for recorder in context.recorders:
        recorder.record(op, inputs, [result], attrs)
    return result


def apply_many(op: type[Op], /, *inputs: Tensor, **attrs: Any) -> list[Tensor]:
    """The results of any op, as a list."""
    if context.graph is not None:
        results = context.graph.add(op, inputs, attrs)
    elif not op.multiple_results:
        return [apply(op, *inputs, **attrs)]
    else:
        try:
            dtypes = result_dtype(op, inputs, attrs)
            if not op.kernel_checks_shapes:
                op.shape(*[tensor.operand for tensor in inputs], **attrs)
            arrays = QUIET.copy().run(op.kernel, np, *[tensor.array for tensor in inputs], **attrs)
        except Exception as error:
            raise _eager_failure(error, op, inputs, attrs) from None
        results = [EagerTensor(as_array(array, dtype), dtype) for array, dtype in zip(arrays, dtypes, strict=True)]
    for recorder in context.recorders:
        recorder.record(op, inputs, results, attrs)
    # A node can gain results later. Tapes must see that, and callers must not.
    return results[:]


def as_array(value: Any, dtype: DType) -> Any:
    """A kernel's result as an array of the declared dtype. Opaque values pass unchanged."""
    if dtype.is_numpy_compatible and not isinstance(value, Opaque):
        array = np.asarray(value, dtype.numpy if dtype.numpy.hasobject else None)
        return array if array.dtype == dtype.numpy else QUIET.copy().run(array.astype, dtype.numpy)
    return value


class Opaque:
    """A run-time value that is no array, though its tensor's dtype may be numeric."""

    __slots__ = ()


def explain_failure(error: Exception, op: type[Op], operands: Sequence[Operand], attrs: dict[str, Any]) -> Exception:
    """The error that TensorFlow raises where a NumPy kernel raised `error`, in the shape rule's words if it objects."""
    if isinstance(error, errors.OpError) or op.effect is Effect.ANY or op.raises_own_errors:
        return error
    if isinstance(error, MemoryError):
        return errors.ResourceExhaustedError(None, None, f"{op.name} ran out of memory: {error}")
    if not isinstance(error, ValueError | IndexError | np.linalg.LinAlgError):
        return error
    try:
        op.shape(*operands, **attrs)
    except errors.OpError as objection:
        return objection
    return errors.invalid(f"{op.name}: {error}")


def _eager_failure(error: Exception, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Exception:
    if all(type(tensor) is EagerTensor for tensor in inputs):
        error = explain_failure(error, op, [tensor.operand for tensor in inputs], attrs)
    errors.locate(error, user_line())
    return error
