"""`tf.types.experimental`."""

import inspect as _inspect

import numpy as _np

from tenfold._src.core.tensor import TensorLike as _TensorOrVariable
from tenfold._src.staging import function as _function
from tenfold._src.staging.concrete import ConcreteFunction as ConcreteFunction
from tenfold._src.staging.trace_types import SupportsTracingProtocol as SupportsTracingProtocol, TraceType as TraceType

FunctionType = _inspect.Signature
PolymorphicFunction = _function._Staged

AtomicFunction = ConcreteFunction
GenericFunction = PolymorphicFunction
Callable = PolymorphicFunction | ConcreteFunction
# `isinstance` takes no type arguments.
_Sequence = tuple | list  # type: ignore[type-arg]
TensorLike = _TensorOrVariable | int | float | bool | str | bytes | complex | _Sequence | _np.ndarray | _np.generic
