"""Python's built-in functions that inspect objects or make text."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable

import numpy as np

from tenfold._src.autodiff.presence import presence_of
from tenfold._src.core import effect_log
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor, is_tensor
from tenfold._src.core.source import user_line
from tenfold._src.ir.graph import Graph
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.flow.branching import map_choice
from tenfold._src.staging.hooks import access, calls, choices, gradient_tests, sizes, texts
from tenfold._src.staging.hooks.ordinary import is_real
from tenfold._src.staging.hooks.overrides import OVERRIDES, overrides
from tenfold._src.staging.journal.package_caches import with_weak_callback
from tenfold._src.staging.journal.places import CONTAINERS, UNBOUND
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.on_host import call_at_run_time, depends_on_tensors, text_of
from tenfold._src.staging.values.proxies import Choice
from tenfold._src.staging.values.staged_shape import StagedSize
from tenfold._src.staging.values.treedefs import eager_example


@overrides(os.getenv)
def _getenv(key: str, default: object = None) -> object:
    return calls.invoke(os.environ.get, key, default)


@overrides(abs)
def _abs(value: object) -> object:
    method = calls.converted_method(value, "__abs__")
    return NotImplemented if method is None else method()


@overrides(isinstance)
def _isinstance(value: object, kinds: type | tuple[type, ...]) -> bool | StagedNumber:
    if is_real(type(value)) and presence_of(value) is None:
        return isinstance(value, kinds)
    if isinstance(value, StagedSize) and issubclass(int, kinds) and value.passes_for_none():
        return isinstance(None, kinds)
    if isinstance(value, StagedNumber) and len({issubclass(each, kinds) for each in value.types}) > 1:
        position, options = value.by_type()
        return StagedNumber(convert_to_tensor([isinstance(each.example(), kinds) for each in options])[position])
    if presence_of(value) is not None:
        return gradient_tests.is_instance(value, kinds)
    return isinstance(eager_example(value), kinds)


@overrides(type)
def _type(*args: object, **kwargs: object) -> object:
    if len(args) != 1:
        return NotImplemented
    value = choices.by_type(args[0])
    return (
        Choice(value.tag, list(map(_type, value.options))) if isinstance(value, Choice) else type(eager_example(value))
    )


OVERRIDES[np.isscalar] = lambda element: np.isscalar(eager_example(element))
OVERRIDES[is_tensor] = lambda x: is_tensor(eager_example(x))
OVERRIDES.update({function: function for function in (callable, issubclass)})


@overrides(id)
def _id(value: object) -> int:
    context.journal.note_identity(value)
    if isinstance(value, Graph):
        context.journal.caches.graphs[id(value)] = value
    return id(value)


@overrides(weakref.ref)
def _weak_reference(*args: object) -> object:
    return weakref.ref(*with_weak_callback(args)) if len(args) == 2 else NotImplemented


@overrides(getattr)
def _getattr(owner: object, name: str, default: object = UNBOUND) -> object:
    if default is UNBOUND:
        return access.attribute(owner, name)
    try:
        return choices.with_default(access.optional_attribute(owner, name), default)
    except AttributeError:
        return default


@overrides(hasattr)
def _hasattr(owner: object, name: str) -> bool | StagedNumber:
    if not is_real(type(owner)):
        if isinstance(chosen := choices.by_type(owner), Choice):
            return map_choice(chosen, lambda option: _hasattr(option, name))
        owner = eager_example(owner)
    try:
        return choices.is_bound(access.optional_attribute(owner, name))
    except AttributeError:
        return False


OVERRIDES[vars] = lambda owner: access.attribute(owner, "__dict__")
OVERRIDES[setattr] = lambda owner, name, value: access.set_attribute(owner, name, value)
OVERRIDES[delattr] = lambda owner, name: access.set_attribute(owner, name, UNBOUND)


def _override_text(builtin: Callable[..., str], shows: Callable[[object], str]) -> None:
    @overrides(builtin)
    def replacement(*args: object, **kwargs: object) -> object:
        return NotImplemented if kwargs or len(args) != 1 else text_of(builtin, texts.shown(args[0], shows))


_override_text(str, str)
_override_text(repr, repr)
_override_text(ascii, repr)
OVERRIDES[format] = texts.formatted


def emit(function: Callable[..., object], *args: object, **kwargs: object) -> None:
    """Call a function that prints or logs: when the graph runs if tensors are involved, else after tracing."""
    # The log of a call that may start again knows each output by its line.
    journal, line = context.journal, user_line()
    file = kwargs.get("file")
    goes_to_a_file = file is not None and file is not sys.stdout and file is not sys.stderr
    if context.graph is None:
        effect_log.once(line, lambda: function(*args, **kwargs) or [])
    elif goes_to_a_file and journal.created_since(file, 0):
        if depends_on_tensors(args) or journal.must_log(file):
            cannot_stage("What is printed to a buffer that the function made depends on a tensor.")
        function(*args, **kwargs)
    elif journal.is_for_saving:
        return
    elif (
        goes_to_a_file
        or journal.scopes
        or (depends_on_tensors(args) and depends_on_tensors(args := sizes.as_declared(args)))
    ):
        call_at_run_time(lambda *values: function(*values, **kwargs), args, effect_key=line)
    else:
        frozen = [str(each) if isinstance(each, CONTAINERS) else each for each in args]
        journal.deferred_output.append(lambda: effect_log.once(line, lambda: function(*frozen, **kwargs) or []))


OVERRIDES[print] = lambda *args, **kwargs: emit(print, *[texts.shown(each, str) for each in args], **kwargs)
