"""Branches and loops whose sides and bodies are functions, and optional values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, least
from tenfold._src.core.tensor import Tensor
from tenfold._src.data import host_ops
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.flow.control import as_condition, choose, repeat
from tenfold._src.tf_ops.flow.lists import List
from tenfold._src.tf_ops.flow.optionals import Optional
from tenfold._src.tf_ops.table import entry, rank

Function = Callable[..., list[Any]]


@entry("ToBool")
def to_bool(x: Tensor) -> Tensor:
    if rank(x):
        return tf.size(x) > 0
    return x if x.dtype.is_bool else tf.not_equal(x, tf.zeros_like(x))


@entry("If", "StatelessIf")
def if_(cond: Tensor, inputs: Sequence[Any], *, then_branch: Function, else_branch: Function) -> list[Any]:
    return choose(as_condition(cond), [functools.partial(side, *inputs) for side in (else_branch, then_branch)])


@entry("Case", "StatelessCase")
def case(index: Tensor, inputs: Sequence[Any], *, branches: Sequence[Function]) -> list[Any]:
    if not branches:
        raise errors.invalid("A `Case` needs at least one branch.")
    selector = tf.where((index >= 0) & (index < len(branches)), index, len(branches) - 1)
    return choose(selector, [functools.partial(side, *inputs) for side in branches])


@entry("While", "StatelessWhile")
def while_(inputs: Sequence[Any], *, cond: Function, body: Function) -> list[Any]:
    return repeat(lambda *values: as_condition(*cond(*values)), body, inputs, getattr(body, "passed_on", ()))


@entry("For")
def for_(start: Tensor, limit: Tensor, delta: Tensor, inputs: Sequence[Any], *, body: Function) -> list[Any]:
    fail_unless(tf.not_equal(delta, 0) | tf.equal(start, limit), errors.InvalidArgumentError, "A `For` needs a step.")
    return repeat(
        lambda index, *values: tf.where(delta > 0, index < limit, index > limit),
        lambda index, *values: [index + delta, *body(index, *values)],
        [start, *inputs],
        (),
    )[1:]


@entry("FakeParam")
def dummy(*, dtype: DType, shape: Shape) -> Any:
    """What one side of a branch gives in place of a value that only the other computes."""
    if dtype is dtypes.variant:
        return List.reserved(dtype, 0, None)
    tensor = tf.zeros(least(shape, (0,)), dtype)
    tensor.stretchy = True
    return tensor


@entry("SymbolicGradient")
def symbolic_gradient(tensors: Sequence[Tensor], *, f: Function, Tout: Sequence[DType]) -> list[Tensor]:
    inputs, upstreams = tensors[: len(Tout)], tensors[len(Tout) :]
    copies = [each if each.dtype.element else tf.identity(each) for each in inputs]
    with tf.GradientTape() as tape:
        tape.watch([each for each in copies if each.dtype.is_differentiable])
        results = f(*copies)
    pairs = [pair for pair in zip(results, upstreams, strict=True) if pair[0].dtype.is_differentiable]
    found = tape.gradient([y for y, _ in pairs], copies, [upstream for _, upstream in pairs])
    return [
        tf.zeros(tf.shape(x), x.dtype.element or x.dtype) if gradient is None else tf.convert_to_tensor(gradient)
        for x, gradient in zip(copies, found, strict=True)
    ]


@entry("OptionalNone")
def optional_none() -> Optional:
    return Optional.holding(None)


@entry("OptionalFromValue")
def optional_from_value(components: Sequence[Any]) -> Optional:
    return Optional.holding(tuple(components))


@entry("OptionalHasValue")
def optional_has_value(optional: Optional | Tensor) -> Tensor:
    return optional.has_value if isinstance(optional, Optional) else apply(host_ops.OptionalHasValue, optional)


@entry("OptionalGetValue")
def optional_get_value(
    optional: Optional | Tensor, *, output_types: Sequence[DType], output_shapes: Sequence[Shape]
) -> Sequence[Any]:
    if not isinstance(optional, Optional):
        return apply_many(
            host_ops.OptionalValue, optional, types=output_types, shapes=output_shapes, otherwise="invalid"
        )
    fail_unless(optional.has_value, errors.InvalidArgumentError, "The optional has no value.")
    pairs = zip(output_types, output_shapes, strict=True)
    return optional.components or [dummy(dtype=dtype, shape=shape) for dtype, shape in pairs]
