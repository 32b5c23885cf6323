"""Iterators and optional values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core.conversion import from_array
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, least
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.host_ops import ElementType
from tenfold._src.ops.array.rows import blank
from tenfold._src.tf_ops.exporting.rules.datasets import output_of
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as
from tenfold._src.tf_ops.exporting.translating import function_of

written_as(DatasetCardinality="DatasetCardinality", OptionalHasValue="OptionalHasValue")


@rule("NewIterator")
def _new(*, element: ElementType) -> Any:
    return raw.AnonymousIteratorV3(**output_of(element))


@rule("StartIterator")
def _start(dataset: Tensor, iterator: Tensor) -> None:
    raw.MakeIterator(dataset, iterator)


@rule("MakeIterator")
def _make(dataset: Tensor, *, element: ElementType = None) -> Any:
    _start(dataset, iterator := _new(element=element))
    return iterator


@rule("IteratorNext")
def _next(iterator: Tensor, *, element: ElementType = None) -> Any:
    return raw.IteratorGetNextAsOptional(iterator, **output_of(element))


@rule("MakeOptional")
def _optional(*tensors: Tensor, present: bool) -> Any:
    # TensorFlow's optional holds at least one tensor.
    return raw.OptionalFromValue(tensors or [True]) if present else raw.OptionalNone()


def _blank(dtype: DType, shape: Shape) -> Any:
    if not dtype.is_numpy_compatible:
        return raw.OptionalNone()
    return from_array(blank(np, least(shape, (0,)), dtype.numpy), dtype)


@rule("OptionalValue")
def _value(optional: Tensor, *, types: Sequence[DType], shapes: Sequence[Shape], otherwise: str) -> Any:
    def held(optional: Tensor) -> Any:
        return raw.OptionalGetValue(optional, **output_of((tuple(types), tuple(shapes))))

    if not types:
        return []
    if otherwise != "blank":
        return held(optional)
    sides = {
        "then_branch": function_of("present", held, [optional.operand]),
        "else_branch": function_of("absent", lambda _: list(map(_blank, types, shapes)), [optional.operand]),
    }
    return raw.StatelessIf(raw.OptionalHasValue(optional), [optional], Tout=tuple(types), **sides)
