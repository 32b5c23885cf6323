"""Element types, and the sets of them that ops accept."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Iterable
from typing import Any

import ml_dtypes
import numpy as np


class DType:
    """The type of a tensor's elements. There is one instance per type, so `is` compares them."""

    def __new__(cls, type_enum: object) -> DType:
        return as_dtype(type_enum)

    def _describe(self, name: str, numpy_type: type, enum: int, kind: str, element: DType | None) -> None:
        self.name = name
        self.numpy: np.dtype[Any] = np.dtype(numpy_type)
        self.as_numpy_dtype = numpy_type
        self.as_datatype_enum = enum
        self.is_bool = kind == "bool"
        self.is_integer = kind in ("signed", "unsigned")
        self.is_unsigned = kind == "unsigned"
        self.is_floating = kind in ("floating", "storage")
        self.is_complex = kind == "complex"
        self.is_quantized = kind == "quantized"
        self.is_numeric = self.is_integer or self.is_floating or self.is_complex
        self.is_numpy_compatible = kind != "opaque"
        # A variable's handle has a dtype of its own, which remembers that of the variable.
        self.element = element
        self.is_differentiable: builtins.bool = (
            element.is_differentiable if element else kind in ("floating", "complex")
        )

    @property
    def base_dtype(self) -> DType:
        return self

    @property
    def real_dtype(self) -> DType:
        return {complex64: float32, complex128: float64}.get(self, self)

    @property
    def size(self) -> int:
        """The bytes that one element takes, or 0 where that varies."""
        return 0 if self.numpy.hasobject else self.numpy.itemsize

    @property
    def min(self) -> Any:
        return self._range().min

    @property
    def max(self) -> Any:
        return self._range().max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The range of intensities that an image of this type holds."""
        if self.is_bool:
            return False, True
        if not self.is_integer and not self.is_floating:
            raise ValueError(f"{self.name} has no intensity limits.")
        return 0, self.max if self.is_integer else 1

    def _range(self) -> Any:
        if self.is_integer:
            return np.iinfo(self.numpy)
        if self.is_floating:
            return ml_dtypes.finfo(self.numpy)
        raise TypeError(f"{self.name} has no smallest or largest value.")

    def is_compatible_with(self, other: object) -> builtins.bool:
        """Whether `other` names this dtype."""
        return self == as_dtype(other)

    def is_subtype_of(self, other: object) -> builtins.bool:
        """Whether `other` is this dtype: none is a subtype of another."""
        return self == other

    def most_specific_common_supertype(self, others: Iterable[object]) -> DType | None:
        """This dtype if all of `others` are it, and otherwise `None`."""
        return self if all(self == other for other in others) else None

    def __int__(self) -> int:
        return self.as_datatype_enum

    def __eq__(self, other: object) -> builtins.bool:
        if isinstance(other, DType):
            # Users know the dtype of every handle as plain `resource`.
            return self is other or (self.name == other.name and not (self.element and other.element))
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"

    def __reduce__(self) -> tuple[object, ...]:
        return (handle_of, (self.element,)) if self.element else (as_dtype, (self.name,))


def _declare(name: str, numpy_type: type, enum: int, kind: str, element: DType | None = None) -> DType:
    dtype = object.__new__(DType)
    dtype._describe(name, numpy_type, enum, kind, element)
    return dtype


float16 = _declare("float16", np.float16, 19, "floating")
bfloat16 = _declare("bfloat16", ml_dtypes.bfloat16, 14, "floating")
float32 = _declare("float32", np.float32, 1, "floating")
float64 = _declare("float64", np.float64, 2, "floating")
# Values can be cast to and from these, and moved about. They have no arithmetic, and no gradient passes them.
float8_e4m3fn = _declare("float8_e4m3fn", ml_dtypes.float8_e4m3fn, 25, "storage")
float8_e5m2 = _declare("float8_e5m2", ml_dtypes.float8_e5m2, 24, "storage")
complex64 = _declare("complex64", np.complex64, 8, "complex")
complex128 = _declare("complex128", np.complex128, 18, "complex")
int8 = _declare("int8", np.int8, 6, "signed")
int16 = _declare("int16", np.int16, 5, "signed")
int32 = _declare("int32", np.int32, 3, "signed")
int64 = _declare("int64", np.int64, 9, "signed")
uint8 = _declare("uint8", np.uint8, 4, "unsigned")
uint16 = _declare("uint16", np.uint16, 17, "unsigned")
uint32 = _declare("uint32", np.uint32, 22, "unsigned")
uint64 = _declare("uint64", np.uint64, 23, "unsigned")
# Integers that stand for scaled numbers. They can be made, moved about and bitcast, and have no arithmetic.
qint8 = _declare("qint8", np.int8, 11, "quantized")
qint16 = _declare("qint16", np.int16, 15, "quantized")
qint32 = _declare("qint32", np.int32, 13, "quantized")
quint8 = _declare("quint8", np.uint8, 12, "quantized")
quint16 = _declare("quint16", np.uint16, 16, "quantized")
bool = _declare("bool", np.bool_, 10, "bool")
string = _declare("string", object, 7, "string")
resource = _declare("resource", object, 20, "opaque")
variant = _declare("variant", object, 21, "opaque")
half, double = float16, float64

HALF = frozenset({float16, bfloat16})
FLOATING = HALF | {float32, float64}
COMPLEX = frozenset({complex64, complex128})
SIGNED = frozenset({int8, int16, int32, int64})
UNSIGNED = frozenset({uint8, uint16, uint32, uint64})
INTEGER = SIGNED | UNSIGNED
INDEX = frozenset({int32, int64})
INEXACT = FLOATING | COMPLEX
REAL = FLOATING | INTEGER
NUMERIC = REAL | COMPLEX
BOOL = frozenset({bool})
STRING = frozenset({string})
FLOAT8 = frozenset({float8_e4m3fn, float8_e5m2})
QUANTIZED = frozenset({qint8, qint16, qint32, quint8, quint16})
COMPILABLE = NUMERIC | BOOL | FLOAT8

BY_NUMPY: dict[np.dtype[Any], DType] = {dtype.numpy: dtype for dtype in (*COMPILABLE, string)}
_NAMED = (*COMPILABLE, *QUANTIZED, string, resource, variant)
_BY_NAME = {dtype.name: dtype for dtype in _NAMED} | {"half": half, "float": float32, "double": double}
_BY_ENUM = {dtype.as_datatype_enum: dtype for dtype in _NAMED}
_BY_PYTHON_TYPE = {float: float32, builtins.bool: bool, int: int64, str: string, bytes: string}


@functools.cache
def handle_of(element: DType) -> DType:
    """The dtype of the handle of a variable that holds `element`."""
    return _declare("resource", object, 20, "opaque", element)


def as_dtype(type_value: Any) -> DType:
    """The `DType` for a name, a NumPy or Python type, or a number from TensorFlow's `DataType` enum."""
    if isinstance(type_value, DType):
        return type_value
    found = None
    if isinstance(type_value, str):
        found = _BY_NAME.get(type_value)
    elif isinstance(type_value, int):
        found = _BY_ENUM.get(type_value)
    elif isinstance(type_value, type) and type_value in _BY_PYTHON_TYPE:
        found = _BY_PYTHON_TYPE[type_value]
    elif isinstance(type_value, type | np.dtype) or isinstance(getattr(type_value, "dtype", None), np.dtype):
        numpy_dtype = np.dtype(type_value if isinstance(type_value, type | np.dtype) else type_value.dtype)
        found = string if numpy_dtype.kind in "SU" else BY_NUMPY.get(numpy_dtype.newbyteorder("="))
    if found is None:
        raise TypeError(f"{type_value!r} is not a dtype. Pass one such as tf.float32, 'int64' or np.uint8.")
    return found
