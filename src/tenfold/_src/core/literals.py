"""TensorFlow's rules for turning Python and NumPy values into arrays."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, pieces
from tenfold._src.core.backend import HostArray
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Dimension, TensorShape

MAX_RANK = 64
_FLOAT32_MAX = float(np.finfo(np.float32).max)
# The kinds of dtype that each kind of Python value may become.
_TARGETS = {
    "bool": dtypes.COMPILABLE,
    "int": dtypes.NUMERIC | dtypes.FLOAT8 | dtypes.QUANTIZED,
    "float": dtypes.INEXACT | dtypes.FLOAT8,
    "complex": dtypes.COMPLEX,
    "string": dtypes.STRING,
}
_KINDS: tuple[tuple[str, Any], ...] = (
    ("bool", bool | np.bool_),
    ("int", int | np.integer | Dimension),
    ("float", float | np.floating | dtypes.bfloat16.as_numpy_dtype),
    ("complex", complex | np.complexfloating),
    ("string", str | bytes),
)
_LARGE = 2**14


def is_sequence(value: object) -> bool:
    return isinstance(value, (list, tuple)) or (isinstance(value, Sequence) and not isinstance(value, (str, bytes)))


def is_array_like(value: object) -> bool:
    """Whether it is another library's array, such as a pandas series or a Pillow image."""
    kind = type(value)
    return (hasattr(kind, "__array__") or hasattr(kind, "__array_interface__")) and not isinstance(value, np.generic)


def from_array(array: HostArray, dtype: DType | None) -> tuple[HostArray, DType]:
    """A private copy of a NumPy array. Unlike a Python number, it may be cast to any numeric dtype."""
    if array.dtype.kind in "OSUT":
        converted, found = from_python(array.tolist(), dtype or (None if array.size else dtypes.string))
        return (converted if array.size else converted.reshape(array.shape)), found
    own = dtypes.BY_NUMPY.get(array.dtype) or dtypes.BY_NUMPY.get(array.dtype.newbyteorder("="))
    if own is None:
        raise ValueError(f"Cannot convert a NumPy array of dtype {array.dtype} to a tensor.")
    if dtype is None or dtype is own:
        return aligned_copy(array, own.numpy), own
    if not (dtype in dtypes.COMPILABLE or dtype.is_quantized) or (own.is_complex and not dtype.is_complex):
        raise TypeError(f"Cannot convert a NumPy array of dtype {array.dtype} to a tensor of dtype {dtype.name}.")
    with np.errstate(all="ignore"):
        return aligned_copy(array, dtype.numpy), dtype


def aligned_copy(array: HostArray, dtype: np.dtype[Any]) -> HostArray:
    """A large copy starts on a boundary of 64 bytes, since XLA can then read it in place on every call."""
    if array.size < _LARGE:
        return np.array(array, dtype, order="C")
    aligned = pieces.empty(array.shape, dtype)
    pieces.assign(aligned, array)
    return aligned


def from_python(value: object, dtype: DType | None) -> tuple[HostArray, DType]:
    """The array for a Python scalar or for nested sequences of scalars and arrays."""
    types: set[type] = set()
    _collect_types(value, types, 0)
    kinds = {_kind_of(element_type, value) for element_type in types}
    if len(kinds) > 1 and not kinds <= {"int", "float", "complex"}:
        raise ValueError(f"Cannot convert {reprlib.repr(value)} to a tensor: it mixes {' and '.join(sorted(kinds))}.")
    kind = next((name for name, _ in reversed(_KINDS) if name in kinds), None)
    if dtype is not None and kind is not None and dtype not in _TARGETS[kind]:
        raise TypeError(f"Cannot convert {reprlib.repr(value)} to a tensor of dtype {dtype.name}.")
    if dtypes.string is dtype or kind == "string":
        return _strings(value, types), dtypes.string
    try:
        wide = np.array(value, _widest(kind, dtype))
    except OverflowError:
        raise ValueError(f"Cannot convert {reprlib.repr(value)} to a tensor: an integer is out of range.") from None
    except ValueError:
        raise _not_rectangular(value) from None
    dtype = dtype or _default_dtype(kind, types, wide)
    with np.errstate(all="ignore"):
        return wide.astype(dtype.numpy, copy=False), dtype


def _collect_types(value: Any, types: set[type], depth: int) -> None:
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "O":
            _collect_types(value.tolist(), types, depth)
        else:
            types.add(value.dtype.type)
    elif is_array_like(value):
        _collect_types(np.asarray(value), types, depth)
    elif not is_sequence(value) and not isinstance(value, TensorShape):
        types.add(type(value))
    elif depth >= MAX_RANK:
        raise ValueError(f"Cannot convert a sequence nested more than {MAX_RANK} deep to a tensor.")
    elif (found := set(map(type, value))) <= {int, float, bool, str, bytes}:
        types |= found
    else:
        for item in value:
            _collect_types(item, types, depth + 1)


def _kind_of(element_type: type, value: object) -> str:
    for kind, classes in _KINDS:
        if issubclass(element_type, classes):
            return kind
    raise ValueError(
        f"Cannot convert {reprlib.repr(value)} to a tensor: values of type {element_type.__name__} are not supported."
    )


def _widest(kind: str | None, dtype: DType | None) -> type[np.generic]:
    if kind == "complex":
        return np.complex128
    if kind in ("float", None) or (dtype is not None and dtype.is_differentiable):
        return np.float64
    return np.uint64 if dtype is dtypes.uint64 else np.int64


def _default_dtype(kind: str | None, types: set[type], wide: HostArray) -> DType:
    if kind == "bool":
        return dtypes.bool
    if kind == "int":
        return dtypes.int32 if np.array_equal(wide, wide.astype(np.int32)) else dtypes.int64
    if kind == "complex":
        return dtypes.complex128
    # A NumPy float among the elements keeps its precision. A NumPy integer does not.
    for candidate in (dtypes.float64, dtypes.float32, dtypes.bfloat16, dtypes.float16):
        if candidate.as_numpy_dtype in types:
            return candidate
    if np.any(np.isfinite(wide) & (np.abs(wide) > _FLOAT32_MAX * (1 + 2**-25))):
        raise ValueError("A Python float is out of range for float32. Pass `dtype=tf.float64`.")
    return dtypes.float32


def _strings(value: object, types: set[type]) -> HostArray:
    array = np.array(value, object)
    texts = array.ravel().tolist()
    if not all(issubclass(kind, str | bytes) for kind in set(map(type, texts))):
        raise _not_rectangular(value)
    encoded = (text.encode() if isinstance(text, str) else bytes(text) for text in texts)
    return np.fromiter(map(str.encode, texts) if types == {str} else encoded, object, len(texts)).reshape(array.shape)


def _not_rectangular(value: object) -> ValueError:
    return ValueError(f"Cannot convert the non-rectangular sequence {reprlib.repr(value)} to a tensor.")
