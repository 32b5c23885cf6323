"""Constants, placeholders, calls, and ops that pass a value on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.autodiff.custom_gradient import CustomGradient, TracedBackward
from tenfold._src.core import errors
from tenfold._src.core.conversion import from_array
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import identity
from tenfold._src.tf_ops.table import entry


@entry("Const", "HostConst")
def constant(*, value: Tensor, dtype: DType) -> Tensor:
    if value.dtype is not dtype:
        raise errors.invalid(f"A constant of dtype {dtype.name} has a value of dtype {value.dtype.name}.")
    return from_array(value.array, dtype)


@entry("Identity", "IdentityN", "RefIdentity", "Snapshot", "DeepCopy", "GuaranteeConst", "PlaceholderWithDefault")
def same(x: Any) -> Any:
    return x


@entry("NoOp", "ControlTrigger")
def nothing() -> None:
    pass


@entry("PreventGradient")
def prevent_gradient(x: Tensor, *, message: str) -> Tensor:
    error = LookupError(f"The graph forbids this gradient. {message}")
    return apply_many(CustomGradient, x, x, count=1, arity=1, backward=TracedBackward.failing(error))[0]


@entry("StopGradient")
def stop_gradient(x: Any) -> Any:
    return identity.stop_gradient(x)


@entry("Placeholder", "PlaceholderV2")
def placeholder(*, dtype: DType, shape: Shape) -> Tensor:
    raise errors.invalid(f"You must feed a value for a placeholder of dtype {dtype.name} and shape {show(shape)}.")


@entry("PartitionedCall", "StatefulPartitionedCall")
def call(args: Sequence[Any], *, f: Callable[..., list[Any]]) -> list[Any]:
    return f(*args)
