"""Reading and writing variables."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import OPS
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.exporting.rules.slicing import strided
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as

written_as(Decrement="Sub", Increment="AddV2", VariableHasValue="VarIsInitializedOp")

_STEPS = {"Increment": "AssignAddVariableOp", "Decrement": "AssignSubVariableOp"}
# What follows "ResourceScatter" in the name of TensorFlow's op.
_SCATTERS = {
    "ScatterAdd": "Add",
    "ScatterDivide": "Div",
    "ScatterMax": "Max",
    "ScatterMin": "Min",
    "ScatterMultiply": "Mul",
    "ScatterSubtract": "Sub",
    "ScatterUpdate": "Update",
}


@rule("ReadVariable")
def read(handle: Tensor) -> Any:
    return raw.ReadVariableOp(handle, dtype=handle.dtype.element)


@rule("AssignVariable", "InitialiseVariable")
def assign(handle: Tensor, value: Tensor) -> None:
    raw.AssignVariableOp(handle, value)


@rule("UpdateVariable")
def update(handle: Tensor, *operands: Tensor, by: str, settings: Any) -> None:
    attrs = dict(settings)
    is_plain_scatter = by in _SCATTERS and not any(attrs.values())
    if by in _STEPS:
        getattr(raw, _STEPS[by])(handle, *operands)
    elif by == "IndexSet":
        bounds, masks = strided(attrs["key"], operands[1:])
        raw.ResourceStridedSliceAssign(handle, *bounds, operands[0], **masks)
    elif is_plain_scatter and (_SCATTERS[by] in ("Mul", "Div") or (operands[1].dims or ())[-1:] == (1,)):
        getattr(raw, f"ResourceScatter{_SCATTERS[by]}")(handle, tf.squeeze(operands[1], -1), operands[0])
    elif is_plain_scatter and (operands[1].ndim or 0) > 1:
        getattr(raw, f"ResourceScatterNd{_SCATTERS[by]}")(handle, operands[1], operands[0])
    else:
        assign(handle, apply(OPS[by], variables.read(handle), *operands, **attrs))
