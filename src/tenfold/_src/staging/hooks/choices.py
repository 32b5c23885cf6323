"""Values that hold a `Choice`, and places that hold something only if a tensor condition was met."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.ops.array import stacking
from tenfold._src.staging.failure import cannot_stage, raise_unless
from tenfold._src.staging.flow.branching import map_choice
from tenfold._src.staging.journal.places import UNBOUND
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.proxies import Choice

_MAX_DEPTH = 4


def may_be_unbound(value: Any) -> bool:
    return isinstance(value, Choice) and any(option is UNBOUND for option in value.options)


def is_bound(value: Any) -> Any:
    """Whether the place from which `value` was read holds anything: a bool, staged if need be."""
    if may_be_unbound(value):
        return StagedNumber(stacking.stack([option is not UNBOUND for option in value.options])[value.tag])
    return value is not UNBOUND


def with_default(value: Any, default: Any) -> Any:
    if may_be_unbound(value):
        return Choice(value.tag, [default if option is UNBOUND else option for option in value.options])
    return default if value is UNBOUND else value


def required(value: Any, kind: type[Exception], argument: Any) -> Any:
    """What a place holds. Where it holds nothing, `kind(argument)` is raised."""
    if value is UNBOUND:
        raise kind(argument)
    if not may_be_unbound(value):
        return value
    raise_unless(is_bound(value), kind, argument)
    bound = [option for option in value.options if option is not UNBOUND]
    return bound[0] if len(bound) == 1 else with_default(value, bound[0])


def refuse_uncertain_keys(values: Iterable[Any]) -> None:
    if Choice in map(type, values) and any(map(may_be_unbound, values)):
        cannot_stage("Which keys a dictionary has, or which attributes an object has, depends on a tensor condition.")


def find_choice(value: Any, depth: int = 0) -> Choice | None:
    """A choice in `value`, or in the plain containers that it is made of."""
    if isinstance(value, Choice):
        return value
    if (
        type(value) not in (list, tuple, dict)
        or depth > _MAX_DEPTH
        or (depth > 1 and type(value) is not tuple and context.journal.is_guarded(value))
    ):
        return None
    # An entry that may be missing is not an error to the code that gets its dictionary.
    is_entry = type(value) is dict and depth > 1
    for item in value.values() if type(value) is dict else value:
        is_searched = type(item) in (Choice, list, tuple, dict) and not (is_entry and may_be_unbound(item))
        if is_searched and (found := find_choice(item, depth + 1)) is not None:
            return found
    return None


def for_each_option(choice: Choice, value: Any, function: Callable[[Any], Any]) -> Any:
    """`function` of what `value` is once `choice`, which it holds, has been made."""
    return map_choice(choice, lambda option: function(_replaced(value, choice, option)))


def _replaced(value: Any, choice: Choice, option: Any) -> Any:
    if value is choice:
        return option
    if find_choice(value) is None or type(value) is Choice:
        return value
    if type(value) is dict:
        return made_in_trace({key: _replaced(item, choice, option) for key, item in value.items()})
    return made_in_trace(type(value)(_replaced(item, choice, option) for item in value))
