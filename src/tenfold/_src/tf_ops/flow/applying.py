"""Applying an op to inputs of which some may be lists or other variants."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.ops.array.identity import stop_gradient
from tenfold._src.tf_ops.applying import apply_entry
from tenfold._src.tf_ops.flow.variants import Variant, form_of

# The entries of these ops, and of those whose names start so, take variants as they are. Others take tensors.
_PASSING = ("Identity", "IdentityN", "Snapshot", "If", "Case", "While", "For", "PartitionedCall")
_FAMILIES = ("TensorList", "Optional", "Stack", "RaggedTensor")


def apply_to_any(op: str, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> list[Any]:
    if not any(isinstance(each, Variant) for each in inputs):
        return apply_entry(op, inputs, attributes)
    # Gradients apply these three to variants.
    if op == "AddN":
        return [functools.reduce(operator.add, inputs)]
    if op == "ZerosLike":
        return [each.zeros_like() for each in inputs]
    if op == "StopGradient":
        return [form_of(each).build(map(stop_gradient, form_of(each).flatten(each))) for each in inputs]
    if op.removeprefix("Stateless").removeprefix("Stateful") not in _PASSING and not op.startswith(_FAMILIES):
        inputs = [each.as_tensor() if isinstance(each, Variant) else each for each in inputs]
    return apply_entry(op, inputs, attributes)
