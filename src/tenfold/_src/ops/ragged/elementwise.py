"""Functions of each element, and operators, on ragged tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import OpError
from tenfold._src.core.overloads import ELEMENTWISE_HANDLERS
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops import operators
from tenfold._src.ops.array import gather
from tenfold._src.ops.math import logic
from tenfold._src.ops.math.casting import cast
from tenfold._src.ops.ragged import layout, partition, slicing
from tenfold._src.ops.ragged.partition import RowPartition
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor

_MISMATCH = "Ragged tensors cannot be broadcast together: a row of length {} meets one of length {}."


def _with_leading_axes(x: Any, count: int, dtype: DType) -> Any:
    for _ in range(count):
        x = layout.divide(x, partition.uniform(layout.nrows(x), 1, dtype))
    return x


def _picked(per_row: Tensor, picks: Tensor | None) -> Tensor:
    return per_row if picks is None else gather.gather(per_row, picks)


def _broadcast_axis(
    levels: Sequence[RowPartition], picks: Sequence[Tensor | None]
) -> tuple[RowPartition, list[Tensor | None]]:
    """One axis of a broadcast: the result's rows, and which value of each operand goes to each of their places.

    `picks` says the same of the axis before. `None` stands for all in order, which needs no gathering.
    """
    fixed = [i for i, rows in enumerate(levels) if not rows.is_uniform()]
    fixed += [i for i, rows in enumerate(levels) if rows.static_uniform_row_length not in (None, 1)]
    unsure = [i for i, rows in enumerate(levels) if rows.static_uniform_row_length != 1]
    leaders = fixed or (unsure or list(range(len(levels))) if len(unsure) < 2 else [])
    lead = next((i for i in leaders if picks[i] is None), None)
    lengths = [_picked(rows.row_lengths(), chosen) for rows, chosen in zip(levels, picks, strict=True)]
    if lead is not None:
        result = levels[lead]
    elif leaders:
        result = partition.of_lengths(lengths[leaders[0]], levels[leaders[0]].uniform_row_length())
    else:
        length = levels[0].width()
        for rows in levels[1:]:
            length = logic.select(length == 1, rows.width(), length)
        result = partition.of_lengths(lengths[0], length)
    wanted = result.row_lengths()

    def next_picks(i: int) -> Tensor | None:
        rows = levels[i]
        if i == lead:
            return None
        stretched: Any = rows.is_uniform() and rows.width() == 1
        partition.check((lengths[i] == wanted) | stretched, _MISMATCH, lengths[i], wanted)
        if picks[i] is None and (i in fixed or not unsure):
            return None
        return partition.runs(result, _picked(rows.row_starts(), picks[i]), 1 - cast(stretched, rows.dtype))

    return result, [next_picks(i) for i in range(len(levels))]


def broadcast_flat(operands: Sequence[Any]) -> tuple[list[Any], Sequence[RowPartition]]:
    """Dense values that broadcast against each other as the operands do, and the rows into which the result goes."""
    flat = [layout.flat_values(x) for x in operands]
    shaped = [i for i, x in enumerate(operands) if x.shape.rank != 0]
    if len(shaped) == 1:
        return flat, layout.partitions(operands[shaped[0]])
    rank, dtype = max(map(layout.rank_of, operands)), layout.index_dtype(*operands)
    inner = min(x.flat_values.ndim - 1 for x in operands if layout.is_ragged(x))
    outer = [i for i in shaped if layout.rank_of(operands[i]) > inner]
    if len(outer) == 1:
        return flat, layout.partitions(operands[outer[0]])
    # With one more axis in front, the first axis is a row like any other.
    lifted = [_with_leading_axes(operands[i], rank + 1 - operands[i].shape.rank, dtype) for i in outer]
    lifted = [layout.deepen(x, rank - inner) for x in lifted]
    picks: list[Tensor | None] = [None] * len(outer)
    levels = []
    for axis in zip(*map(layout.partitions, lifted), strict=True):
        rows, picks = _broadcast_axis(axis, picks)
        levels.append(rows)
    for i, x, chosen in zip(outer, lifted, picks, strict=True):
        flat[i] = _picked(x.flat_values, chosen)
    return flat, levels[1:]


def map_elements(function: Callable[..., Any], *operands: Any) -> Any:
    """`function` of dense tensors, applied to operands of which some are ragged, with broadcasting."""
    flat, levels = broadcast_flat(layout.convert_all(operands))
    # Python scalars take the dtype that the dense function would give them.
    flat = [x if isinstance(x, int | float | complex) else part for x, part in zip(operands, flat, strict=True)]
    return layout.assemble(function(*flat), levels)


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`op` with each ragged argument replaced by its flat values, and the result put in the rows that they share."""
    ragged = [x for x in nest.flatten([args, kwargs]) if layout.is_ragged(x)]
    if not ragged:
        return op(*args, **kwargs)
    levels = layout.partitions(ragged[0])
    for other in layout.convert_all(ragged)[1:]:
        if other.ragged_rank != len(levels):
            raise ValueError(f"The ragged ranks must be equal, but are {len(levels)} and {other.ragged_rank}.")
        other.flat_values.shape[:1].assert_is_compatible_with(ragged[0].flat_values.shape[:1])
        for mine, theirs in zip(levels, layout.partitions(other), strict=True):
            layout.check_same_rows(mine, theirs)
    args, kwargs = nest.map_structure(layout.flat_values, [args, kwargs])
    return ragged[0].with_flat_values(op(*args, **kwargs))


def _operator(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: map_elements(function, *(operands[::-1] if reflected else operands))


def _equality(function: Callable[..., Any], if_incomparable: bool) -> Callable[..., Any]:
    def compare(self: Any, other: Any) -> Any:
        if other is None:
            return if_incomparable
        try:
            flat, levels = broadcast_flat(layout.convert_all([self, other]))
        except (OpError, ValueError):
            return if_incomparable
        return layout.assemble(function(*flat), levels)

    return compare


_METHODS: dict[str, Any] = {
    "eq": _equality(logic.equal, False),
    "ne": _equality(logic.not_equal, True),
    "hash": lambda x: hash(x.flat_values),
    "getitem": lambda self, key: slicing.get_item(self, key),
}
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    _METHODS[f"r{_name}"] = _operator(getattr(operator, f"__{_name}__"), reflected=True)
    _METHODS[_name] = _operator(getattr(operator, f"__{_name}__"))
for _name in ("lt", "le", "gt", "ge", "neg", "abs", "invert"):
    _METHODS[_name] = _operator(getattr(operator, f"__{_name}__"))
operators.attach(RaggedTensor, _METHODS)

ELEMENTWISE_HANDLERS[RaggedTensor] = map_elements
