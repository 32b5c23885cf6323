"""A trace's guards, compiled into one Python function that repeats its reads and checks what they give."""

from __future__ import annotations

import contextlib
import math
import re
import types
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core.backend import HostArray
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.staging.journal import places


class Path(NamedTuple):
    """How the guard function reaches an object: a Python expression, and its name in messages."""

    code: str
    label: str


def same_array(array: HostArray, original: HostArray) -> bool:
    if array.dtype.hasobject:
        return all(a is b for a, b in zip(array.flat, original.flat, strict=True))
    if array.nbytes < 2**16 or array.itemsize not in (1, 2, 4, 8) or array.dtype != original.dtype:
        return array.tobytes() == original.tobytes()
    # As integers, so that a NaN equals itself, and 0.0 is not -0.0.
    bits = f"u{array.itemsize}"
    return np.array_equal(np.asarray(array).view(bits), original.view(bits))


def same_constant(tensor: object, original: EagerTensor) -> bool:
    if type(tensor) is not EagerTensor or vars(tensor) or vars(original):
        return False
    return tensor.dtype is original.dtype and np.array_equal(tensor.array, original.array)


_HELPERS = {
    "UNBOUND": places.UNBOUND,
    "own_attribute": places.own_attribute,
    "item_at": places.item_at,
    "cell_value": places.cell_value,
    "same_array": same_array,
    "same_constant": same_constant,
    "copysign": math.copysign,
    "EagerTensor": EagerTensor,
}
_ATTRIBUTE = re.compile(r"(\w+)\.__dict__\.get\((.*), UNBOUND\)")
_LONG_LIVED = (type, types.ModuleType, types.BuiltinFunctionType, np.ufunc)


def _unchecked(line: str) -> tuple[str, ...]:
    """A line with its guard removed. It may fail, since a path that only guards used need no longer exist."""
    return () if line.startswith("if ") else (f"try: {line}", "except Exception: pass")


class Guards:
    """Builds `check(objects)`, where `objects` are a call's arguments other than tensors.

    If every guard passes, it returns the graph's extra input tensors, and the Python values that the side effects and
    results use. Otherwise it returns the index in `reasons` of the guard that failed.
    """

    def __init__(self) -> None:
        self.reasons: list[str] = []
        self.inputs: list[str] = []
        self._exports: dict[str, int] = {}
        self._lines: list[str] = []
        self._constants: dict[str, object] = {}
        self._required: set[str] = set()
        # A Keras step reads hundreds of attributes, from a tenth as many objects.
        self._instance_dicts: dict[str, str] = {}
        self._fast_lines: dict[str, str] = {}

    def constant(self, value: object) -> str:
        if type(value) in (str, int, bool) or value is None:
            return repr(value)
        return self._named(value)

    def _named(self, value: object) -> str:
        name = f"c{id(value)}"
        self._constants[name] = value
        return name

    def compute(self, code: str, is_bound: bool = False) -> str:
        """Evaluate `code` once, and return the variable with the result. If it `is_bound`, its absence fails."""
        if attribute := _ATTRIBUTE.fullmatch(code):
            owner, key = attribute.groups()
            if owner not in self._instance_dicts:
                self._instance_dicts[owner] = self.compute(f"{owner}.__dict__")
            code = f"{self._instance_dicts[owner]}.get({key}, UNBOUND)"
        name = f"v{len(self._lines)}"
        self._lines.append(f"{name} = {code}")
        if attribute and is_bound:
            self._fast_lines[self._lines[-1]] = f"{name} = {self._instance_dicts[owner]}[{key}]"
        return name

    def require(self, condition: str, reason: str) -> None:
        if condition not in self._required:
            self._required.add(condition)
            self._lines.append(f"if not ({condition}): return {len(self.reasons)}")
            self.reasons.append(reason)

    def loosen(self, condition: str, weaker: str) -> None:
        """Replace a condition that has been required."""
        start = f"if not ({condition}):"
        self._lines = [line.replace(condition, weaker) if line.startswith(start) else line for line in self._lines]
        self._required.discard(condition)

    def fix(self, name: str, value: object) -> None:
        """Give a constant value to a variable that `compute` gave."""
        self._lines[int(name[1:])] = f"{name} = {self.constant(value)}"

    def require_same(self, path: Path, value: object) -> None:
        """Guard on identity, through a weak reference where possible."""
        condition = f"{path.code} is {{}}"
        if not isinstance(value, _LONG_LIVED):
            with contextlib.suppress(TypeError):
                value, condition = weakref.ref(value), condition + "() is not None"
        self.require(condition.replace("{}", self.constant(value)), f"`{path.label}` changed")

    def require_equal(self, path: Path, value: object) -> None:
        """Guard on type and value, telling 0.0 from -0.0."""
        test = f"{path.code} == {self.constant(value)}"
        if isinstance(value, float | np.floating) and (value == 0 or math.isnan(value)):
            sign = f"copysign(1, {path.code}) == {math.copysign(1, value)}"
            test = f"{test} and {sign}" if value == 0 else f"{path.code} != {path.code}"
        test = f"type({path.code}) is {self.constant(type(value))} and {test}"
        self.require(f"{path.code} is {self._named(value)} or {test}", f"`{path.label}` changed")

    def export(self, code: str) -> int:
        """Have the guard function return the value of `code`, and give its index among such values."""
        return self._exports.setdefault(code, len(self._exports))

    def uses(self, name: str) -> bool:
        """Whether anything depends on a variable that `compute` gave."""
        return len(re.findall(rf"\b{name}\b", " ".join([*self._lines, *self.inputs, *self._exports]))) > 1

    def compile(self, checked: bool = True, known: Mapping[str, object] | None = None) -> Any:
        """The guard function, or `None` if it has nothing to do. Variables in `known` are given, and not read."""
        known = known or {}
        if not self.reasons and not self.inputs and not self._exports:
            return None
        if checked:
            lines = [self._fast_lines.get(line, line) for line in self._lines]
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
