"""The inputs, outputs and attributes of TensorFlow's ops, which `tools/list_tensorflow_ops.py` writes down."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType


class Argument(NamedTuple):
    """An input or an output, which is one tensor or a list of them."""

    name: str
    # Its dtype if that is fixed, or else the attribute that holds its dtype or its list of dtypes.
    dtype: DType | str
    # The attribute that holds its length, for a list of one dtype.
    count: str | None  # type: ignore[assignment]
    is_list: bool
    # Whether it stands for a variable of TensorFlow 1.
    is_reference: bool


class Signature(NamedTuple):
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    # The kind of each attribute, such as "int" or "list(type)".
    attributes: dict[str, str]
    # A dtype is a `DType`, a shape is a `Shape`, text is `str`, and a list is a tuple.
    defaults: dict[str, Any]
    is_stateful: bool

    def dtypes_of(self, argument: Argument, attributes: Mapping[str, Any]) -> list[DType]:
        """That of each tensor of an input or an output, on a node that has these attributes."""
        dtype: Any = attributes[argument.dtype] if isinstance(argument.dtype, str) else argument.dtype
        if argument.count:
            return [dtype] * attributes[argument.count]
        return list(dtype) if argument.is_list else [dtype]

    def output_dtypes(self, attributes: Mapping[str, Any]) -> list[DType]:
        return [dtype for argument in self.outputs for dtype in self.dtypes_of(argument, attributes)]

    def grouped(self, arguments: Sequence[Argument], flat: Sequence[Any], attributes: Mapping[str, Any]) -> list[Any]:
        """A value or a list of them for each of the inputs or the outputs, from all their values in order."""
        groups, start = [], 0
        for argument in arguments:
            count = 1
            if argument.is_list:
                count = attributes[argument.count] if argument.count else len(attributes[str(argument.dtype)])
            if not 0 <= count <= len(flat) - start:
                raise ValueError(f"there are too few tensors for `{argument.name}`")
            groups.append(list(flat[start : start + count]) if argument.is_list else flat[start])
            start += count
        if start != len(flat):
            raise ValueError(f"there are {len(flat)} tensors where {start} are taken")
        return groups


def flattened(arguments: Sequence[Argument], groups: Sequence[Any]) -> list[Any]:
    """The inverse of `Signature.grouped`."""
    pairs = zip(arguments, groups, strict=True)
    return [each for argument, group in pairs for each in (group if argument.is_list else [group])]


@functools.cache
def _listed() -> dict[str, Any]:
    listed: dict[str, Any] = json.loads(Path(__file__).with_name("signatures.json").read_text(encoding="utf-8"))
    return listed


def is_listed(op: str) -> bool:
    return op in _listed()


@functools.cache
def signature_of(op: str) -> Signature:
    inputs, outputs, attributes, is_stateful = _listed()[op]
    kinds = {name: each[0] for name, each in attributes.items()}
    defaults = {name: _default(*each) for name, each in attributes.items() if len(each) > 1}
    return Signature(_arguments(inputs, kinds), _arguments(outputs, kinds), kinds, defaults, is_stateful)


def _arguments(written: dict[str, str], kinds: dict[str, str]) -> tuple[Argument, ...]:
    """Each is written as its dtype or that dtype's attribute, after "N*" for a list and "&" for a reference."""
    found = []
    for name, text in written.items():
        count, _, dtype = text.removeprefix("&").rpartition("*")
        is_list = bool(count) or kinds.get(dtype) == "list(type)"
        kind = dtype if dtype in kinds else dtypes.as_dtype(dtype)
        found.append(Argument(name, kind, count or None, is_list, text.startswith("&")))
    return tuple(found)


def _default(kind: str, value: Any) -> Any:
    if kind.startswith("list("):
        return tuple([_default(kind[len("list(") : -1], each) for each in value])
    if value is None:
        return None
    return dtypes.as_dtype(value) if kind == "type" else tuple(value) if kind == "shape" else value
