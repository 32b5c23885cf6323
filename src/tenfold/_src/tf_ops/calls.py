"""Calls of TensorFlow's ops as Python makes them: inputs become tensors, and tell the attributes that they can."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_like, convert_to_tensor, own_dtype
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.flow.cells import Cell
from tenfold._src.tf_ops.flow.variants import Variant
from tenfold._src.tf_ops.signatures import signature_of


def bound(name: str, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> tuple[list[Tensor], dict[str, Any]]:
    """All the inputs in one list, and a value for every attribute. `inputs` has a value or a list for each input."""
    signature = signature_of(name)
    if unknown := attributes.keys() - signature.attributes.keys():
        raise TypeError(f"{name} has no attribute `{min(unknown)}`.")
    if len(inputs) != len(signature.inputs):
        raise TypeError(f"{name} takes the inputs {[each.name for each in signature.inputs]}, but got {len(inputs)}.")
    found = dict(attributes)
    groups = [list(given) if each.is_list else [given] for each, given in zip(signature.inputs, inputs, strict=True)]
    for argument, group in zip(signature.inputs, groups, strict=True):
        if argument.count:
            found.setdefault(argument.count, len(group))
        if not isinstance(argument.dtype, str):
            continue
        if argument.is_list and not argument.count:
            found.setdefault(argument.dtype, tuple(_own_dtype(each) or convert_to_tensor(each).dtype for each in group))
        elif dtype := next(filter(None, map(_own_dtype, group)), None):
            found.setdefault(argument.dtype, dtype)
    tensors = []
    for argument, group in zip(signature.inputs, groups, strict=True):
        if isinstance(argument.dtype, str) and argument.dtype not in found and group:
            hint = signature.defaults.get(argument.dtype, dtypes.int32 if argument.name == "shape" else None)
            found[argument.dtype] = convert_to_tensor(group[0], dtype_hint=hint).dtype
        if isinstance(argument.dtype, str) and argument.dtype not in {**signature.defaults, **found}:
            raise errors.invalid(f"{name} needs at least one tensor in `{argument.name}`.")
        wanted = signature.dtypes_of(argument, {**signature.defaults, **found}) if group or argument.is_list else []
        if len(wanted) != len(group):
            raise errors.also_as(errors.invalid(f"{name} needs {len(wanted)} of `{argument.name}`."), ValueError)
        tensors += [_converted(name, argument.name, *pair) for pair in zip(group, wanted, strict=True)]
    found = {**signature.defaults, **found}
    if missing := signature.attributes.keys() - found.keys():
        raise TypeError(f"{name} needs the attribute `{min(missing)}`.")
    return tensors, found


def _own_dtype(value: Any) -> dtypes.DType | None:
    return value.dtype if isinstance(value, Variant | Cell) else own_dtype(value)


def _converted(op: str, name: str, value: Any, dtype: dtypes.DType) -> Tensor:
    tensor: Any = value if isinstance(value, Variant | Cell) else convert_like(value, dtype)
    # The handle of a table or an iterator is a variant here.
    if tensor.dtype != dtype and not (dtype is dtypes.resource and tensor.dtype is dtypes.variant):
        message = f"The input `{name}` of {op} must be {dtype.name}, but is {tensor.dtype.name}."
        raise errors.also_as(errors.invalid(message), TypeError)
    return tensor
