"""Taking a block out of a tensor by vectors of offsets and sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import OpError, also_as, invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import indexing, keys, shaping
from tenfold._src.ops.in_place import InPlace, PendingAddition
from tenfold._src.ops.rules import Array, Gradients, Namespace, per_element, same_shape


def _block(starts: Array, counts: Any) -> tuple[Any, ...]:
    return (*[slice(start, start + count) for start, count in zip(starts.tolist(), counts, strict=True)], ...)


def _check_vectors(rank: int | None, starts: Operand, sizes: Operand) -> None:
    if not shapes.compatible(starts.shape, (rank,)) or not shapes.compatible(sizes.shape, (rank,)):
        raise invalid(
            f"`begin` and `size` need one entry for each of the tensor's {rank} axes, "
            f"but have the shapes {show(starts.shape)} and {show(sizes.shape)}."
        )


class SliceSizes(Op, name="SliceSizes"):
    """Replaces each size of -1 by the rest of its axis. A size is known as soon as what it depends on is."""

    any_rank = rearranges = True

    @staticmethod
    def kernel(xp: Namespace, sizes: Array, starts: Array, whole: Array) -> Array:
        if xp is not np:
            return xp.where(sizes == -1, xp.maximum(whole - starts, 0), sizes)
        axes = zip(sizes.tolist(), starts.tolist(), whole.tolist(), strict=True)
        found = [n if n != -1 else None if None in (start, end) else max(end - start, 0) for n, start, end in axes]
        return np.array(found, object if None in found else np.int64)

    @staticmethod
    def shape(sizes: Operand, starts: Operand, whole: Operand) -> Shape:
        _check_vectors(whole.shape[0], starts, sizes)
        return shapes.merge(sizes.shape, whole.shape)


class Slice(Op, name="Slice"):
    checks = any_rank = rearranges = True
    static_inputs = (2,)
    work = staticmethod(per_element(1))

    @staticmethod
    def kernel(xp: Namespace, x: Array, starts: Array, sizes: Array) -> Array:
        counts, limits = sizes.tolist(), np.array(x.shape, np.int64)
        message = "A slice that begins at {} and has size {} does not fit in an axis of size {}."
        require((starts >= 0) & (starts <= limits - sizes), message, starts, sizes, limits)
        if xp is np:
            # A view would keep a loop's buffer from being updated in place.
            return x[_block(starts, counts)].copy()
        from jax import lax

        if any(count > size for count, size in zip(counts, x.shape, strict=True)):
            return xp.zeros(counts, x.dtype)
        return lax.dynamic_slice(x, list(starts), counts, allow_negative_indices=False)

    @staticmethod
    def shape(x: Operand, starts: Operand, sizes: Operand) -> Shape:
        _check_vectors(None if x.shape is None else len(x.shape), starts, sizes)
        counts = sizes.entries
        if counts is None:
            return None if x.shape is None else (None,) * len(x.shape)
        if any(count is not None and count < 0 for count in counts):
            raise invalid(f"The only negative size that a slice may have is -1, but `size` is {show(counts)}.")
        return counts

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: Any) -> bool:
        x, starts, sizes = operands
        if not shapes.is_static(x.shape) or starts.value is None or sizes.value is None:
            return True
        return bool((starts.value < 0).any() or (starts.value + sizes.value > x.shape).any())

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, starts: Tensor, sizes: Tensor) -> Gradients:
        return (lambda: PendingAddition(SliceAdd, upstream, x, [starts], {}),)


def get_item_by_offsets(x: Tensor, subscript: Any) -> Tensor:
    """`x[subscript]` for an eager tensor. The offsets are inputs, so that one compiled program serves them all."""
    key, _ = indexing.parse_subscript(subscript)
    try:
        keys.selected_shape(x.dims, key, ())
    except OpError:
        return apply(indexing.Index, x, key=key)  # it words the error
    spans, sizes = keys.spans(np, x.dims, key, ())
    if not any(span.start for span in spans):
        return apply(indexing.Index, x, key=key)
    starts, extents = (convert_index(list(each)) for each in zip(*[(s.start, s.extent) for s in spans], strict=True))
    block = apply(Slice, x, starts, extents)
    if any(span.step != 1 for span in spans):
        block = apply(indexing.Index, block, key=tuple((None, None, span.step) for span in spans))
    return block if list(block.dims) == sizes else shaping.reshape(block, sizes)


class SliceAdd(InPlace, name="SliceAdd"):
    """Adds values to the block from which `Slice` read them, and so needs to check no offset."""

    any_rank = kernel_checks_shapes = True
    dtypes = dtypes.NUMERIC
    shape = staticmethod(same_shape)

    @staticmethod
    def update(target: Array, values: Array, starts: Array) -> Array:
        target[_block(starts, values.shape)] += values
        return target

    @staticmethod
    def xla_kernel(target: Array, values: Array, starts: Array) -> Array:
        from jax import lax

        if any(count > size for count, size in zip(values.shape, target.shape, strict=True)):
            return target  # the slice has failed
        block = lax.dynamic_slice(target, list(starts), values.shape, allow_negative_indices=False)
        return lax.dynamic_update_slice(target, block + values, list(starts), allow_negative_indices=False)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, target: Tensor, values: Tensor, starts: Tensor) -> Gradients:
        return lambda: upstream, lambda: apply(Slice, upstream, starts, shaping.shape(values))


def _entries(vector: Tensor) -> list[Any]:
    """The entries of a vector of known length: Python numbers where they are known, and otherwise tensors."""
    # The passes over loops recognise a counter as an index, but not once it has been stacked and taken out again.
    node = getattr(vector, "node", None)
    scalars = node.inputs if node is not None and node.op.name == "Stack" else vector
    return [scalars[place] if entry is None else entry for place, entry in enumerate(vector.operand.entries)]


@overloadable
def slice_(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """The block of `input_` that starts at `begin` and has the shape `size`, in which -1 stands for all the rest."""
    x, starts, sizes = (
        convert_to_tensor(input_),
        shaping.convert_sizes(begin, "`begin`"),
        shaping.convert_sizes(size, "`size`"),
    )
    counts = sizes.operand.entries
    if counts is None or None in counts or -1 in counts:
        whole = shaping.shape(x)
        sizes = apply(
            SliceSizes, sizes, starts, shaping.reshape(whole, [len(counts)]) if x.ndim is None and counts else whole
        )
    return apply(Slice, x, starts, sizes)


def strided_subscript(begin: Any, end: Any, strides: Any, masks: Sequence[int]) -> list[Any]:
    """The Python subscript that these arguments of `strided_slice` describe."""
    begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask = masks
    vectors = [convert_index(each) for each in ([begin, end] if strides is None else [begin, end, strides])]
    lengths = {vector.dims for vector in vectors} - {None, (None,)}
    if len(lengths) != 1 or len(length := lengths.pop()) != 1:
        found = ", ".join(str(vector.shape) for vector in vectors)
        message = f"`begin`, `end` and `strides` must be vectors of one known length, but have the shapes {found}."
        raise also_as(invalid(message), ValueError)
    columns = [_entries(vector if vector.dims == length else shaping.reshape(vector, length)) for vector in vectors]
    subscript: list[Any] = []
    for place, (start, stop, *step) in enumerate(zip(*columns, strict=True)):
        bit = 1 << place
        if ellipsis_mask & bit:
            subscript.append(...)
        elif new_axis_mask & bit:
            subscript.append(None)
        elif shrink_axis_mask & bit:
            subscript.append(start)
        else:
            subscript.append(slice(None if begin_mask & bit else start, None if end_mask & bit else stop, *step))
    return subscript


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """`input_[begin[0]:end[0]:strides[0], ...]`, where bit `i` of each mask changes the meaning of entry `i`.

    In the order of the arguments, the masks leave out the start, leave out the end, and make the entry `...`,
    `tf.newaxis` or the index `begin[i]`. With `var`, the result has an `assign` that writes that part of it.
    """
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    subscript = strided_subscript(begin, end, strides, masks)
    result = indexing.get_item(convert_to_tensor(input_), subscript)
    if var is not None:
        vars(result)["assign"] = lambda val, name=None: var[tuple(subscript)].assign(val)
    return result
