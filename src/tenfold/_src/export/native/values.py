"""Python values as JSON and back: the attributes of ops, and the outlines of arguments and results."""

from __future__ import annotations

import dataclasses
import enum
import functools
import operator
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes, spec_registry
from tenfold._src.core.containers import NAMED_TUPLE, STORED_MAPPINGS, is_record, stored_name, stored_record
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, TensorShape
from tenfold._src.core.specs import TensorSpec, TypeSpec
from tenfold._src.data.dataset import DatasetSpec
from tenfold._src.data.host_ops import AsArray, AsStage, Fixed, ListOf
from tenfold._src.data.iterator import IteratorSpec
from tenfold._src.data.optional import OptionalSpec
from tenfold._src.data.runners import AsCallee
from tenfold._src.data.structure import NoneTensorSpec, Structure
from tenfold._src.export.native.first_release import Constructed
from tenfold._src.lib.extension_types.extension_type import ExtensionType, ExtensionTypeSpec
from tenfold._src.ops.array.indexed_slices import IndexedSlicesSpec
from tenfold._src.ops.control.loop import Layout
from tenfold._src.ops.control.tensor_array import TensorArraySpec
from tenfold._src.ops.io.examples import Column
from tenfold._src.ops.ragged.spec import RaggedTensorSpec
from tenfold._src.ops.sparse.sparse_tensor import SparseTensorSpec
from tenfold._src.staging.calls_seen import AnyNumber, AnyVariable
from tenfold._src.staging.values.proxies import Choice, Proxy
from tenfold._src.staging.values.structures import take_apart
from tenfold._src.state.variable_spec import VariableSpec

_HANDLE = "resource:"


class NotSavable(Exception):
    """A value cannot be written to a file. The message is a noun phrase that describes the value."""


@dataclasses.dataclass(frozen=True)
class Opaque:
    """Stands for an argument's value that a file cannot hold, such as a function that is its default."""

    label: str

    @classmethod
    def of(cls, value: Any) -> Opaque:
        if isinstance(value, enum.Enum):
            return cls(f"{type(value).__name__}.{value.name}")
        return value if isinstance(value, Opaque) else cls(getattr(value, "__name__", None) or type(value).__name__)

    def __repr__(self) -> str:
        return f"<{self.label}>"


# Classes that are rebuilt by calling them on their fields. These names are part of the format.
_CLASSES: dict[str, type] = {
    "LoopLayout": Layout,
    "ExampleColumn": Column,
    "AnyNumber": AnyNumber,
    "AnyVariable": AnyVariable,
    "Opaque": Opaque,
    "Choice": Choice,
    "Constructed": Constructed,
    "TensorSpec": TensorSpec,
    "VariableSpec": VariableSpec,
    "RaggedTensorSpec": RaggedTensorSpec,
    "SparseTensorSpec": SparseTensorSpec,
    "IndexedSlicesSpec": IndexedSlicesSpec,
    "TensorArraySpec": TensorArraySpec,
    "DatasetSpec": DatasetSpec,
    "IteratorSpec": IteratorSpec,
    "OptionalSpec": OptionalSpec,
    "NoneTensorSpec": NoneTensorSpec,
    "ElementSpec": Structure,
    "ArrayArgument": AsArray,
    "DatasetArgument": AsStage,
    "FixedArgument": Fixed,
    "ListArgument": ListOf,
    "FunctionArgument": AsCallee,
    "slice": slice,
    "range": range,
}
_NAMES = {kind: name for name, kind in _CLASSES.items()}


def encode_dtype(dtype: DType) -> str:
    return dtype.name if dtype.element is None else _HANDLE + dtype.element.name


def decode_dtype(name: str) -> DType:
    found = dtypes.as_dtype(checked(name, str).removeprefix(_HANDLE))
    return dtypes.handle_of(found) if name.startswith(_HANDLE) else found


def decode_shape(sizes: Any) -> Shape:
    return None if sizes is None else shapes.as_shape(checked(sizes, list))


class UnknownPart(Exception):
    """A file has an op or a kind of thing that this release lacks. The arguments are what it is, and its name."""


class UnregisteredSpec(ValueError):
    """A sound file names a class of specs that the program has not imported."""


def known(table: dict[str, Any], name: Any, what: str) -> Any:
    if checked(name, str) not in table:
        raise UnknownPart(what, name)
    return table[name]


def checked(value: Any, kind: type) -> Any:
    """`value`, from a file, which must be of exactly this type."""
    if type(value) is not kind:
        raise TypeError(f"{value!r:.40} is not a {kind.__name__}")
    return value


def entry(table: list[Any], position: Any) -> Any:
    """The item of `table` to which a file refers."""
    if not 0 <= checked(position, int) < len(table):
        raise IndexError(f"there is no item {position} among {len(table)}")
    return table[position]


