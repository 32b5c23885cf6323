"""Calling users' functions from the library's own staged loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import tenfold as tf


def call_with_parts(function: Callable[..., Any], parts: Any) -> Any:
    """Calls `function` with a list or tuple spread as arguments, a dictionary as keywords, or else one argument."""
    if isinstance(parts, Mapping):
        return function(**parts)
    return function(*parts) if isinstance(parts, list | tuple) else function(parts)


def staged(work: Callable[[], Any], name: str, jit_compile: bool | None = None) -> Any:
    """The result of `work()`, which is staged by itself unless it is part of a trace already."""
    work.__name__ = work.__qualname__ = name
    return tf.function(work, jit_compile=bool(jit_compile))() if tf.executing_eagerly() else work()
