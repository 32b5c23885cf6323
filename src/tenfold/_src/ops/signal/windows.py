"""Windows that taper a frame towards its ends."""

from __future__ import annotations

import math
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, stacking
from tenfold._src.ops.math import arithmetic, bessel, casting, cumulative, elementary, logic, trigonometry


def _positions(window_length: Any, dtype: Any) -> tuple[Tensor, Tensor]:
    """The index of each sample, and the number of them, in `dtype`."""
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"A window's dtype must be floating-point, but is {dtypes.as_dtype(dtype).name}.")
    length = convert_to_tensor(window_length, dtypes.int32)
    length.shape.assert_has_rank(0)
    return casting.cast(creation.range_(length), dtype), casting.cast(length, dtype)


def _raised_cosine(window_length: Any, periodic: Any, dtype: Any, mean: float) -> Tensor:
    places, length = _positions(window_length, dtype)
    # TensorFlow makes only windows of even length periodic.
    period = length - 1 + casting.cast(periodic, dtype) * (1 - length % 2)
    window = mean - (1 - mean) * trigonometry.cos(2 * math.pi * places / arithmetic.maximum(period, 1))
    return logic.select(length > 1, window, 1)


def hann_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """One period of a cosine, raised to start at zero."""
    return _raised_cosine(window_length, periodic, dtype, 0.5)


def hamming_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """One period of a cosine, raised to start at 0.08."""
    return _raised_cosine(window_length, periodic, dtype, 0.54)


def kaiser_window(window_length: Any, beta: Any = 12.0, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """The Kaiser window, which narrows as `beta` grows."""
    places, length = _positions(window_length, dtype)
    beta, offsets = casting.cast(beta, dtype), (2 * places - length + 1) / arithmetic.maximum(length - 1, 1)
    heights = beta * elementary.sqrt(arithmetic.maximum(1 - offsets * offsets, 0))
    return elementary.exp(heights - beta) * bessel.bessel_i0e(heights) / bessel.bessel_i0e(beta)


def kaiser_bessel_derived_window(
    window_length: Any, beta: Any = 12.0, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A window made from the Kaiser window's running sum, with which `mdct` can be inverted exactly."""
    sums = cumulative.cumsum(kaiser_window(window_length // 2 + 1, beta, dtype))
    half = elementary.sqrt(sums[:-1] / sums[-1])
    return stacking.concat([half, half[::-1]], 0)


def vorbis_window(window_length: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """The window of the Vorbis codec, with which `mdct` can be inverted exactly."""
    places, length = _positions(window_length, dtype)
    return trigonometry.sin(math.pi / 2 * elementary.square(trigonometry.sin(math.pi / length * (places + 0.5))))