def encode(value: Any, other: Callable[[Any], Any] | None = None) -> Any:
    """JSON for `value`: an array for a tuple, or an object whose one key names the type. `other` encodes the rest."""
    kind = type(value)
    each = functools.partial(encode, other=other)
    if value is None or kind in (bool, int, str):
        return value
    if isinstance(value, np.generic) and not isinstance(value, str | bytes):
        return each(value.item())
    if kind is float:
        return {"float": repr(value)}
    if kind is complex:
        return {"complex": repr(value)}
    if isinstance(value, bytes):
        return {"bytes": value.decode("latin-1")}
    if isinstance(value, DType):
        return {"dtype": encode_dtype(value)}
    if kind is TensorShape:
        return {"shape": value._dims}
    if value is ...:
        return {"ellipsis": None}
    if kind in _NAMES:
        return {_NAMES[kind]: [each(part) for part in _parts_of(value)]}
    if isinstance(value, ExtensionTypeSpec):
        fields = {name: each(item) for name, item in zip(value._parameters, value._field_values(), strict=True)}
        return {"extension": [extension_name(value.value_type), fields]}
    if isinstance(value, TypeSpec):
        name, state = registered_form(value)
        return {"registered": [name, each(state)]}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"array": [value.dtype.str, value.shape, value.tobytes().decode("latin-1")]}
    if isinstance(value, Mapping):
        pairs = [[each(key), each(item)] for key, item in value.items()]
        return {stored_name(value): pairs}
    if (named := fields_of(value)) is not None:
        names = list(getattr(kind, "_stored_fields", named))
        return {"record": [kind.__name__, names, [each(item) for item in named.values()]]}
    if isinstance(value, tuple | list):
        items = [each(item) for item in value]
        return items if isinstance(value, tuple) else {"list": items}
    if kind is frozenset:
        return {"set": sorted(map(each, value), key=repr)}
    if other is None:
        raise NotSavable(value.description if isinstance(value, Proxy) else f"an object of type {kind.__name__}")
    return other(value)


def _parts_of(value: Any) -> Sequence[Any]:
    """The arguments from which its class makes `value`."""
    if isinstance(value, range | slice):
        return value.start, value.stop, value.step
    if isinstance(value, TypeSpec):
        return value._serialize()
    return value if isinstance(value, tuple) else [getattr(value, field.name) for field in dataclasses.fields(value)]


def registered_form(spec: TypeSpec) -> tuple[str, tuple[Any, ...]]:
    """The name and the state by which a file holds the spec of a library's or a program's own composite tensor."""
    kind = type(spec)
    if kind not in spec_registry.NAMES:
        raise NotSavable(f"a value of the {kind.__name__}, which has not been registered with `type_spec_registry`")
    try:
        return spec_registry.NAMES[kind], tuple(spec._serialize())
    except ValueError as error:
        raise NotSavable(f"a value of the {kind.__name__}, which has no stored form ({error})") from None


def registered_spec(name: str, state: Sequence[Any]) -> TypeSpec:
    if name not in spec_registry.CLASSES:
        raise UnregisteredSpec(
            f"The model has a function that takes or gives a {name!r:.200}, which has not been registered. "
            "Import the module that defines it before loading the model."
        )
    return spec_registry.CLASSES[name]._deserialize(state)


def extension_name(kind: type) -> str:
    """The name that the class gives itself for saved models, or else its own."""
    return vars(kind).get("__name__") or f"{kind.__module__}.{kind.__qualname__}"


def extension_spec(name: str, fields: Mapping[str, Any]) -> Any:
    """A spec of the latest extension type with this name and these fields, or else of a new one with only those."""
    kinds: list[Any] = [ExtensionType]
    for kind in kinds:
        kinds += kind.__subclasses__()
    known = [kind for kind in kinds if extension_name(kind) == name and list(kind._parameters) == list(fields)]
    members = {"__name__": name, "__annotations__": {key: _annotation(each) for key, each in fields.items()}}
    if not known:
        known.append(type(name.rpartition(".")[2], (ExtensionType,), members))
        # No module has this class, so a pickle makes it again.
        known[0].Spec.__reduce__ = lambda spec: (extension_spec, (name, {key: vars(spec)[key] for key in fields}))
    return known[-1].Spec._of(list(fields.values()))


def _annotation(value: Any) -> Any:
    """That of a field of an extension type, from what its spec holds."""
    if isinstance(value, Mapping):
        keys, items = (functools.reduce(operator.or_, map(_annotation, each), str) for each in (value, value.values()))
        return types.GenericAlias(Mapping, (keys, items))
    if isinstance(value, tuple | list):
        return types.GenericAlias(tuple, tuple(map(_annotation, value)))
    return value.value_type if isinstance(value, TypeSpec) else type(value)


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of a named tuple, or of an instance of a dataclass or an `attrs` class."""
    if NAMED_TUPLE.matches(value.__class__):
        return dict(NAMED_TUPLE.items(value))
    if is_record(value) and not isinstance(value, (type, Proxy, *_CLASSES.values())):
        layout, items = take_apart(value, through_journal=False)
        return dict(zip(layout.keys, items, strict=True))
    return None


def decode(data: Any, other: Callable[[str, Any], Any] | None = None) -> Any:
    """The value that `encode` wrote. A record comes back as a named tuple."""
    each = functools.partial(decode, other=other)
    if type(data) is list:
        return tuple(map(each, data))
    if type(data) is not dict:
        return data
    ((kind, body),) = data.items()
    if kind in _CLASSES:
        return _CLASSES[kind](*map(each, checked(body, list)))
    match kind:
        case "float":
            return float(body)
        case "complex":
            return complex(body)
        case "bytes":
            return body.encode("latin-1")
        case "dtype":
            return decode_dtype(body)
        case "shape":
            return TensorShape(decode_shape(body))
        case "ellipsis":
            return ...
        case "dict" | "ordered":
            return STORED_MAPPINGS[kind]((each(key), each(item)) for key, item in body)
        case "extension":
            return extension_spec(checked(body[0], str), {name: each(item) for name, item in body[1].items()})
        case "registered":
            return registered_spec(checked(body[0], str), checked(each(body[1]), tuple))
        case "array":
            return np.frombuffer(body[2].encode("latin-1"), checked(body[0], str)).reshape(body[1]).copy()
        case "record":
            name, fields, items = body
            return stored_record(name, tuple(fields))(*map(each, items))
        case "list" | "set":
            return (list if kind == "list" else frozenset)(map(each, checked(body, list)))
    if other is None:
        raise UnknownPart("kind of value", kind)
    return other(kind, body)
