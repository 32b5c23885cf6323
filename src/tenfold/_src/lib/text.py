"""The helpers of `tf.compat`, which date from programs written for both Python 2 and Python 3."""

from __future__ import annotations

import numbers
import os
from typing import Any

import numpy as np

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral, np.integer)
real_types = (numbers.Real, np.integer, np.floating)
complex_types = (numbers.Complex, np.number)


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    """Encodes text, and passes bytes through."""
    if isinstance(bytes_or_text, str):
        return bytes_or_text.encode(encoding)
    if isinstance(bytes_or_text, bytes | bytearray):
        return bytes(bytes_or_text)
    raise TypeError(f"`as_bytes` takes bytes or a str, but got {bytes_or_text!r}.")


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    """Decodes bytes, and passes text through."""
    if isinstance(bytes_or_text, str):
        return bytes_or_text
    if isinstance(bytes_or_text, bytes):
        return bytes_or_text.decode(encoding)
    raise TypeError(f"`as_text` takes bytes or a str, but got {bytes_or_text!r}. `as_str_any` takes any value.")


as_str = as_text


def as_str_any(value: Any, encoding: str = "utf-8") -> str:
    """Decodes bytes, and gives the `str` of any other value."""
    return value.decode(encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """The text of a path object. Any other value is returned as it is."""
    return as_str_any(os.fspath(path)) if isinstance(path, os.PathLike) else path
