"""Ops behind a variable's methods: giving it its first value, and stepping it up or down."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand
from tenfold._src.ops.resource.variables import WRITE_LOCK, AssignVariable, VariableStorage
from tenfold._src.ops.rules import Array, Namespace, always, scalar_shape


class InitialiseVariable(AssignVariable, name="InitialiseVariable"):
    """Stands where a variable was made in a trace, and resets it whenever the program passes there.

    The first pass leaves alone a value that is there already, since the program has seen or changed that one.
    """

    host_only = True

    @staticmethod
    def kernel(xp: Namespace, storage: VariableStorage, value: Array) -> Sequence[Array]:
        with WRITE_LOCK:
            storage.note_use()
            first_pass = storage.initialise is not None
            if storage.value is None or not first_pass:
                storage.write(value)
            storage.initialise = None
        return ()


class HasValue(Op, name="VariableHasValue"):
    """Only a variable that `VarHandleOp` made can be reached before it has a value."""

    effect = Effect.READ
    host_only = any_rank = True
    dtype = staticmethod(always(dtypes.bool))
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(xp: Namespace, storage: VariableStorage) -> Array:
        return np.array(storage.has_value())


class Step(Op):
    """Combines a variable's value with a tensor of exactly its shape. Apply it through `variables.update`."""

    dtypes = dtypes.NUMERIC
    same_dtype = slice(None)
    ufunc: ClassVar[np.ufunc]

    @classmethod
    def kernel(cls, xp: Namespace, x: Array, delta: Array) -> Array:
        _common_shape(x, delta)
        return getattr(xp, cls.ufunc.__name__)(x, delta)

    @classmethod
    def update(cls, x: Array, delta: Array) -> Array:
        _common_shape(x, delta)
        return cls.ufunc(x, delta, out=x)

    @staticmethod
    def shape(x: Operand, delta: Operand) -> Shape:
        return _common_shape(x, delta)


def _common_shape(x: Any, delta: Any) -> Shape:
    return shapes.merge(x.shape, delta.shape, "The shapes of a variable and of what is added to or taken from it")


class Increment(Step, name="Increment"):
    ufunc = np.add


class Decrement(Step, name="Decrement"):
    ufunc = np.subtract
