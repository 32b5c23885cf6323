"""Fake quantization: rounding to a few levels, with gradients that pass straight through."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_like
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.math import logic
from tenfold._src.ops.rules import Array, Gradients, Namespace


class QuantizationRange(Op, name="QuantizationRange"):
    """The range moved so that zero is one of the levels, and the step between levels."""

    multiple_results = True
    dtype = staticmethod(lambda low, high, steps: [dtypes.float32] * 3)
    same_dtype = slice(None)

    @staticmethod
    def kernel(xp: Namespace, low: Array, high: Array, *, steps: tuple[int, int]) -> Sequence[Array]:
        first, last = steps
        step = (high - low) / (last - first)
        zero = xp.floor(xp.clip(first - low / xp.where(step == 0, 1, step), first, last) + 0.5)
        return (first - zero) * step, (last - zero) * step, step

    @staticmethod
    def shape(low: Operand, high: Operand, *, steps: tuple[int, int]) -> Sequence[Shape]:
        return [shapes.merge(low.shape, high.shape, "The shapes of `min` and `max`")] * 3


class FakeQuantize(Op, name="FakeQuantize"):
    dtypes = frozenset({dtypes.float32})
    same_dtype = slice(None)

    @staticmethod
    def kernel(xp: Namespace, x: Array, low: Array, high: Array, *, steps: tuple[int, int]) -> Array:
        bottom, top, step = QuantizationRange.kernel(xp, low, high, steps=steps)
        per_unit = (steps[1] - steps[0]) / xp.where(step == 0, 1, high - low)
        zero = xp.floor(0.5 - bottom * per_unit)
        return xp.floor((xp.clip(x, bottom, top) - bottom) * per_unit - zero + 0.5) * step

    @staticmethod
    def shape(x: Operand, low: Operand, high: Operand, *, steps: tuple[int, int]) -> Shape:
        for bound in (low, high):
            if bound.shape and not shapes.compatible(bound.shape, x.shape[-1:]):
                raise invalid(f"Bounds of shape {show(bound.shape)} do not match the last axis of {show(x.shape)}.")
        return x.shape

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, *inputs: Tensor, steps: tuple[int, int]) -> Gradients:
        x, low, high = inputs
        return _gradients(upstream, x, low, high, steps)


def _gradients(
    upstream: Tensor, x: Tensor, low: Tensor, high: Tensor, steps: tuple[int, int]
) -> list[Callable[[], Tensor]]:
    bottom, top, step = apply_many(QuantizationRange, low, high, steps=steps)
    below, above = (x < bottom) & (step > 0), (x > top) & (step > 0)
    return [
        lambda: logic.select(below | above, 0, upstream),
        lambda: shaping.sum_to_shape_of(low, logic.select(below, upstream, 0)),
        lambda: shaping.sum_to_shape_of(high, logic.select(above, upstream, 0)),
    ]


def _steps(num_bits: int, narrow_range: bool) -> tuple[int, int]:
    if not 2 <= num_bits <= 16:
        raise invalid(f"`num_bits` must be from 2 to 16, but is {num_bits}.")
    return int(narrow_range), 2 ** int(num_bits) - 1


def _operands(x: Any, low: Any, high: Any, rank: int) -> tuple[Tensor, Tensor, Tensor]:
    x, low, high = (convert_like(each, dtypes.float32) for each in (x, low, high))
    if not all(shapes.compatible(bound.dims, (None,) * rank) for bound in (low, high)):
        raise invalid(f"`min` and `max` must have rank {rank}, but have shapes {show(low.dims)} and {show(high.dims)}.")
    return x, low, high


def fake_quant_with_min_max_args(
    inputs: Any, min: float = -6, max: float = 6, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """`inputs` clipped to a fixed range, and rounded to `2 ** num_bits` levels, or one fewer with `narrow_range`."""
    if min >= max:
        raise invalid(f"`min` must be less than `max`, but they are {min} and {max}.")
    return fake_quant_with_min_max_vars(inputs, float(min), float(max), num_bits, narrow_range)


def fake_quant_with_min_max_vars(
    inputs: Any, min: Any, max: Any, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """Fake quantization whose range can be trained: each bound gets the gradient of the values beyond it."""
    return apply(FakeQuantize, *_operands(inputs, min, max, 0), steps=_steps(num_bits, narrow_range))


def fake_quant_with_min_max_vars_per_channel(
    inputs: Any, min: Any, max: Any, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """`fake_quant_with_min_max_vars`, with a range for each entry of the last axis."""
    return apply(FakeQuantize, *_operands(inputs, min, max, 1), steps=_steps(num_bits, narrow_range))


class RangeGradients(NamedTuple):
    backprops_wrt_input: Tensor
    backprop_wrt_min: Tensor
    backprop_wrt_max: Tensor


def _all_gradients(upstream: Any, operands: tuple[Tensor, Tensor, Tensor], steps: tuple[int, int]) -> RangeGradients:
    return RangeGradients(
        *(compute() for compute in _gradients(convert_like(upstream, dtypes.float32), *operands, steps))
    )


def fake_quant_with_min_max_args_gradient(
    gradients: Any,
    inputs: Any,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    """The gradient of `fake_quant_with_min_max_args` for its inputs."""
    return fake_quant_with_min_max_vars_gradient(gradients, inputs, float(min), float(max), num_bits, narrow_range)[0]


def fake_quant_with_min_max_vars_gradient(
    gradients: Any,
    inputs: Any,
    min: Any,
    max: Any,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> RangeGradients:
    """The gradients of `fake_quant_with_min_max_vars` for its inputs and both bounds."""
    return _all_gradients(gradients, _operands(inputs, min, max, 0), _steps(num_bits, narrow_range))


def fake_quant_with_min_max_vars_per_channel_gradient(
    gradients: Any,
    inputs: Any,
    min: Any,
    max: Any,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> RangeGradients:
    """The gradients of `fake_quant_with_min_max_vars_per_channel` for its inputs and both bounds."""
    return _all_gradients(gradients, _operands(inputs, min, max, 1), _steps(num_bits, narrow_range))
