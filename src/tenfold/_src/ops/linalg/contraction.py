"""Sums of products over labelled axes: `einsum` and `tensordot`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_together, static_attribute
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, shaping, stacking
from tenfold._src.ops.derived import derived_gradient
from tenfold._src.ops.linalg import contraction_plan, matrices, subscripts
from tenfold._src.ops.linalg.subscripts import Labels
from tenfold._src.ops.math import casting
from tenfold._src.ops.overriding import overridable
from tenfold._src.ops.rules import Array, Gradients, Namespace, widened


@overridable
def xla_contract(labels: Labels, *arrays: Array) -> Array:
    import jax.numpy as jnp

    # A product accumulates in float32 whatever its operands are. A sum along an axis of one operand does not.
    spanned = [
        {c for c, n in zip(term, x.shape, strict=True) if n > 1} for term, x in zip(labels.terms, arrays, strict=True)
    ]
    if any(sum(label in each for each in spanned) == 1 for label in set().union(*spanned) - set(labels.output)):
        arrays = tuple(map(widened, arrays))
    return jnp.einsum(contraction_plan.in_letters(labels), *arrays)


class Contraction(Op):
    dtypes = dtypes.NUMERIC
    same_dtype = slice(None)
    kernel_checks_shapes = takes_tensor_float_32 = True

    @staticmethod
    def labels(ranks: tuple[int, ...], /, *args: Any, **attrs: Any) -> Labels:
        """What the attributes mean for operands of these ranks."""
        raise NotImplementedError

    @classmethod
    def kernel(cls, xp: Namespace, *arrays: Array, **attrs: Any) -> Array:
        labels = cls.labels(tuple([x.ndim for x in arrays]), **attrs)
        if xp is not np:
            return xla_contract(labels, *arrays)
        if arrays[0].dtype.itemsize == 2:
            arrays = tuple(map(widened, arrays))
        return contraction_plan.plan(labels, tuple([x.shape for x in arrays]))(*arrays)

    @classmethod
    def shape(cls, *operands: Operand, **attrs: Any) -> Shape:
        labels = cls.labels(tuple(len(operand.shape) for operand in operands), **attrs)
        sizes = labels.sizes([operand.shape for operand in operands])
        return tuple(sizes[label] for label in labels.output)

    @classmethod
    def gradient(cls, upstream: Tensor, result: Tensor, *inputs: Tensor, **attrs: Any) -> Gradients:
        ranks = tuple(x.ndim for x in inputs)
        if None in ranks or upstream.ndim is None:
            return derived_gradient(cls, upstream, result, *inputs, **attrs)
        labels = cls.labels(ranks, **attrs)
        return [functools.partial(_gradient_for, position, labels, upstream, inputs) for position in range(len(inputs))]

    @classmethod
    def work(cls, inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        # Unknown sizes come here as guesses, which need not agree with the known ones.
        terms = cls.labels(tuple(map(len, inputs)), **attrs).terms
        sizes = dict(sorted(zip("".join(terms), (size for shape in inputs for size in shape), strict=True)))
        return float(sum(map(math.prod, (*inputs, *outputs))) + math.prod(sizes.values()) / 30)


def _gradient_for(position: int, labels: Labels, upstream: Tensor, inputs: Sequence[Tensor]) -> Tensor:
    """The same contraction, with the upstream gradient in one operand's place and that operand's labels as output."""
    x = inputs[position]
    factors = [upstream if i == position else casting.conj(other) for i, other in enumerate(inputs)]
    terms = [labels.output if i == position else term for i, term in enumerate(labels.terms)]
    output = ""
    for axis, label in enumerate(labels.terms[position]):
        if label in output:
            # A diagonal was read, so the gradient lies on that diagonal.
            twin = Labels((*labels.terms, *terms), output).unused_letters()[0]
            factors.append(matrices.eye(stacking.size_along(x, axis), dtype=x.dtype))
            terms.append(label + twin)
            label = twin
        elif not any(label in term for term in terms):
            # The axis was summed on its own, so the gradient is constant along it.
            factors.append(creation.ones([stacking.size_along(x, axis)], x.dtype))
            terms.append(label)
        output += label
    return shaping.sum_to_shape_of(x, apply(Einsum, *factors, equation=str(Labels(tuple(terms), output))))


class Einsum(Contraction, name="Einsum"):
    extra_attributes = ("equation",)

    @staticmethod
    def labels(ranks: tuple[int, ...], /, *, equation: str) -> Labels:
        return subscripts.label_equation(equation, ranks)


class TensorDot(Contraction, name="TensorDot"):
    extra_attributes = ("first", "second")

    @staticmethod
    def labels(ranks: tuple[int, ...], /, *, first: tuple[int, ...], second: tuple[int, ...]) -> Labels:
        return subscripts.label_pairs(first, second, ranks)


@overloadable
def einsum(equation: str, *inputs: Any, **kwargs: Any) -> Tensor:
    """The product of `inputs`, summed over the labels that the output lacks: 'ij,jk->ik' is the matrix product.

    A label repeated in one term takes a diagonal, and '...' stands for axes that broadcast. Without '->', the output
    has the labels that appear once, in alphabetical order. The keywords are `name`, and `optimize`, which is only a
    hint: the order of the products is always chosen to suit the shapes.
    """
    if kwargs and (unknown := sorted(kwargs.keys() - {"name", "optimize"})):
        raise TypeError(f"`einsum` takes the keywords `name` and `optimize`, but got {', '.join(unknown)}.")
    return apply(Einsum, *convert_together(*inputs), equation=subscripts.explicit(equation, len(inputs)))


@overloadable
def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """The product of `a` and `b`, summed over pairs of axes. The other axes of `a` come first, then those of `b`.

    `axes` is a list for `a` and one for `b`, or a number `n`, for the last `n` of `a` and the first `n` of `b`.
    """
    a, b = convert_together(a, b)
    axes = static_attribute(axes, "axes")
    if type(axes) is int:
        if axes < 0 or any(x.ndim is not None and axes > x.ndim for x in (a, b)):
            raise ValueError(f"Cannot sum over {axes} axes of tensors of shapes {a.shape} and {b.shape}.")
        axes = tuple(range(-axes, 0)), tuple(range(axes))
    if not isinstance(axes, tuple) or len(axes) != 2:
        raise ValueError(f"`axes` must be a number, or the axes of `a` and those of `b`, but is {axes!r}.")
    first, second = (each if isinstance(each, tuple) else (each,) for each in axes)
    if len(first) != len(second):
        raise ValueError(f"`axes` must name as many axes of `a` as of `b`, but has {first} and {second}.")
    return apply(TensorDot, a, b, first=first, second=second)
