"""Joining strings: across tensors, along axes, by segment and into n-grams."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_index, static_attribute
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, gather, shaping
from tenfold._src.ops.math import arithmetic, cumulative, reduction, segments
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.rules import Array, Namespace
from tenfold._src.ops.strings import bulk, nesting
from tenfold._src.ops.strings.elements import PiecesOfStrings, as_bytes, as_strings, flatten_rows, rows_of, scalar
from tenfold._src.ops.strings.packed import Packed, in_bulk, packed


class StringJoin(Op, name="StringJoin"):
    host_only = takes_packed = True
    same_dtype = slice(None)
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(xp: Namespace, *parts: Array, separator: bytes) -> Array:
        shape = max((part.shape for part in parts), key=len)
        count = math.prod(shape)
        if shape and packed(next(part for part in parts if part.ndim)) is not None:
            return bulk.join([Packed.of(part) if part.ndim else np.asarray(part) for part in parts], separator)
        columns = [part.ravel().tolist() if part.ndim else [part.item()] * count for part in map(np.asarray, parts)]
        return np.fromiter(map(separator.join, zip(*columns, strict=True)), object, count).reshape(shape)

    @staticmethod
    def shape(*parts: Operand, separator: bytes) -> Shape:
        merge = functools.partial(shapes.merge, what="The shapes of joined tensors")
        return functools.reduce(merge, [part.shape for part in parts if part.shape] or [()])


class ReduceJoin(Op, name="ReduceJoin"):
    """Joins along each of `axes` in turn."""

    host_only = True
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, axes: tuple[int, ...] | None, keepdims: bool, separator: bytes) -> Array:
        shape: Any = ReduceJoin.shape(Operand(dtypes.string, x.shape), axes=axes, keepdims=keepdims)
        if axes is not None:
            x = np.moveaxis(x, axes[::-1], range(-len(axes), 0))
        count = math.prod(shape)
        rows = x.reshape(count, x.size // max(count, 1)).tolist()
        return np.fromiter(map(separator.join, rows), object, count).reshape(shape)

    @staticmethod
    def shape(x: Operand, *, axes: tuple[int, ...] | None, keepdims: bool, **attrs: Any) -> Shape:
        rank = len(x.shape)
        joined = range(rank) if axes is None else [shapes.normalise_axis(axis, rank) for axis in axes]
        if len(set(joined)) != len(joined):
            raise invalid(f"An axis appears twice in {axes}.")
        return tuple(
            1 if axis in joined else size for axis, size in enumerate(x.shape) if keepdims or axis not in joined
        )


class SegmentJoin(Op, name="SegmentJoin"):
    host_only = True
    dtypes = dtypes.STRING
    takes_packed = True

    @staticmethod
    @in_bulk(bulk.join_segments)
    def kernel(xp: Namespace, x: Array, ids: Array, count: Array, *, separator: bytes) -> Array:
        segments, inner = scalar(count, "num_segments"), x.shape[ids.ndim :]
        if segments < 0 or (ids.size and not 0 <= ids.min() <= ids.max() < segments):
            raise invalid(f"Segment ids must be at least 0 and below `num_segments`, which is {segments}.")
        width = math.prod(inner)
        groups: list[list[bytes]] = [[] for _ in range(segments * width)]
        targets = ids.reshape(-1, 1).astype(np.int64) * width + np.arange(width)
        for target, text in zip(targets.ravel().tolist(), x.flat, strict=True):
            # TensorFlow writes no separator while the result is still empty.
            if text or groups[target]:
                groups[target].append(text)
        return np.fromiter(map(separator.join, groups), object, len(groups)).reshape(segments, *inner)

    @staticmethod
    def shape(x: Operand, ids: Operand, count: Operand, *, separator: bytes) -> Shape:
        shapes.merge(x.shape[: len(ids.shape)], ids.shape, "The leading shape of `inputs` and that of `segment_ids`")
        known = count.value is not None and count.shape == () and count.value >= 0
        return (int(count.value) if known else None, *x.shape[len(ids.shape) :])


def _ngrams_of(
    tokens: list[bytes],
    *,
    widths: Sequence[int],
    separator: bytes,
    pads: Sequence[bytes],
    padding: int,
    keep_short: bool,
) -> list[bytes]:
    """A negative `padding` means as much as each width can use."""
    found: list[bytes] = []
    for width in widths:
        extra = width - 1 if padding < 0 else min(padding, width - 1)
        padded = [pads[0]] * extra + tokens + [pads[1]] * extra if extra else tokens
        found += padded if width == 1 else map(separator.join, zip(*[padded[i:] for i in range(width)], strict=False))
    if keep_short and tokens and not found:
        return [separator.join([pads[0]] * padding + tokens + [pads[1]] * padding)]
    return found


def _ngrams_of_rows(rows: list[list[bytes]], **attrs: Any) -> tuple[Array, Array]:
    # TensorFlow pads an empty row only if some other row has a token.
    return flatten_rows([_ngrams_of(row, **attrs) for row in rows] if any(rows) else rows)


_NGRAM_ATTRIBUTES = ("widths", "separator", "pads", "padding", "keep_short")


class NGrams(Op, name="NGrams"):
    """The n-grams along the last axis."""

    host_only = True
    dtypes = dtypes.STRING
    extra_attributes = _NGRAM_ATTRIBUTES
    takes_packed = True

    @staticmethod
    @in_bulk(bulk.dense_ngrams)
    def kernel(xp: Namespace, x: Array, **attrs: Any) -> Array:
        rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1]).tolist()
        values, _ = _ngrams_of_rows(rows, **attrs)
        return values.reshape(NGrams.shape(Operand(dtypes.string, x.shape), **attrs))

    @staticmethod
    def shape(x: Operand, **attrs: Any) -> Shape:
        return (*x.shape[:-1], x.shape[-1] and len(_ngrams_of([b""] * x.shape[-1], **attrs)))


class RaggedNGrams(PiecesOfStrings, name="RaggedNGrams"):
    extra_attributes = _NGRAM_ATTRIBUTES
    takes_packed = True

    @staticmethod
    @in_bulk(bulk.ngrams)
    def kernel(xp: Namespace, values: Array, splits: Array, **attrs: Any) -> Sequence[Array]:
        return _ngrams_of_rows(rows_of(values, splits), **attrs)

    @staticmethod
    def shape(x: Operand, *others: Operand, **attrs: Any) -> Sequence[Shape]:
        return (None,), others[0].shape


def join(inputs: Any, separator: str | bytes = "", name: str | None = None) -> Any:
    """Join the tensors in `inputs` element by element. Each is a scalar, or has the shape of the others."""
    inputs = list(inputs)
    if any(isinstance(part, RaggedTensor) for part in inputs):
        operands: list[Any] = [part if isinstance(part, RaggedTensor) else as_strings(part) for part in inputs]
        return functools.reduce(lambda left, right: left + separator + right, operands)
    parts = [as_strings(part) for part in inputs] or [as_strings("")]
    return apply(StringJoin, *parts, separator=as_bytes(separator, "separator"))


def reduce_join(
    inputs: Any, axis: Any = None, keepdims: bool = False, separator: str | bytes = "", name: str | None = None
) -> Any:
    """Join the strings along `axis`, or all of them."""
    axes = static_attribute(axis, "axis")
    axes = (axes,) if isinstance(axes, int) else axes
    if isinstance(inputs, RaggedTensor):
        return _reduce_ragged(inputs, axes, keepdims, separator)
    return apply(
        ReduceJoin, as_strings(inputs), axes=axes, keepdims=bool(keepdims), separator=as_bytes(separator, "separator")
    )


def _reduce_ragged(x: Any, axes: Any, keepdims: bool, separator: str | bytes) -> Any:
    rank = x.shape.rank
    if axes is None:
        joined = reduce_join(x.flat_values, separator=separator)
        return shaping.reshape(joined, [1] * rank) if keepdims else joined
    for axis in sorted({shapes.normalise_axis(axis, rank) for axis in axes}, reverse=True):
        x = _join_axis(x, axis, keepdims, separator)
    return x


def _join_axis(x: Any, axis: int, keepdims: bool, separator: str | bytes) -> Any:
    if not isinstance(x, RaggedTensor):
        return reduce_join(x, axis, keepdims, separator)
    if axis > 1:
        return x.with_values(_join_axis(x.values, axis - 1, keepdims, separator))
    if axis == 0:
        joined = _join_segments(x, creation.zeros_like(x.row_lengths()), 1, separator)
        return joined if keepdims else joined.values
    joined = _join_segments(x.values, x.value_rowids(), x.nrows(), separator)
    if not keepdims:
        return joined
    if isinstance(joined, RaggedTensor):
        return RaggedTensor.from_uniform_row_length(joined, 1, validate=False)
    return joined[:, None]


def _join_segments(x: Any, ids: Tensor, count: Any, separator: str | bytes) -> Any:
    """`unsorted_segment_join` for rows that may be ragged. A joined row is as long as the longest that went into it."""
    if not isinstance(x, RaggedTensor):
        return unsorted_segment_join(x, ids, count, separator)
    lengths = arithmetic.maximum(segments.unsorted_segment_max(x.row_lengths(), ids, count), 0)
    shifts = gather.gather(cumulative.cumsum(lengths, exclusive=True), ids) - x.row_starts()
    places = creation.range_(x.row_splits[-1]) + gather.gather(shifts, x.value_rowids())
    values = _join_segments(x.values, places, reduction.reduce_sum(lengths), separator)
    return RaggedTensor.from_row_lengths(values, lengths, validate=False)


def unsorted_segment_join(
    inputs: Any, segment_ids: Any, num_segments: Any, separator: str | bytes = "", name: str | None = None
) -> Tensor:
    """For each segment, join in order the rows of `inputs` that have its id."""
    indices = convert_index(segment_ids, "`segment_ids`"), convert_index(num_segments, "`num_segments`")
    return apply(SegmentJoin, as_strings(inputs), *indices, separator=as_bytes(separator, "separator"))


def ngrams(
    data: Any,
    ngram_width: Any,
    separator: str = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Join each run of `ngram_width` neighbours along the last axis, for one width or for several in turn.

    `pad_values` is a string, or a pair for the two ends. With `preserve_short_sequences`, a row that is too short
    for any n-gram gives one of all its tokens.
    """
    widths = static_attribute(ngram_width, "ngram_width")
    widths = widths if isinstance(widths, tuple) else (widths,)
    if any(width < 1 for width in widths):
        raise ValueError(f"Each `ngram_width` must be at least 1, but got {ngram_width}.")
    if padding_width is not None and (padding_width < 1 or pad_values is None):
        raise ValueError("`padding_width` must be at least 1, and needs `pad_values`.")
    pads = pad_values if isinstance(pad_values, list | tuple) else ["" if pad_values is None else pad_values] * 2
    attrs = {
        "widths": widths,
        "separator": as_bytes(separator, "separator"),
        "pads": (as_bytes(pads[0], "pad_values"), as_bytes(pads[1], "pad_values")),
        "padding": 0 if pad_values is None else padding_width or -1,
        "keep_short": bool(preserve_short_sequences),
    }

    def dense(x: Tensor) -> Tensor:
        if not x.ndim:
            raise ValueError("`data` must have a known rank of at least 1.")
        return apply(NGrams, x, **attrs)

    def ragged(values: Tensor, splits: Tensor) -> Any:
        return nesting.from_splits(*apply_many(RaggedNGrams, values, splits, **attrs))

    return nesting.map_last_axis(lambda x: dense(as_strings(x)), ragged, data)
