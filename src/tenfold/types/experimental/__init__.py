"""`tf.types.experimental`."""

from inspect import Signature as FunctionType

import numpy as _np

from tenfold._src.core.tensor import TensorLike as _TensorOrVariable
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.staging.function import _Staged as PolymorphicFunction
from tenfold._src.staging.trace_types import SupportsTracingProtocol, TraceType

AtomicFunction = ConcreteFunction
GenericFunction = PolymorphicFunction
Callable = PolymorphicFunction | ConcreteFunction
# `isinstance` takes no type arguments.
_Sequence = tuple | list  # type: ignore[type-arg]
TensorLike = _TensorOrVariable | int | float | bool | str | bytes | complex | _Sequence | _np.ndarray | _np.generic

__all__ = [
    "AtomicFunction",
    "Callable",
    "ConcreteFunction",
    "FunctionType",
    "GenericFunction",
    "PolymorphicFunction",
    "SupportsTracingProtocol",
    "TensorLike",
    "TraceType",
]
