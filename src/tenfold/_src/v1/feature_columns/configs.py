"""Columns as JSON can hold them, in the form that TensorFlow writes into Keras's files."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
from collections.abc import Mapping
from typing import Any

import tenfold as tf
from tenfold._src.v1.feature_columns.base import FeatureColumn

_CLASSES: dict[str, type] = {}
_HOLDING_COLUMNS = ("categorical_column", "source_column")
_HOLDING_CALLABLES = ("initializer", "normalizer_fn")


class BuiltIn(FeatureColumn):
    """A frozen dataclass whose fields are its configuration."""

    def __init_subclass__(cls) -> None:
        _CLASSES.setdefault(cls.__name__, cls)

    def get_config(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: _written(field.name, getattr(self, field.name)) for field in fields}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None, columns_by_name: Any = None) -> Any:
        known = {} if columns_by_name is None else columns_by_name
        try:
            inspect.signature(cls).bind(**config)
        except TypeError as error:
            raise ValueError(f"Invalid config for {cls.__name__}: {error}.") from None
        return cls(**{name: _read(name, value, custom_objects or {}, known) for name, value in config.items()})


def serialize_feature_column(fc: Any) -> Any:
    """A column as its class's name and its configuration. A key stays as it is."""
    if isinstance(fc, str):
        return fc
    if not isinstance(fc, FeatureColumn):
        raise ValueError(f"{fc!r:.200} is not a feature column.")
    return {"class_name": type(fc).__name__, "config": fc.get_config()}


def deserialize_feature_column(config: Any, custom_objects: Any = None, columns_by_name: Any = None) -> Any:
    """The column that gave `config`. One that is in `columns_by_name` already is shared, and others are added."""
    if isinstance(config, str):
        return config
    known = {} if columns_by_name is None else columns_by_name
    tf.feature_column  # noqa: B018 (loading it defines the classes)
    kind = {**_CLASSES, **(custom_objects or {})}.get(config["class_name"])
    if not (isinstance(kind, type) and issubclass(kind, FeatureColumn)):
        raise ValueError(f"Unknown feature column: {config['class_name']!r:.200}. Give it in `custom_objects`.")
    column = kind.from_config(config["config"], custom_objects=custom_objects, columns_by_name=known)
    return known.setdefault(f"{kind.__name__}:{column.name}", column)


def _written(field: str, value: Any) -> Any:
    if field in _HOLDING_COLUMNS:
        return serialize_feature_column(value)
    if field == "keys":
        return tuple(map(serialize_feature_column, value))
    if field in _HOLDING_CALLABLES and value is not None:
        if hasattr(value, "get_config"):
            return {"class_name": type(value).__name__, "config": value.get_config()}
        if not hasattr(value, "__name__"):
            raise ValueError(f"The `{field}` {value!r:.200} cannot be serialised: it has no name and no `get_config`.")
        return value.__name__
    return value.name if field == "dtype" else value


def _read(field: str, value: Any, custom_objects: Mapping[str, Any], known: dict[str, Any]) -> Any:
    if field in _HOLDING_COLUMNS:
        return deserialize_feature_column(value, custom_objects, known)
    if field == "keys":
        return tuple(deserialize_feature_column(each, custom_objects, known) for each in value)
    if field in _HOLDING_CALLABLES and value is not None:
        name = value if isinstance(value, str) else value["class_name"]
        found = custom_objects.get(name) or (_initializer_class(name, value) if field == "initializer" else None)
        if found is None:
            raise ValueError(f"Unknown `{field}`: {name!r:.200}. Give it in `custom_objects`.")
        if isinstance(value, str):
            return found() if isinstance(found, type) else found
        return found.from_config(value["config"])
    return tf.as_dtype(value) if field == "dtype" else frozen(value)


def _initializer_class(name: str, written: Any) -> Any:
    """TensorFlow 1's initialisers have the names of Keras's. Only they have a dtype."""
    if isinstance(written, str) or "dtype" in written["config"]:
        older = importlib.import_module("tenfold.compat.v1.initializers")
        for kind in (getattr(older, each) for each in dir(older) if not each.startswith("_")):
            if isinstance(kind, type) and kind.__name__ == name:
                return kind
    found = getattr(tf.keras.initializers, name, None)  # type: ignore[attr-defined]
    return found if isinstance(found, type) else None


def frozen(value: Any) -> Any:
    """Columns are keys of dictionaries, so their lists are tuples."""
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value
