"""Applying one of TensorFlow's ops through its entry: at once, or else when enough is known of its inputs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.autodiff.tape import GradientTape
from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ops.array.creation import zeros_like
from tenfold._src.ops.array.identity import Identity
from tenfold._src.ops.rules import Array, Gradients, Namespace
from tenfold._src.tf_ops.signatures import signature_of
from tenfold._src.tf_ops.table import NotKnown, entries

# The values of an op's attributes, by name.
Settings = tuple[tuple[str, Any], ...]


def apply_entry(name: str, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> list[Any]:
    """All the outputs of the op `name`, from all its inputs. Attributes that have a default may be left out."""
    attributes = {**signature_of(name).defaults, **attributes}
    if context.graph is None:
        return entries()[name](inputs, attributes)
    return Deferred.expand(*inputs, of=name, values=tuple(attributes.items()), order=0)


class Deferred(Op, name="Deferred"):
    """TensorFlow's op `of`, where its entry needs a rank, a size or a value that the trace lacks.

    It gives way to the entry's ops once a replay knows enough, and until then runs them eagerly. With an `order` above
    0 it is the pullback of the order below: from those inputs and the gradients of those results, to the inputs'.
    """

    multiple_results = any_rank = host_only = raises_own_errors = kernel_checks_shapes = True

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, of: str, values: Settings, order: int) -> Sequence[Array]:
        with graph_scope(None):
            inputs = [EagerTensor(array, dtypes.BY_NUMPY[array.dtype]) for array in arrays]
            return [each.array for each in _function(of, values, order)(inputs)]

    @staticmethod
    def dtype(*operands: Operand, of: str, values: Settings, order: int) -> Sequence[DType]:
        given = [operand.dtype for operand in operands]
        return given[: _counts(of, values, order)[1]] if order else signature_of(of).output_dtypes(dict(values))

    @staticmethod
    def shape(*operands: Operand, of: str, values: Settings, order: int) -> Sequence[Shape]:
        count = _counts(of, values, order)[1]
        return [operand.shape for operand in operands[:count]] if order else [None] * count

    @classmethod
    def expand(cls, *inputs: Any, of: str, values: Settings, order: int) -> list[Any]:
        try:
            return _function(of, values, order)(inputs)
        except Exception as error:
            if context.graph is None or not _may_succeed_later(error, of, inputs):
                raise
        return apply_many(cls, *inputs, of=of, values=values, order=order)

    @classmethod
    def gradient(cls, upstream: Any, results: Any, *inputs: Tensor, of: str, values: Settings, order: int) -> Gradients:
        given = [zeros_like(y) if each is None else each for each, y in zip(upstream, results, strict=True)]
        found = dict(enumerate(cls.expand(*inputs, *given, of=of, values=values, order=order + 1)))
        return [functools.partial(found.get, i) if x.dtype.is_differentiable else None for i, x in enumerate(inputs)]


def _may_succeed_later(error: Exception, name: str, inputs: Sequence[Any]) -> bool:
    signature = signature_of(name)
    # A node that has no results would be dropped, and its error with it. Two that have state would be merged.
    if not signature.outputs or signature.is_stateful or {"func", "list(func)"} & {*signature.attributes.values()}:
        return False
    if not all(isinstance(each, Tensor) and each.dtype.is_numpy_compatible for each in inputs):
        return False
    if isinstance(error, NotKnown) or hasattr(error, "unknown_tensor"):
        return True
    # Shape rules reject only what no sizes would mend.
    return not isinstance(error, errors.InvalidArgumentError) and not all(
        shapes.is_static(each.dims) for each in inputs
    )


def _counts(name: str, values: Settings, order: int) -> tuple[int, int]:
    """How many inputs and results the op has at this order."""
    signature, attributes = signature_of(name), dict(values)
    inputs = sum(len(signature.dtypes_of(each, attributes)) for each in signature.inputs)
    results = len(signature.output_dtypes(attributes))
    for _ in range(order):
        inputs, results = inputs + results, inputs
    return inputs, results


def _function(name: str, values: Settings, order: int) -> Callable[[Sequence[Any]], list[Any]]:
    if order == 0:
        return functools.partial(entries()[name], attributes=dict(values))

    def pullback(tensors: Sequence[Tensor]) -> list[Tensor]:
        count = _counts(name, values, order)[1]
        inputs, upstreams = tensors[:count], tensors[count:]
        with GradientTape() as tape:
            # An input that is given twice has two gradients.
            sources = [_watched_copy(tape, each) for each in inputs]
            results = _function(name, values, order - 1)(sources)
        targets = [pair for pair in zip(results, upstreams, strict=True) if pair[0].dtype.is_differentiable]
        varying = [each for each in sources if each.dtype.is_differentiable]
        found = tape.gradient([y for y, _ in targets], varying, [upstream for _, upstream in targets])
        by_source = {id(x): each for x, each in zip(varying, found, strict=True) if each is not None}
        return [convert_to_tensor(by_source[id(x)]) if id(x) in by_source else zeros_like(x) for x in sources]

    return pullback


def _watched_copy(tape: GradientTape, tensor: Tensor) -> Tensor:
    if not tensor.dtype.is_differentiable:
        return tensor
    (copy,) = apply_many(Identity, tensor)
    tape.watch(copy)
    return copy
