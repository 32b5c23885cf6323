"""The attributes of nodes, between `AttrValue` messages and the Python values that entries and rules use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.ops.io import tensor_protos

# The field of `AttrValue` for each kind, where that is not the kind's own name.
_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
# What is added to a dtype's number to mark a variable of TensorFlow 1.
_REFERENCE = 100


def read_dtype(number: int) -> DType:
    return dtypes.as_dtype(number - _REFERENCE if number > _REFERENCE else number)


def read_shape(proto: Any) -> Shape:
    return None if proto.unknown_rank else shapes.as_shape([None if each.size < 0 else each.size for each in proto.dim])


def shape_proto(shape: Shape) -> dict[str, Any]:
    """The fields of a `TensorShapeProto`."""
    if shape is None:
        return {"unknown_rank": True}
    return {"dim": [{"size": -1 if size is None else size} for size in shape]}


def read_tensor(proto: Any) -> EagerTensor:
    return EagerTensor(tensor_protos.array_of(proto, tensor_protos.MAX_FILLED_BYTES), read_dtype(proto.dtype))


def as_bytes(text: str | bytes) -> bytes:
    """The bytes of a string attribute, which need not be UTF-8."""
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


_READERS: dict[str, Callable[[Any], Any]] = {
    "string": lambda data: data.decode(errors="surrogateescape"),
    "type": lambda number: read_dtype(number) if number else None,
    "shape": read_shape,
    "tensor": read_tensor,
}
_WRITERS: dict[str, Callable[[Any], Any]] = {
    "string": as_bytes,
    "int": int,
    "float": float,
    "bool": bool,
    "type": lambda dtype: dtype.as_datatype_enum,
    "shape": shape_proto,
    "tensor": lambda tensor: tensor_protos.to_proto(tensor.array),
}


def read(kind: str, value: Any, function_of: Callable[[Any], Any]) -> Any:
    """Text is `str` and a list is a tuple. `function_of` gives what stands for a `NameAttrList`."""
    item = kind.removeprefix("list(").removesuffix(")")
    convert = function_of if item == "func" else _READERS.get(item, lambda plain: plain)
    field = _FIELDS.get(item, item)
    return convert(getattr(value, field)) if item == kind else tuple(map(convert, getattr(value.list, field)))


def written(kind: str, value: Any, name_of: Callable[[Any], str]) -> dict[str, Any]:
    """The fields of the `AttrValue`. `name_of` gives the name in the library of what stands for a function."""
    item = kind.removeprefix("list(").removesuffix(")")
    convert = (lambda function: {"name": name_of(function)}) if item == "func" else _WRITERS[item]
    field = _FIELDS.get(item, item)
    return {field: convert(value)} if item == kind else {"list": {field: list(map(convert, value))}}
