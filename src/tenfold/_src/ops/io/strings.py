"""What the ops of this package share for taking and giving strings."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.shapes import show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.rules import Array, always

GIVES_STRINGS = always(dtypes.string)


def as_strings(value: Any) -> Tensor:
    return convert_to_tensor(os.fsencode(value) if isinstance(value, os.PathLike) else value, dtype_hint=dtypes.string)


def scalar_string(value: bytes) -> Array:
    return np.array(value, object)


def contents_of(contents: Array) -> bytes:
    """For kernels: the bytes of the one file that a string tensor holds."""
    if np.ndim(contents):
        raise errors.invalid(
            f"`contents` must be a scalar, but has shape {show(contents.shape)}.\n\nDecode one file at a time."
        )
    return np.asarray(contents, object).item()


def require_scalar(operand: Operand, what: str) -> None:
    if operand.shape not in ((), None):
        raise errors.invalid(f"`{what}` must be a scalar, but has shape {show(operand.shape)}.")
