"""Products that involve vectors."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import axes
from tenfold._src.ops.math.matmul import matmul
from tenfold._src.ops.rules import Array, Gradients, Namespace, widened


class Cross(Op, name="Cross"):
    dtypes = dtypes.REAL
    same_dtype = slice(None)

    @staticmethod
    def kernel(xp: Namespace, a: Array, b: Array) -> Array:
        return xp.cross(widened(a), widened(b))

    @staticmethod
    def shape(a: Operand, b: Operand) -> Shape:
        shape = shapes.merge(a.shape, b.shape, "The shapes in a cross product")
        if not shape:
            raise errors.invalid("A cross product needs vectors, but got scalars.")
        if shape[-1] not in (3, None):
            message = f"A cross product needs vectors of 3 elements, but got shape {show(shape)}."
            raise errors.FailedPreconditionError(None, None, message)
        return (*shape[:-1], 3)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, a: Tensor, b: Tensor) -> Gradients:
        return lambda: cross(b, upstream), lambda: cross(upstream, a)


def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    """The cross products of the 3-element vectors along the last axis. The shapes must be equal."""
    return apply(Cross, *convert_together(a, b))


@overloadable
def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrices in the last two axes of `a` times the vectors in the last axis of `b`. Other axes broadcast."""
    a, b = convert_together(a, b)
    return axes.squeeze(matmul(a, axes.expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), -1)
