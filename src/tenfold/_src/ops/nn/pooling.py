"""The pooling functions. Padding takes no part in either a maximum or an average."""

from __future__ import annotations

from typing import Any, NamedTuple

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.math import casting, reduction
from tenfold._src.ops.nn import windows
from tenfold._src.ops.nn.pooling_ops import AveragePool, MaxPool, PoolWinners, WinnerPositions


class MaxPoolWithArgmax(NamedTuple):
    output: Tensor
    argmax: Tensor


def pooling_attributes(
    rank: int, ksize: Any, strides: Any, padding: Any, data_format: str | None, dilations: Any = None
) -> dict[str, Any]:
    first = windows.is_channels_first(data_format, rank)
    window, steps = windows.per_axis(ksize, rank, first, "ksize"), windows.per_axis(strides, rank, first, "strides")
    if window[0] != 1 or steps[0] != 1:
        raise errors.UnimplementedError(None, None, "Pooling over the batch axis is not supported.")
    pairs = windows.padding_per_axis(padding, rank, first)
    if not isinstance(pairs, str) and any(max(pair) >= size for pair, size in zip(pairs, window, strict=True)):
        raise windows.bad_argument(f"The padding {padding} must be smaller than the window, {list(window)}.")
    gaps = windows.per_axis(dilations, rank, first, "dilations")
    return {"window": window, "strides": steps, "dilations": gaps, "padding": pairs}


def _pool(op: type[Op], rank: int | None, input: Any, ksize: Any, strides: Any, padding: Any, layout: Any) -> Tensor:
    x = convert_to_tensor(input)
    if rank is None:
        axes = len(layout or "") if x.ndim is None else x.ndim
        if not 3 <= axes <= 5:
            advice = " Pass `data_format` to tell the rank." if x.ndim is None else ""
            raise ValueError(f"Pooling needs an input of rank 3, 4 or 5, but got shape {x.shape}.{advice}")
        rank = axes - 2
    return apply(op, x, **pooling_attributes(rank, ksize, strides, padding, layout))


def max_pool(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """The largest element of each window over 1 to 3 spatial axes. The first of equal ones gets the gradient."""
    return _pool(MaxPool, None, input, ksize, strides, padding, data_format)


def max_pool1d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    """`max_pool` of sequences."""
    return _pool(MaxPool, 1, input, ksize, strides, padding, data_format)


def max_pool2d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """`max_pool` of images."""
    return _pool(MaxPool, 2, input, ksize, strides, padding, data_format)


def max_pool3d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """`max_pool` of volumes."""
    return _pool(MaxPool, 3, input, ksize, strides, padding, data_format)


def avg_pool(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """The mean of each window over 1 to 3 spatial axes."""
    return _pool(AveragePool, None, input, ksize, strides, padding, data_format)


def avg_pool1d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    """`avg_pool` of sequences."""
    return _pool(AveragePool, 1, input, ksize, strides, padding, data_format)


def avg_pool2d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """`avg_pool` of images."""
    return _pool(AveragePool, 2, input, ksize, strides, padding, data_format)


def avg_pool3d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """`avg_pool` of volumes."""
    return _pool(AveragePool, 3, input, ksize, strides, padding, data_format)


def pool(
    input: Any,
    window_shape: Any,
    pooling_type: str,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The "MAX" or "AVG" of each window, whose elements lie `dilations` apart."""
    rank = len(window_shape)
    if not 1 <= rank <= 3:
        raise ValueError(f"`window_shape` must have 1, 2 or 3 entries, but got {window_shape}.")
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f"`pooling_type` must be 'MAX' or 'AVG', but got {pooling_type!r}.")
    attrs = pooling_attributes(rank, window_shape, strides, padding, data_format, dilations)
    if max(attrs["dilations"]) > 1 and (padding != "VALID" or max(attrs["strides"]) > 1):
        raise ValueError("Dilated pooling needs `padding='VALID'` and strides of 1.")
    if any(stride > size for stride, size in zip(attrs["strides"], attrs["window"], strict=True)):
        raise ValueError(f"`pool` needs strides within the window, but got {strides} for {window_shape}.")
    return apply(MaxPool if pooling_type == "MAX" else AveragePool, convert_to_tensor(input), **attrs)


def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    output_dtype: Any = dtypes.int64,
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> MaxPoolWithArgmax:
    """`max_pool2d`, and the place of each maximum in its flattened image, or in the whole flattened batch."""
    if data_format != "NHWC":
        raise ValueError(f"`max_pool_with_argmax` needs the data format 'NHWC', but got {data_format!r}.")
    if dtypes.as_dtype(output_dtype) not in dtypes.INDEX:
        raise errors.invalid(f"`output_dtype` must be int32 or int64, but got {dtypes.as_dtype(output_dtype).name}.")
    x, attrs = convert_to_tensor(input), pooling_attributes(2, ksize, strides, padding, data_format)
    maxima = apply(MaxPool, x, **attrs)
    places = apply(WinnerPositions, x, apply(PoolWinners, x, maxima, **attrs), **attrs)
    if not include_batch_in_index:
        places %= reduction.reduce_prod(shaping.shape(x, dtypes.int64)[1:])
    return MaxPoolWithArgmax(maxima, casting.cast(places, output_dtype))
