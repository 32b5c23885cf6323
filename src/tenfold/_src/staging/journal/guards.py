"""The check that a trace still holds, generated as straight Python code that follows the paths of its reads."""

from __future__ import annotations

import contextlib
import math
import re
import types
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core.tensor import EagerTensor
from tenfold._src.staging.journal import places


class Path(NamedTuple):
    """How the check gets at an object: the Python source for it, and what the user calls it."""

    code: str
    label: str


def same_array(array: Any, original: Any) -> bool:
    if array.dtype.hasobject:
        return all(a is b for a, b in zip(array.flat, original.flat, strict=True))
    return array.tobytes() == original.tobytes()


_HELPERS = {
    "UNBOUND": places.UNBOUND,
    "own_attribute": places.own_attribute,
    "item_at": places.item_at,
    "cell_value": places.cell_value,
    "same_array": same_array,
    "copysign": math.copysign,
    "EagerTensor": EagerTensor,
}
_ATTRIBUTE = re.compile(r"(\w+)\.__dict__\.get\((.*), UNBOUND\)")
_LONG_LIVED = (type, types.ModuleType, types.BuiltinFunctionType, np.ufunc)


def _unchecked(line: str) -> tuple[str, ...]:
    """A line of the check without its guard. A path that only guards used may lead nowhere by now."""
    return () if line.startswith("if ") else (f"try: {line}", "except Exception: pass")


class Guards:
    """Builds `check(objects)`, where `objects` are a call's arguments other than tensors.

    If the trace holds, the check returns its extra input tensors and the Python values that its stores and results
    use. Otherwise it returns the number of the guard that failed, whose meaning is in `reasons`.
    """

    def __init__(self) -> None:
        self.reasons: list[str] = []
        self.inputs: list[str] = []
        self._exports: dict[str, int] = {}
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {}
        self._required: set[str] = set()
        # A Keras step reads hundreds of attributes, from a tenth as many objects.
        self._dictionaries: dict[str, str] = {}
        self._quicker: dict[str, str] = {}

    def constant(self, value: Any) -> str:
        if type(value) in (str, int, bool) or value is None:
            return repr(value)
        return self._named(value)

    def _named(self, value: Any) -> str:
        name = f"c{id(value)}"
        self._constants[name] = value
        return name

    def compute(self, code: str, is_bound: bool = False) -> str:
        """Evaluate `code` once, and give the name that holds the result. If it `is_bound`, the check needs that."""
        if attribute := _ATTRIBUTE.fullmatch(code):
            owner, key = attribute.groups()
            if owner not in self._dictionaries:
                self._dictionaries[owner] = self.compute(f"{owner}.__dict__")
            code = f"{self._dictionaries[owner]}.get({key}, UNBOUND)"
        name = f"v{len(self._lines)}"
        self._lines.append(f"{name} = {code}")
        if attribute and is_bound:
            self._quicker[self._lines[-1]] = f"{name} = {self._dictionaries[owner]}[{key}]"
        return name

    def require(self, condition: str, reason: str) -> None:
        if condition not in self._required:
            self._required.add(condition)
            self._lines.append(f"if not ({condition}): return {len(self.reasons)}")
            self.reasons.append(reason)

    def require_same(self, path: Path, value: Any) -> None:
        """By identity, without keeping `value` alive if that can be helped."""
        condition = f"{path.code} is {{}}"
        if not isinstance(value, _LONG_LIVED):
            with contextlib.suppress(TypeError):
                value, condition = weakref.ref(value), condition + "() is not None"
        self.require(condition.replace("{}", self.constant(value)), f"`{path.label}` changed")

    def require_equal(self, path: Path, value: Any) -> None:
        """By type and value, telling 0.0 from -0.0."""
        test = f"{path.code} == {self.constant(value)}"
        if isinstance(value, float | np.floating) and (value == 0 or math.isnan(value)):
            sign = f"copysign(1, {path.code}) == {math.copysign(1, value)}"
            test = f"{test} and {sign}" if value == 0 else f"{path.code} != {path.code}"
        test = f"type({path.code}) is {self.constant(type(value))} and {test}"
        self.require(f"{path.code} is {self._named(value)} or {test}", f"`{path.label}` changed")

    def export(self, code: str) -> int:
        """The position of a value among those that the check returns."""
        return self._exports.setdefault(code, len(self._exports))

    def compile(self, checked: bool = True, known: Mapping[str, Any] | None = None) -> Any:
        """The names in `known` stand for those values, wherever their paths lead by now."""
        known = known or {}
        if not self.reasons and not self.inputs and not self._exports:
            return None
        if checked:
            lines = [self._quicker.get(line, line) for line in self._lines]
        else:
            lines = [text for line in self._lines if line.partition(" ")[0] not in known for text in _unchecked(line)]
        body = [*lines, f"return [{', '.join(self.inputs)}], [{', '.join(self._exports)}]"]
        source = "\n".join(
            ["def check(objects):", " try:", *(f"  {line}" for line in body), " except Exception:", "  return -1"]
        )
        if checked:
            self.reasons.append("something that it read is no longer there")
        namespace = _HELPERS | self._constants | dict(known)
        exec(compile(source, "<guards>", "exec"), namespace)
        return namespace.pop("check")
