"""What is known of a node's results while tracing: dtypes, shapes and, for small constants, values."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from tenfold._src.core import errors
from tenfold._src.core.backend import HostArray
from tenfold._src.core.dispatch import NO_FLOAT_WARNINGS, as_array
from tenfold._src.core.op import Effect, Op, result_dtype
from tenfold._src.core.shapes import element_count
from tenfold._src.core.tensor import Operand

# Results up to this size are computed while tracing. That is ample for shapes, and cheap.
MAX_FOLDED_SIZE = 256


def infer(op: type[Op], operands: Sequence[Operand], attrs: dict[str, Any]) -> list[Operand]:
    try:
        found = result_dtype(op, operands, attrs)
    except errors.OpError as error:
        raise errors.also_as(error, TypeError) from None
    dtypes = found if op.multiple_results else [found]
    if not op.any_rank and any(operand.shape is None for operand in operands):
        return [Operand(dtype, None) for dtype in dtypes]
    try:
        found = op.shape(*operands, **attrs)
    except errors.OpError as error:
        raise errors.also_as(error, ValueError) from None
    shapes = found if op.multiple_results else [found]
    results = [Operand(dtype, shape) for dtype, shape in zip(dtypes, shapes, strict=True)]
    foldable = op.effect is Effect.NONE and "graphs" not in attrs and all(map(is_small, results))
    return (foldable and _fold(op, operands, attrs, results)) or results


def is_small(operand: Operand) -> bool:
    count = element_count(operand.shape)
    return count is not None and count <= MAX_FOLDED_SIZE and operand.dtype.is_numpy_compatible


def _fold(op: type[Op], operands: Sequence[Operand], attrs: dict[str, Any], results: list[Operand]) -> list[Operand]:
    """`results` with their contents filled in, or nothing if those cannot be known yet."""
    if op.reads_shapes_only and all(operand.shape is not None for operand in operands):
        arguments: list[object] = [SimpleNamespace(shape=operand.shape) for operand in operands]
    elif all(operand.value is not None and is_small(operand) for operand in operands):
        arguments = [operand.value for operand in operands]
    elif op.rearranges and all(operand.dtype.is_integer and is_small(operand) for operand in (*operands, *results)):
        arguments = [_with_unknowns(operand) for operand in operands]
    else:
        return []
    try:
        found = NO_FLOAT_WARNINGS.copy().run(op.kernel, np, *arguments, **attrs)
    except Exception:
        # The kernel needed an unknown entry, or the op fails, which must wait until the graph runs it.
        return []
    values = found if op.multiple_results else [found]
    return [_with_contents(result, value) for result, value in zip(results, values, strict=True)]


def _with_unknowns(operand: Operand) -> HostArray:
    known = operand.partial if operand.value is None else operand.value
    return np.full(operand.shape, None) if known is None else known


def _with_contents(result: Operand, value: object) -> Operand:
    if result.dtype.is_numeric and (contents := np.asarray(value)).dtype == object:
        unknowns = sum(entry is None for entry in contents.flat)
        if unknowns:
            return result if unknowns == contents.size else result._replace(partial=contents)
    return result._replace(value=as_array(value, result.dtype))
