"""Message classes from a table of fields, in a pool of their own so that TensorFlow's can share the process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

_Field = descriptor_pb2.FieldDescriptorProto
_PACKAGE = "tensorflow"
_POOL = descriptor_pool.DescriptorPool()
_files: list[str] = []


def declare(
    module: str, messages: Mapping[str, Sequence[str]], enums: Mapping[str, Mapping[str, int]] | None = None
) -> dict[str, Any]:
    """The class of each of `messages`, by name. They may use the types of earlier declarations.

    A field is written "number name type", where the type may be `T[]` for a list or `T{K}` for a map from `K`,
    which is `string` if it is left out. A fourth word names the field's oneof. A nested message or enum is named
    "Outer.Inner", and such a message comes after "Outer".
    """
    file = descriptor_pb2.FileDescriptorProto(name=module, package=_PACKAGE, syntax="proto3", dependency=_files)
    described: dict[str, Any] = {}
    for name, fields in messages.items():
        outer, _, own = name.rpartition(".")
        message = described[name] = (described[outer].nested_type if outer else file.message_type).add(name=own)
        for field in fields:
            _add_field(message, name, *field.split())
    for name, values in (enums or {}).items():
        outer, _, own = name.rpartition(".")
        labels = [{"name": label, "number": number} for label, number in values.items()]
        (described[outer] if outer else file).enum_type.add(name=own, value=labels)
    _POOL.AddSerializedFile(file.SerializeToString())
    _files.append(module)
    classes = {
        name: message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"{_PACKAGE}.{name}")) for name in messages
    }
    for name, cls in classes.items():
        cls.__module__ = module  # where pickle looks for it
        outer, _, own = name.rpartition(".")
        if outer:
            setattr(classes[outer], own, cls)
    return classes


def enum_members(name: str) -> dict[str, Any]:
    """A top-level enum that has been declared, and its values, by the names that a generated module gives them."""
    enum = EnumTypeWrapper(_POOL.FindEnumTypeByName(f"{_PACKAGE}.{name}"))
    return {name: enum, **dict(enum.items())}


def _add_field(message: Any, path: str, number: str, name: str, kind: str, oneof: str | None = None) -> None:
    field = message.field.add(name=name, number=int(number), label=_Field.LABEL_OPTIONAL)
    if kind.endswith("}"):
        value, key = kind.removesuffix("}").split("{")
        entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry", options={"map_entry": True})
        _add_field(entry, path, "1", "key", key or "string")
        _add_field(entry, path, "2", "value", value)
        kind = f"{path}.{entry.name}[]"
    if kind.endswith("[]"):
        field.label, kind = _Field.LABEL_REPEATED, kind.removesuffix("[]")
    if kind.islower():
        field.type = getattr(_Field, f"TYPE_{kind.upper()}")
    else:
        field.type_name = f".{_PACKAGE}.{kind}"
    if oneof is not None:
        if oneof not in [each.name for each in message.oneof_decl]:
            message.oneof_decl.add(name=oneof)
        field.oneof_index = [each.name for each in message.oneof_decl].index(oneof)
