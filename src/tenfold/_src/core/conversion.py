"""Turning anything that stands for a tensor into one."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, literals
from tenfold._src.core.backend import routing
from tenfold._src.core.buffers import Value
from tenfold._src.core.context import call_followed, context
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.op import OPS
from tenfold._src.core.overloads import Irregular
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import EagerTensor, Tensor, TensorLike

_converters: list[tuple[int, Any, Callable[..., Any]]] = []
_PLAIN = frozenset({int, float, bool, complex, str, bytes, np.ndarray})


def convert_to_tensor(
    value: object, dtype: object = None, dtype_hint: object = None, name: str | None = None
) -> Tensor:
    """`value` as a tensor: of `dtype` if that is given, and otherwise of `dtype_hint` if that is possible."""
    if dtype is None and type(value) is EagerTensor:
        return value
    if dtype is None and dtype_hint is not None:
        try:
            return _convert(value, as_dtype(dtype_hint))
        except (TypeError, ValueError):
            pass
    wanted = None if dtype is None else as_dtype(dtype)
    tensor = _convert(value, wanted, cast_items=wanted is not None)
    if wanted is not None and tensor.dtype is not wanted:
        raise ValueError(
            f"A tensor of dtype {wanted.name} is needed, but this one has dtype {tensor.dtype.name}. "
            f"Convert it with `tf.cast(x, {wanted!r})`."
        )
    return tensor


def _convert(value: Any, dtype: DType | None, cast_items: bool = False) -> Tensor:
    """A value that has a dtype of its own keeps it. So does one in a list, unless `cast_items` is set."""
    if isinstance(value, Tensor):
        return value
    kind = type(value)
    if (kind is float or kind is int) and -1e4 < value < 1e4:
        # By far the commonest case. Numbers this small cannot overflow a floating-point dtype.
        dtype = dtype or (dtypes.float32 if kind is float else dtypes.int32)
        if dtype.is_floating or (kind is int and dtype in dtypes.INDEX):
            return from_array(np.array(value, dtype.numpy), dtype)
    if kind is np.ndarray and context.journal and (fed := context.journal.array_as_input(value, dtype)) is not None:
        return fed
    if kind not in _PLAIN:
        for _, base_type, converter in _converters:
            if isinstance(value, base_type):
                converted = call_followed(converter, value, dtype=dtype, name=None, as_ref=False)
                if converted is not NotImplemented:
                    return _convert(converted, dtype)
        if hasattr(kind, "__tf_tensor__"):
            convert = value.__tf_tensor__
            is_users = context.journal is not None and context.journal.is_users(kind.__tf_tensor__)
            if (converted := call_followed(convert, dtype, None) if is_users else convert(dtype, None)) is value:
                raise TypeError(f"A {kind.__module__}.{kind.__name__} is no tensor of tenfold's. Pass its `.numpy()`.")
            return _convert(converted, dtype)
        if isinstance(value, Irregular):
            raise ValueError(
                f"A dense tensor is needed here, but got a {kind.__name__}. Convert it with `{value._densified_by}`."
            )
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise ValueError(f"Cannot convert the partly known shape {value} to a tensor. Use `tf.shape(x)`.")
        value, dtype = value.as_list(), dtype or (None if value.rank else dtypes.int32)
    if literals.is_sequence(value):
        inner = _first_tensor(value, 0)
        if inner is not None:
            dtype = dtype if cast_items else own_dtype(inner) or dtype
            items = [_convert(item, dtype, cast_items) for item in value]
            if cast_items:
                items = [item if item.dtype is dtype else apply(OPS["Cast"], item, dtype=dtype) for item in items]
            return apply(OPS["Stack"], *items, axis=0)
    elif hasattr(value, "__array__") or literals.is_array_like(value):
        return from_array(*literals.from_array(np.asarray(value), dtype))
    return from_array(*literals.from_python(value, dtype))


def _first_tensor(items: Sequence[Any], depth: int) -> object:
    """The first thing in nested sequences that stands for a tensor, preferring one that has a dtype of its own."""
    if depth >= literals.MAX_RANK or set(map(type, items)) <= _PLAIN:
        return None
    found = None
    for item in items:
        inner = _first_tensor(item, depth + 1) if literals.is_sequence(item) else item
        if isinstance(inner, Irregular):
            return inner
        if hasattr(type(inner), "__tf_tensor__") or any(isinstance(inner, base) for _, base, _ in _converters):
            if own_dtype(inner) is not None:
                return inner
            found = inner
    return found


def from_array(array: Value, dtype: DType) -> Tensor:
    """A tensor that takes over `array`, which nothing may write to afterwards. In a trace it is a constant."""
    if context.graph is not None:
        return context.graph.constant(EagerTensor(array, dtype))
    if routing.is_on and context.device is not None:
        array = routing.router.move(array, context.device)
    return EagerTensor(array, dtype)


def own_dtype(value: object) -> DType | None:
    """The dtype of a tensor or variable. Python and NumPy values have none: they take that of the tensors they meet."""
    if isinstance(value, Tensor):
        return value.dtype
    dtype = getattr(value, "dtype", None) if hasattr(type(value), "__tf_tensor__") else None
    return None if dtype is None else as_dtype(dtype)


def convert_together(*values: object, dtype_hint: DType | None = None) -> list[Tensor]:
    """Convert the operands of one op. Those with no dtype of their own take that of the first that has one."""
    if len(values) == 2 and type(values[0]) is EagerTensor and type(values[1]) is EagerTensor:
        return [values[0], values[1]]
    dtype = next(filter(None, map(own_dtype, values)), None)
    tensors = []
    for value in values:
        tensors.append(convert_to_tensor(value, dtype_hint=dtype_hint) if dtype is None else _convert(value, dtype))
        dtype = dtype or tensors[0].dtype
    return tensors


def convert_like(value: object, dtype: DType) -> Tensor:
    """Convert an operand that should have `dtype`. A tensor of another dtype is left for the op to reject."""
    return value if isinstance(value, Tensor) else _convert(value, dtype)


def convert_at_full_width(value: object) -> Tensor:
    """Convert a value so that a Python number, or what stands for one in a trace, keeps all its 64 bits."""
    if own_dtype(value) is None:
        for dtype in (dtypes.int64, dtypes.float64):
            with contextlib.suppress(TypeError):
                return _convert(value, dtype)
    return convert_to_tensor(value)


def convert_index(value: object, what: str = "Indices") -> Tensor:
    """Convert sizes, offsets or indices: a tensor of int32 or int64. An empty list counts as int32."""
    empty = isinstance(value, list | tuple) and not value
    tensor = convert_to_tensor(value, dtypes.int32 if empty else None)
    if tensor.dtype not in dtypes.INDEX:
        raise errors.also_as(errors.invalid(f"{what} must be int32 or int64, but got {tensor.dtype.name}."), TypeError)
    return tensor


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """The value of `tensor` if it is known without running the graph, and otherwise `None`."""
    if not isinstance(tensor, Tensor):
        return None if is_tensor(tensor) else tensor
    operand = tensor.operand
    known = operand.partial if partial and operand.value is None else operand.value
    if known is None and context.journal and context.journal.reader:
        return context.journal.reader.arrays.value_of(tensor)
    return None if known is None else known.copy() if known.ndim else known[()]


def static_attribute(value: object, what: str) -> Any:
    """An argument that becomes an op's attribute, such as an axis: a Python scalar, a tuple of them, or `None`."""
    if value is None or type(value) is int:
        return value
    if isinstance(value, list | tuple | range | TensorShape):
        return tuple(static_attribute(item, what) for item in value)
    if hasattr(type(value), "__tf_tensor__"):
        tensor: Any = convert_to_tensor(value)
        value = get_static_value(tensor)
        if value is None and context.journal is not None:
            value = context.journal.questions.value_of(tensor, f"`{what}`")
        if value is None:
            tensor.refuse(TypeError, f"`{what}`", "Pass a constant.")
    if isinstance(value, np.ndarray | np.generic):
        return static_attribute(value.tolist(), what)
    return operator.index(value) if hasattr(value, "__index__") and not isinstance(value, bool) else value


def is_tensor(x: object) -> bool:
    """Whether `x` is a tensor, a variable, or another of the library's own tensor-like objects."""
    return isinstance(x, TensorLike) or bool(getattr(x, "is_tensor_like", False))


def register_tensor_conversion_function(
    base_type: Any, conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Have `conversion_func(value, dtype, name, as_ref)` convert instances of `base_type`. Low priorities go first."""
    if not callable(conversion_func):
        raise TypeError(f"`conversion_func` must be callable, but got {conversion_func!r}.")
    _converters.append((priority, base_type, conversion_func))
    _converters.sort(key=operator.itemgetter(0))
