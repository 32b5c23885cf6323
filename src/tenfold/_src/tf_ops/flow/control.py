"""Branches and loops whose values need not be tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.context import context
from tenfold._src.core.conversion import get_static_value
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.identity import identity
from tenfold._src.ops.control.branch import join_branches, trace_branch
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.tf_ops.applying import apply_entry
from tenfold._src.tf_ops.flow import cells
from tenfold._src.tf_ops.flow.variants import Form, build_all, flatten_all, form_of, join

# How often a loop's body may be traced in search of the forms of its state.
_MAX_PASSES = 16
# The parts of a list that say something by their shapes. A branch must not pad them, and does not pad a copy.
_EXACT = frozenset({"least", "shapes"})


def as_condition(x: Tensor) -> Tensor:
    """A scalar bool. Any other scalar is true unless it is zero or empty, and a larger tensor unless it is empty."""
    found: Tensor = apply_entry("ToBool", [x], {"T": x.dtype})[0]
    if found.dims is None:
        found.set_shape(())
    return found


def choose(selector: Tensor, sides: Sequence[Callable[[], Sequence[Any]]]) -> list[Any]:
    """What `sides[selector]` gives. A side may give `None` for a value that is not used after it."""
    if (known := get_static_value(selector)) is not None:
        return list(sides[int(known)]())
    graphs, results, changes = [], [], []
    for side in sides:
        with cells.changes_undone() as changed:
            graph, found = trace_branch(side)
        graphs.append(graph)
        results.append(list(found))
        changes.append(changed)
    if len(set(map(len, results))) > 1:
        raise errors.invalid("The sides of a branch give different numbers of results.")
    count, carried = len(results[0]), list({cell: None for changed in changes for cell in changed})
    for found, changed in zip(results, changes, strict=True):
        found += [changed[cell] if cell in changed else cell.get() for cell in carried]
    columns = [[form_of(each) for each in column if each is not None] for column in zip(*results, strict=True)]
    forms = [functools.reduce(join, column) if column else form_of(None) for column in columns]
    flat, paths = [], [path for form in forms for path, _ in form.leaves()]
    for graph, found in zip(graphs, results, strict=True):
        with graph.active(context.recorders):
            pairs = zip(flatten_all(forms, found), paths, strict=True)
            flat.append([x if x is None or _EXACT.isdisjoint(path) else identity(x) for x, path in pairs])
    values = build_all(forms, join_branches(selector, graphs, flat))
    for cell, contents in zip(carried, values[count:], strict=True):
        cell.set(contents)
    return values[:count]


def repeat(
    test: Callable[..., Tensor], body: Callable[..., Sequence[Any]], initial: Sequence[Any], fixed: Collection[int]
) -> list[Any]:
    """Replace the values by what `body` makes of them while `test` holds. Those at the positions `fixed` stay."""
    moving = [position for position in range(len(initial)) if position not in fixed]

    def whole(state: Sequence[Any]) -> list[Any]:
        given = dict(zip(moving, state, strict=True))
        return [given.get(position, value) for position, value in enumerate(initial)]

    def advance(state: Sequence[Any]) -> tuple[list[Any], Tensor]:
        results = body(*whole(state))
        if len(results) != len(initial):
            raise errors.invalid(f"A loop's body takes {len(initial)} values, but gives {len(results)}.")
        following = [results[position] for position in moving]
        return following, test(*whole(following))

    state, proceed = [initial[position] for position in moving], test(*initial)
    if context.graph is not None:
        return whole(_LoopTracer(advance, state).stage(proceed))
    while proceed:
        state, proceed = advance(state)
    return whole(state)


class _Retrace(BaseException):
    """Not an `Exception`, so that it passes the handlers that name a failing node."""


class _LoopTracer:
    def __init__(self, advance: Callable[[Sequence[Any]], tuple[list[Any], Tensor]], state: list[Any]) -> None:
        self._advance, self._count = advance, len(state)
        # The state, and then the contents of the cells that the body changes.
        self._initial = list(state)
        self._forms: list[Form] = [form_of(each) for each in state]
        self._cells: list[cells.Cell] = []

    def stage(self, proceed: Tensor) -> list[Any]:
        for _ in range(_MAX_PASSES):
            self._initial += [cell.get() for cell in self._cells[len(self._initial) - self._count :]]
            self._forms += map(form_of, self._initial[len(self._forms) :])
            try:
                finished = loop(self._iteration, flatten_all(self._forms, self._initial), proceed=proceed)
            except _Retrace:
                continue
            values = build_all(self._forms, finished.state)
            for cell, contents in zip(self._cells, values[self._count :], strict=True):
                cell.set(contents)
            return values[: self._count]
        raise errors.invalid("The state of a loop is of another kind after every turn.")

    def _iteration(self, index: Tensor, tensors: list[Tensor], rows: list[Tensor]) -> Iteration:
        values = build_all(self._forms, tensors)
        with cells.changes_undone() as changed:
            for cell, contents in zip(self._cells, values[self._count :], strict=True):
                cell.set(contents)
            results, proceed = self._advance(values[: self._count])
        results += [changed.pop(cell) for cell in self._cells]
        forms = [join(form, form_of(result)) for form, result in zip(self._forms, results, strict=True)]
        if changed or forms != self._forms:
            self._forms, self._cells = forms, [*self._cells, *changed]
            raise _Retrace
        pairs = zip(tensors, flatten_all(forms, results), strict=True)
        return Iteration([before if after is None else after for before, after in pairs], (), proceed)
