"""The fields of extension types: converting a value to what its annotation says."""

from __future__ import annotations

import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import Tensor

_PLAIN = (int, float, str, bytes, bool, types.NoneType)
_CONVERTERS: dict[type, Any] = {Tensor: convert_to_tensor, TensorShape: TensorShape, DType: as_dtype}
UNIONS = (typing.Union, types.UnionType)


class FrozenMapping(Mapping[Any, Any]):
    """What a field that is annotated as a `Mapping` holds."""

    def __init__(self, items: Any) -> None:
        self._items = dict(items)

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return f"ImmutableDict({self._items!r})"


def check_annotation(kind: Any, label: str) -> None:
    """Raise `TypeError` unless a field can be of this kind. Names that are not resolved yet pass."""
    if typing.get_origin(kind) in (*UNIONS, tuple, Mapping):
        for argument in typing.get_args(kind):
            check_annotation(argument, label)
    elif not (
        kind in (None, ..., *_PLAIN, DType, TensorShape)
        or isinstance(kind, str | typing.ForwardRef)
        or (isinstance(kind, type) and issubclass(kind, Tensor | CompositeTensor))
    ):
        raise TypeError(
            f"The field {label} cannot be annotated as {kind!r}. Use a tensor or extension type, a number, `str`, "
            "`bytes`, `None`, `tf.DType`, `tf.TensorShape`, or a `tuple`, `Mapping` or union of those."
        )


def converted(value: Any, kind: Any, label: str, for_spec: bool) -> Any:
    """`value` as a field of this kind holds it. In a spec, there are specs where a value has tensors."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in UNIONS:
        for option in arguments:
            try:
                return converted(value, option, label, for_spec)
            except TypeError:
                continue
    elif origin is tuple:
        if isinstance(value, list | tuple):
            kinds = arguments[:1] * len(value) if arguments[1:] == (...,) else arguments
            if len(kinds) == len(value):
                return tuple(converted(value[i], each, f"{label}[{i}]", for_spec) for i, each in enumerate(kinds))
    elif origin is Mapping:
        if isinstance(value, Mapping):
            keys, items = arguments
            return FrozenMapping(
                (converted(key, keys, label, False), converted(item, items, f"{label}[{key!r}]", for_spec))
                for key, item in value.items()
            )
    elif for_spec and issubclass(kind, Tensor | CompositeTensor):
        if isinstance(value, TypeSpec) and issubclass(value.value_type, kind):
            return TensorSpec(value.shape, value.dtype) if isinstance(value, TensorSpec) else value
    elif make := _CONVERTERS.get(kind):
        try:
            return make(value)
        except (TypeError, ValueError):
            pass
    elif isinstance(value, kind):
        return value
    wanted = getattr(kind, "__name__", kind) if origin is None else kind
    raise TypeError(f"{label} must be {'a spec for ' if for_spec else ''}{wanted}, but is {value!r:.200}.")
