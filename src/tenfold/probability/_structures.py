"""Structures of values whose leaves may themselves be Python lists."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tenfold as tf


def parts_like(model: Any, value: Any) -> list[Any]:
    """What `value` holds at each leaf of `model`, in the order of `tf.nest.flatten`."""
    if not tf.nest.is_nested(model):
        return [value]
    if isinstance(model, Mapping):
        value = value._asdict() if hasattr(value, "_asdict") else value
        if not isinstance(value, Mapping) or set(value) != set(model):
            raise ValueError(f"A dictionary with the keys {sorted(model)} is needed, but got {value!r}.")
        pairs = [(model[key], value[key]) for key in sorted(model)]
    else:
        if isinstance(value, Mapping) and set(value) == set(getattr(model, "_fields", ())):
            value = [value[field] for field in model._fields]
        if not isinstance(value, list | tuple) or len(value) != len(model):
            raise ValueError(f"A sequence of {len(model)} parts is needed, but got {value!r}.")
        pairs = list(zip(model, value, strict=True))
    return [part for inner, item in pairs for part in parts_like(inner, item)]
