"""List comprehensions, which are unrolled if their length is known, and are staged loops otherwise."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.hooks import calls, inspection, iteration
from tenfold._src.staging.hooks.statements import for_
from tenfold._src.staging.values.sequences import Indexed, StagedList, Stream, as_indexed, as_stream


@hook
def build_list(fill: Callable[[list[object]], None]) -> list[object]:
    items: list[object] = made_in_trace([])
    fill(items)
    return items


@hook
def append(items: list[object], item: object) -> None:
    if context.journal is None:
        items.append(item)
    else:
        context.journal.extend(items, [item])


@hook
def for_each(iterable: Iterable[object], body: Callable[[object], object]) -> None:
    is_traced = context.graph is not None and context.journal is not None
    staged: Indexed | Stream | None = as_stream(iterable) if is_traced else None
    if staged is None:
        iterable = iteration.iterate(iterable)
        staged = as_indexed(iterable) if is_traced else None
    if staged is not None and not isinstance(getattr(staged, "length", None), int):
        return for_(staged, body, None, _no_variables, (), True)
    for item in iterable if staged is None else staged:
        body(item)


@hook
def zip_starred(function: Callable[..., object], rows: object) -> object:
    """`function(*rows)`, where the function is called `zip`."""
    items = inspection.inspected(rows)
    if function is zip and isinstance(items, StagedList):
        return iter([made_in_trace(column) for column in items.transposed()])
    return calls.call(function, *iteration.iterate(rows))


def _no_variables() -> None:
    """Closes over nothing, since a comprehension assigns none of its function's variables."""
