"""Turning numbers and tensors into text, and text into numbers."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, is_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.debug import printing
from tenfold._src.ops.rules import Array, Namespace, always, dtype_attribute, scalar_shape
from tenfold._src.ops.strings import bulk
from tenfold._src.ops.strings.elements import EachString, apply_to_strings, as_bytes, each, map_values, one_of
from tenfold._src.ops.strings.packed import in_bulk, is_worth_packing

_PARSED = (dtypes.float32, dtypes.float64, dtypes.int32, dtypes.int64, dtypes.uint32, dtypes.uint64)
# Searching bytes for an integer is several times as fast as searching them for bytes.
_UNDERSCORE, _X = b"_x"
_FIXED_POINT = re.compile(rb"%(?:\.(\d+))?f")


def parse_number(text: bytes, dtype: DType) -> int | float:
    """The number that `text` spells. Raises `ValueError` if it is none, or is too large an integer for `dtype`."""
    if _UNDERSCORE in text:
        raise ValueError("Python's digit separators are not part of a number.")
    if dtype.is_floating:
        return float.fromhex(text.decode()) if _X in text.lower() else float(text)
    number = int(text)
    if number not in _integers(dtype):
        raise ValueError("The number is out of range.")
    return number


@functools.cache
def _integers(dtype: DType) -> range:
    return range(int(dtype.min), int(dtype.max) + 1)


class StringToNumber(EachString, name="StringToNumber"):
    dtype = staticmethod(dtype_attribute)
    takes_packed = True

    @staticmethod
    @in_bulk(bulk.to_number, cost=8)
    def kernel(xp: Namespace, x: Array, *, dtype: DType) -> Array:
        def parse(text: bytes) -> int | float:
            try:
                return parse_number(text, dtype)
            except (ValueError, OverflowError):
                raise invalid(f"The string {text!r} is not a number of dtype {dtype.name}.") from None

        return each(parse, x, dtype.numpy)


class AsString(EachString, name="AsString"):
    """`layout` is a `printf` format."""

    dtype = staticmethod(always(dtypes.string))
    dtypes = dtypes.COMPILABLE | dtypes.STRING

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, layout: bytes) -> Array:
        if x.dtype == bool:
            return each((b"false", b"true").__getitem__, x)
        if layout == b"%d" and x.dtype.kind in "iu" and is_worth_packing(2 * x.size):
            return bulk.format_integers(x)
        if x.dtype.kind in "iuO":
            return each(layout.__mod__, x)
        fixed = x.dtype == np.float32 and is_worth_packing(x.size) and _FIXED_POINT.fullmatch(layout)
        if fixed and (found := bulk.format_fixed(x, int(fixed[1] or 6))) is not None:
            return found
        # Python would pad `inf` and `nan` with zeros.
        spaced = layout.replace(b"%0", b"%")

        def real(number: float) -> bytes:
            return (layout if math.isfinite(number) else spaced) % number

        return each((lambda z: b"(%b,%b)" % (real(z.real), real(z.imag))) if x.dtype.kind == "c" else real, x)


class StringFormat(Op, name="StringFormat"):
    """The text of each input, between the `pieces` of a template."""

    host_only = any_rank = True
    dtype = staticmethod(always(dtypes.string))
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, pieces: Sequence[bytes], summarize: int) -> Array:
        texts = [printing.array_text(array, dtypes.BY_NUMPY[array.dtype], summarize).encode() for array in arrays]
        return b"".join(piece + text for piece, text in zip(pieces, [*texts, b""], strict=True))


def to_number(input: Any, out_type: Any = dtypes.float32, name: str | None = None) -> Any:
    """The number that each string spells."""
    dtype = as_dtype(out_type)
    if dtype not in _PARSED:
        raise invalid(f"`out_type` must be one of {', '.join(each.name for each in _PARSED)}, but got {dtype.name}.")
    return apply_to_strings(StringToNumber, input, dtype=dtype)


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Any:
    """Each element as text, with `precision` decimals, padded to `width`. `fill` is a `printf` flag, such as "0"."""
    flag = one_of(fill, ("", " ", "0", "+", "-", "#"), "fill")
    if scientific and shortest:
        raise invalid("Choose either `scientific` or `shortest`, not both.")

    def convert(values: Any) -> Tensor:
        x = convert_to_tensor(values)
        if x.dtype in dtypes.INEXACT:
            kind = (f".{precision}" if precision >= 0 else "") + ("g" if shortest else "e" if scientific else "f")
        elif precision >= 0 or scientific or shortest:
            raise invalid(f"`precision`, `scientific` and `shortest` are for floats, but the dtype is {x.dtype.name}.")
        else:
            kind = "b" if x.dtype is dtypes.string else "d"
        return apply(AsString, x, layout=f"%{flag}{width if width > 0 else ''}{kind}".encode())

    return map_values(convert, input)


def format(
    template: str | bytes, inputs: Any, placeholder: str | bytes = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """`template` with each `placeholder` replaced by one of `inputs`, shown as `tf.print` would show it."""
    tensors = [convert_to_tensor(each) for each in ([inputs] if is_tensor(inputs) else inputs)]
    pieces = as_bytes(template, "template").split(as_bytes(placeholder, "placeholder"))
    if len(pieces) != len(tensors) + 1:
        raise ValueError(f"The template has {len(pieces) - 1} placeholders, but there are {len(tensors)} inputs.")
    return apply(StringFormat, *tensors, pieces=tuple(pieces), summarize=int(summarize))
