"""The ops on the variables of TensorFlow 1. Each is its twin for resource variables, and gives the handle back."""

from __future__ import annotations

import inspect
from typing import Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.applying import apply_entry
from tenfold._src.tf_ops.signatures import signature_of
from tenfold._src.tf_ops.table import entry

_OPTIMIZERS = "Adadelta Adagrad AdagradDA AdagradV2 CenteredRMSProp Ftrl FtrlV2 Momentum ProximalAdagrad RMSProp"
_PREFIXED = [
    *(
        f"{kind}{name}"
        for kind in ("Apply", "SparseApply")
        for name in [*_OPTIMIZERS.split(), "ProximalGradientDescent"]
    ),
    *(f"Apply{name}" for name in ("AdaMax", "Adam", "AddSign", "GradientDescent", "PowerSign")),
    *(f"{kind}{name}" for kind in ("Scatter", "ScatterNd") for name in ("Add", "Max", "Min", "Sub", "Update")),
    *("ScatterDiv", "ScatterMul", "StridedSliceAssign", "CountUpTo"),
]
_TWINS = {
    **{op: f"Resource{op}" for op in _PREFIXED},
    **{op: f"{op}VariableOp" for op in ("Assign", "AssignAdd", "AssignSub")},
    "IsVariableInitialized": "VarIsInitializedOp",
}


def _declare(op: str, twin: str) -> None:
    def function(*inputs: Tensor, **attributes: Any) -> Any:
        results = apply_entry(twin, inputs, {"dtype": attributes.get("T"), **attributes})
        return results[0] if results else inputs[0]

    names = signature_of(op).attributes
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    entry(op)(function)


for _pair in _TWINS.items():
    _declare(*_pair)
