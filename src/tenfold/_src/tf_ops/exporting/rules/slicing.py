"""Reading and writing the parts of a tensor that subscripts and offsets describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import keys, scatter, stacking
from tenfold._src.ops.array.keys import Key
from tenfold._src.tf_ops.exporting.sizes import added, alike, as_scalar, is_not_negative
from tenfold._src.tf_ops.exporting.table import raw, rule

_WHOLE = (None, None, None)


def _subscript(key: Key, indices: Sequence[Tensor]) -> Sequence[Any]:
    """With Python numbers for the indices that are known, and no closing ellipsis."""
    values = [as_scalar(each) if each.operand.value is None else int(each.operand.value) for each in alike(*indices)]
    found = keys.subscript(key, values)
    return found[:-1] if found[-1] is ... else found


def strided(key: Key, indices: Sequence[Tensor]) -> tuple[list[Tensor], dict[str, int]]:
    """The inputs `begin`, `end` and `strides` for a key, and the masks."""
    masks = dict.fromkeys(["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0)
    bounds: list[Any] = []
    for place, each in enumerate(_subscript(key, indices) or [...]):
        if isinstance(each, slice):
            masks["begin_mask"] |= (each.start is None) << place
            masks["end_mask"] |= (each.stop is None) << place
            given = each.start, each.stop, each.step
            bounds += [usual if bound is None else bound for bound, usual in zip(given, (0, 0, 1), strict=True)]
        elif each is None or each is ...:
            masks["new_axis_mask" if each is None else "ellipsis_mask"] |= 1 << place
            bounds += [0, 0, 1]
        else:
            masks["shrink_axis_mask"] |= 1 << place
            bounds += [each, each + 1, 1]
    numbers = alike(*(tf.convert_to_tensor(max(-(2**62), min(n, 2**62)) if type(n) is int else n) for n in bounds))
    return [tf.stack(numbers[start::3]) for start in range(3)], masks


@rule("Index", "TakeRows")
def index(x: Tensor, *indices: Tensor, key: Key) -> Any:
    if _is_one_row(key) and indices and indices[0].operand.value is None and is_not_negative(indices[0]):
        return raw.GatherV2(x, _subscript(key, indices)[0], 0)
    bounds, masks = strided(key, indices)
    return raw.StridedSlice(x, *bounds, **masks)


def _is_one_row(key: Key) -> bool:
    return bool(key) and (type(key[0]) is int or key[0] == keys.RUNTIME) and set(key[1:]) <= {_WHOLE, keys.ELLIPSIS}


def _change_row(op: type[scatter.Scatter], x: Tensor, values: Tensor, number: Any) -> Tensor:
    """TensorFlow copies `x` for a scatter. Its update of a slice works in place, but no converter knows that op."""
    number = tf.convert_to_tensor(number)
    if not is_not_negative(number):
        number = tf.where(number < 0, number + tf.cast(stacking.size_along(x, 0), number.dtype), number)
    places, rows = tf.reshape(number, [1, 1]), tf.expand_dims(values, 0)
    if not shapes.element_count(values.dims):
        # TensorFlow refuses an index for a row that is empty.
        kept = tf.minimum(tf.size(values), 1)
        places, rows = places[:kept], rows[:kept]
    return apply(op, x, rows, places)


@rule("IndexSet")
def index_set(x: Tensor, values: Tensor, *indices: Tensor, key: Key) -> Any:
    if _is_one_row(key):
        return _change_row(scatter.ScatterUpdate, x, values, _subscript(key, indices)[0])
    bounds, masks = strided(key, indices)
    return raw.TensorStridedSliceUpdate(x, *bounds, values, **masks)


@rule("IndexAdd", "AddToRows")
def index_add(x: Tensor, values: Tensor, *indices: Tensor, key: Key) -> Tensor:
    if _is_one_row(key):
        return _change_row(scatter.ScatterAdd, x, values, _subscript(key, indices)[0])
    bounds, masks = strided(key, indices)
    return added(x, raw.StridedSliceGrad(tf.shape(x, bounds[0].dtype), *bounds, values, **masks))


@rule("SliceSizes")
def slice_sizes(sizes: Tensor, starts: Tensor, whole: Tensor) -> Tensor:
    rests = tf.maximum(tf.cast(whole, sizes.dtype) - tf.cast(starts, sizes.dtype), 0)
    if sizes.operand.value is None:
        return tf.where(tf.equal(sizes, -1), rests, sizes)
    # TensorFlow's shape inference sees the known sizes in a stack.
    return tf.stack([rests[axis] if size == -1 else sizes[axis] for axis, size in enumerate(sizes.operand.entries)])


@rule("Slice")
def slice_(x: Tensor, starts: Tensor, sizes: Tensor) -> Any:
    return raw.Slice(x, *alike(starts, sizes))


@rule("SliceAdd")
def slice_add(target: Tensor, values: Tensor, starts: Tensor) -> Tensor:
    ends = starts + tf.shape(values, starts.dtype)
    return added(target, tf.pad(values, tf.stack([starts, tf.shape(target, starts.dtype) - ends], 1)))
