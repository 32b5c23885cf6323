"""Variants that are made of tensors here, so that they can be compiled and differentiated."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from tenfold._src.core import dtypes, errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation

# How deeply variants may hold one another.
MAX_NESTING = 32


class Variant(abc.ABC):
    """What stands for a tensor of dtype variant. It has `parts`, which are tensors or variants, and a `static` rest."""

    dtype = dtypes.variant
    # Whether `as_tensor` always gives a tensor.
    has_tensor_form = False

    @property
    def static(self) -> Any:
        return None

    @abc.abstractmethod
    def parts(self, static: Any) -> Mapping[Any, Any]:
        """Those that it has in the form of `static`, which is its own or has been joined with that."""

    @classmethod
    @abc.abstractmethod
    def of(cls, static: Any, parts: Mapping[Any, Any]) -> Self: ...

    @classmethod
    def join(cls, first: Any, second: Any) -> Any:
        """A `static` that covers both."""
        if first != second:
            raise _mismatch(first, second)
        return first

    def as_tensor(self) -> Any:
        """The tensor that ops on the host take for it, or else itself."""
        return self

    def zeros_like(self) -> Self:
        parts = self.parts(self.static)
        return self.of(self.static, {key: zeros_like(part) for key, part in parts.items()})

    def __add__(self, other: Any) -> Any:
        raise errors.UnimplementedError(None, None, f"A variant of the kind {type(self).__name__} cannot be added.")


def zeros_like(value: Any) -> Any:
    """The gradient that stands for none. Integers stay, since they describe the structure."""
    if isinstance(value, Variant):
        return value.zeros_like()
    return creation.zeros_like(value) if value.dtype.is_differentiable else value


class Form(NamedTuple):
    """All of a value but its tensors. A tensor's `static` is its dtype, and any other object's is that object."""

    kind: Any
    static: Any
    parts: Mapping[Any, Form] = {}

    def leaves(self, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], DType]]:
        """The path to each tensor, and its dtype."""
        if self.kind is Tensor:
            yield path, self.static
        for key, part in self.parts.items():
            yield from part.leaves((*path, key))

    def flatten(self, value: Any) -> list[Any]:
        """The tensors of a value whose form this covers, with `None` for those that it lacks."""
        if self.kind is Tensor:
            return [value.as_tensor() if isinstance(value, Variant) else value]
        parts = value.parts(self.static) if isinstance(value, Variant) else {}
        return [leaf for key, part in self.parts.items() for leaf in part.flatten(parts.get(key))]

    def build(self, tensors: Iterator[Tensor]) -> Any:
        if self.kind is Tensor:
            return next(tensors)
        if self.kind is None:
            return self.static
        return self.kind.of(self.static, {key: part.build(tensors) for key, part in self.parts.items()})


def form_of(value: Any, depth: int = 0) -> Form:
    if not isinstance(value, Variant):
        return Form(Tensor, value.dtype) if isinstance(value, Tensor) else Form(None, value)
    if depth > MAX_NESTING:
        raise errors.invalid(f"Lists and optional values are nested over {MAX_NESTING} deep.")
    parts = value.parts(value.static)
    return Form(type(value), value.static, {key: form_of(part, depth + 1) for key, part in parts.items()})


def join(first: Form | None, second: Form | None) -> Any:
    """A form that covers both."""
    if first is None or second is None or first == second:
        return first or second
    for tensor, other in ((first, second), (second, first)):
        if (
            tensor == Form(Tensor, dtypes.variant)
            and other.kind is not Tensor
            and getattr(other.kind, "has_tensor_form", False)
        ):
            return tensor
    if first.kind is not second.kind or first.kind in (None, Tensor):
        raise _mismatch(
            *(each.static if each.kind in (None, Tensor) else each.kind.__name__ for each in (first, second))
        )
    parts = {key: join(first.parts.get(key), second.parts.get(key)) for key in {**first.parts, **second.parts}}
    return Form(first.kind, first.kind.join(first.static, second.static), parts)


def flatten_all(forms: Iterable[Form], values: Iterable[Any]) -> list[Any]:
    return [leaf for form, value in zip(forms, values, strict=True) for leaf in form.flatten(value)]


def build_all(forms: Iterable[Form], tensors: Iterable[Tensor]) -> list[Any]:
    remaining = iter(tensors)
    return [form.build(remaining) for form in forms]


def _mismatch(first: object, second: object) -> errors.OpError:
    message = f"A branch, a loop or a list joins values of different kinds: {first!r} and {second!r}."
    return errors.also_as(errors.invalid(message), TypeError)
