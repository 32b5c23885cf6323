"""Fitting the arguments of a call to an `input_signature`."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.shapes import Shape
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.state.variable_spec import with_variables_read


def conform(spec: Any, value: Any, label: str) -> object:
    """`value` converted to what `spec`, a spec or a nest of them, describes."""
    if not isinstance(spec, TypeSpec):
        if not _is_shallow(spec, value):
            raise ArgumentMismatch(f"`{label}` must have the structure of {spec!r}, as `input_signature` says.")
        given = dict(nest.keyed_children(value)) if isinstance(spec, dict) else dict(enumerate(value))
        pairs = nest.keyed_children(spec) if isinstance(spec, dict) else list(enumerate(spec))
        converted = [conform(each, given[key], f"{label}[{key!r}]") for key, each in pairs]
        return (
            type(spec)(zip(dict(pairs), converted, strict=True)) if isinstance(spec, dict) else _like(spec, converted)
        )
    try:
        if isinstance(spec, TensorSpec) and not isinstance(value, TypeSpec):
            value = convert_to_tensor(value, dtype_hint=spec.dtype)
        elif isinstance(value, CompositeTensor) and not spec.is_compatible_with(value):
            value = with_variables_read(value)
        fits = spec.is_compatible_with(value)
    except (TypeError, ValueError):
        fits = False
    if not fits:
        shown = (
            f"a {value.dtype.name} tensor of shape {value.shape}"
            if isinstance(value, Tensor | TensorSpec)
            else repr(value)
        )
        raise ArgumentMismatch(f"`{label}` must be {spec}, as `input_signature` says, but is {shown}.")
    return value


def declared_shapes(input_signature: Sequence[Any]) -> tuple[Shape, ...]:
    """Those of the tensors of a call that fits `input_signature`. Variables among the parts of a value have none."""
    parts = nest.flatten(input_signature, expand_composites=True)
    return tuple(part.shape._dims for part in parts if isinstance(part, TensorSpec))


class ArgumentMismatch(TypeError, ValueError):
    """TensorFlow has raised each of these for an argument that does not fit a signature."""


def _is_shallow(spec: Sized, value: object) -> bool:
    """Whether the two match at their top level. Below that a list may be the value of one tensor."""
    if isinstance(spec, dict):
        return isinstance(value, dict) and spec.keys() == value.keys()
    return isinstance(value, list | tuple) and len(spec) == len(value)


def _like(model: Any, items: list[object]) -> object:
    return type(model)(*items) if hasattr(model, "_fields") else type(model)(items)
