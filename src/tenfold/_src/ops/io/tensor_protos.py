"""Tensors as `TensorProto` messages, and back."""

from __future__ import annotations

import io
import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.literals import MAX_RANK
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.io.strings import GIVES_STRINGS, as_strings, require_scalar, scalar_string
from tenfold._src.ops.rules import Array, Namespace, dtype_attribute
from tenfold._src.wire.varints import read_varints

# A message may list fewer values than its shape takes. The last is repeated to fill at most so many bytes.
MAX_FILLED_BYTES = 1 << 28

# The list that holds each dtype's elements, if it is not `int_val`, and the type as which they are viewed there.
_LISTS: dict[DType, tuple[str, Any]] = {
    dtypes.float16: ("half_val", np.uint16),
    dtypes.bfloat16: ("half_val", np.uint16),
    dtypes.float32: ("float_val", np.float32),
    dtypes.float64: ("double_val", np.float64),
    dtypes.complex64: ("scomplex_val", np.float32),
    dtypes.complex128: ("dcomplex_val", np.float64),
    dtypes.int64: ("int64_val", np.int64),
    dtypes.uint32: ("uint32_val", np.uint32),
    dtypes.uint64: ("uint64_val", np.uint64),
    dtypes.bool: ("bool_val", np.bool_),
    dtypes.string: ("string_val", object),
    **dict.fromkeys(dtypes.FLOAT8, ("float8_val", np.uint8)),
}
# Those that `make_tensor_proto` always lists, as TensorFlow's does.
_NEVER_PACKED = {dtypes.bool, dtypes.string, dtypes.uint16, *dtypes.COMPLEX}


def _list_of(dtype: DType) -> tuple[str, Any]:
    return _LISTS.get(dtype, ("int_val", dtype.numpy))


def to_proto(array: Array, dims: Any = None, packed: bool = True) -> Any:
    """`array` as a `TensorProto`, of the shape `dims` if that is given. Unless `packed`, elements are listed."""
    from tenfold._src.wire import protos

    dtype = dtypes.BY_NUMPY[array.dtype]
    shape = {"dim": [{"size": size} for size in (array.shape if dims is None else dims)]}
    proto = protos.TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=shape)
    if packed and dtype is not dtypes.string:
        proto.tensor_content = array.tobytes()
    elif dtype in dtypes.FLOAT8:
        proto.float8_val = array.tobytes()
    else:
        field, stored = _list_of(dtype)
        getattr(proto, field).extend(np.ravel(array).view(stored).tolist())
    return proto


def make_tensor_proto(
    values: Any, dtype: Any = None, shape: Any = None, verify_shape: bool = False, allow_broadcast: bool = False
) -> Any:
    """A `TensorProto` of `values`. If `shape` has room for more, the last value stands for the rest."""
    if allow_broadcast and verify_shape:
        raise ValueError("`allow_broadcast` and `verify_shape` cannot both be set.")
    if hasattr(values, "tensor_content"):
        return values
    with graph_scope(None):
        tensor = convert_to_tensor(np.asarray(values) if isinstance(values, Tensor) else values, dtype)
    array = np.asarray(tensor)
    dims = array.shape if shape is None else tuple(int(size) for size in shape)
    count = math.prod(dims)
    if (verify_shape and array.shape != dims) or (allow_broadcast and array.size not in (1, count)):
        raise TypeError(f"The values have shape {array.shape}, but {dims} was expected.")
    if array.size > count:
        raise ValueError(f"The shape {dims} has room for {count} elements, but got {array.size}.")
    return to_proto(array, dims, packed=array.size == count > 1 and tensor.dtype not in _NEVER_PACKED)


def make_ndarray(tensor: Any) -> Array:
    """The NumPy array that a `TensorProto` holds."""
    return array_of(tensor, math.inf)


def parsed(serialized: bytes, max_filled_bytes: int) -> Array:
    """The array in a serialised `TensorProto`."""
    from google.protobuf.message import DecodeError

    from tenfold._src.wire import protos

    try:
        return array_of(protos.TensorProto.FromString(serialized), max_filled_bytes)
    except (DecodeError, TypeError, ValueError, OverflowError) as error:
        raise errors.invalid(f"This is no serialized tensor: {error}") from None


def array_of(tensor: Any, max_filled_bytes: float) -> Array:
    dtype = dtypes.as_dtype(tensor.dtype)
    dims = [dim.size for dim in tensor.tensor_shape.dim]
    if not dtype.is_numpy_compatible:
        raise TypeError(f"A tensor of dtype {dtype.name} has no NumPy value.")
    if len(dims) > MAX_RANK:
        raise ValueError(f"A tensor has at most {MAX_RANK} axes, but this one has {len(dims)}.")
    if min(dims, default=0) < 0 or tensor.tensor_shape.unknown_rank:
        raise ValueError(f"A stored tensor needs a known shape, but has {dims}.")
    count = math.prod(dims)
    if content := tensor.tensor_content:
        values = _strings_in(content, count) if dtype is dtypes.string else np.frombuffer(content, dtype.numpy).copy()
        return values.reshape(dims)
    field, stored = _list_of(dtype)
    values = np.array(list(getattr(tensor, field)), stored).view(dtype.numpy)
    if values.size >= count:
        return values.reshape(dims)
    if (count - values.size) * values.itemsize > max_filled_bytes:
        raise ValueError(
            f"Filling the shape {dims} from {values.size} values is over the limit of {max_filled_bytes} bytes."
        )
    filled = np.full(count, values[-1:] if values.size else b"" if dtype is dtypes.string else 0, dtype.numpy)
    filled[: values.size] = values
    return filled.reshape(dims)


def _strings_in(content: bytes, count: int) -> Array:
    """Packed strings are their lengths, and then their bytes."""
    lengths, start = read_varints(content, 0, count)
    if start + sum(lengths) != len(content):
        raise ValueError("The lengths of the strings do not add up.")
    return np.fromiter(map(io.BytesIO(content[start:]).read, lengths), object, count)


class SerializeTensor(Op, name="SerializeTensor"):
    host_only = any_rank = True
    dtypes = dtypes.COMPILABLE | dtypes.STRING
    dtype = staticmethod(GIVES_STRINGS)

    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        return scalar_string(to_proto(x).SerializeToString())

    @staticmethod
    def shape(x: Operand) -> Shape:
        return ()


class ParseTensor(Op, name="ParseTensor"):
    host_only = any_rank = True
    dtypes = dtypes.STRING
    dtype = staticmethod(dtype_attribute)

    @staticmethod
    def kernel(xp: Namespace, serialized: Array, *, dtype: DType) -> Array:
        array = parsed(serialized.item(), MAX_FILLED_BYTES)
        if array.dtype != dtype.numpy:
            raise errors.invalid(f"The tensor is {dtypes.BY_NUMPY[array.dtype].name}, but `out_type` is {dtype.name}.")
        return array

    @staticmethod
    def shape(serialized: Operand, *, dtype: DType) -> Shape:
        require_scalar(serialized, "serialized")
        return None


def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    """`tensor` as one string, which `parse_tensor` reads."""
    return apply(SerializeTensor, convert_to_tensor(tensor))


def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    """The tensor that `serialize_tensor` wrote, which must have the dtype `out_type`."""
    return apply(ParseTensor, as_strings(serialized), dtype=dtypes.as_dtype(out_type))
