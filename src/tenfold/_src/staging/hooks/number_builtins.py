"""Python's conversions to numbers and its `math` functions, on numbers that only a running graph has."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import SupportsIndex

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.math import arithmetic, elementary, logic, trigonometry
from tenfold._src.staging.failure import raise_unless
from tenfold._src.staging.hooks import conditions
from tenfold._src.staging.hooks.overrides import OVERRIDES, is_staged, overrides
from tenfold._src.staging.values.number import StagedNumber


def _override_conversion(kind: type) -> None:
    @overrides(kind)
    def replacement(*args: object, **kwargs: object) -> object:
        if len(args) != 1 or kwargs or not is_staged(args[0]):
            return NotImplemented
        tensor = args[0].tensor if isinstance(args[0], StagedNumber) else convert_to_tensor(args[0])
        known = get_static_value(tensor)
        if known is not None or tensor.dtype is dtypes.string:
            return kind(tensor if known is None else known.item())
        if tensor.shape.num_elements() not in (None, 1):
            raise TypeError(f"Only a tensor with one element is a Python number, but this has shape {tensor.shape}.")
        return StagedNumber.of(tensor if tensor.dims == () else tensor[(0,) * (tensor.ndim or 0)], kind)


_override_conversion(int)
_override_conversion(float)


@overrides(bool)
def _bool(value: object = False) -> object:
    return conditions.truth(value)


@overrides(round)
def _round(number: object, ndigits: SupportsIndex | None = None) -> object:
    if not isinstance(number, StagedNumber):
        return NotImplemented
    if ndigits is None:
        return StagedNumber.of(elementary.round_(number.tensor), int) if number.kind is float else +number
    scale = 10.0 ** operator.index(ndigits)
    rounded = elementary.round_(StagedNumber.of(number, float).tensor * scale) / scale
    return StagedNumber(rounded) if number.kind is float else StagedNumber.of(elementary.round_(rounded), int)


def _override_math(
    builtin: Callable[..., object],
    function: Callable[[Tensor], Tensor],
    kind: type = float,
    defined: Callable[[Tensor], Tensor] | None = None,
) -> None:
    @overrides(builtin)
    def replacement(*args: object) -> object:
        if len(args) != 1 or not is_staged(args[0]):
            return NotImplemented
        number = OVERRIDES[float](args[0])
        if not isinstance(number, StagedNumber):
            return builtin(number)
        if defined is not None:
            inside = defined(number.tensor) | logic.not_equal(number.tensor, number.tensor)
            raise_unless(inside, ValueError, "math domain error")
        return StagedNumber.of(function(number.tensor), kind)


_override_math(math.sqrt, elementary.sqrt, defined=lambda x: x >= 0)
_override_math(math.log, arithmetic.log, defined=lambda x: x > 0)
_override_math(math.exp, elementary.exp)
_override_math(math.sin, trigonometry.sin)
_override_math(math.cos, trigonometry.cos)
_override_math(math.fabs, abs)
_override_math(math.floor, elementary.floor, int)
_override_math(math.ceil, elementary.ceil, int)
_override_math(math.trunc, lambda x: x, int)
_override_math(math.isnan, lambda x: logic.not_equal(x, x), bool)
_override_math(math.isinf, lambda x: logic.equal(abs(x), math.inf), bool)
_override_math(math.isfinite, lambda x: abs(x) < math.inf, bool)
