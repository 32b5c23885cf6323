"""Functions of tensors that TensorFlow 2 dropped, or whose meaning it changed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.context import graph_scope
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import current_named_graph
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.spelling.signatures import spelled


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const", verify_shape: bool = False) -> Any:
    """A tensor that holds `value`. The last of its elements is repeated if `shape` has room for more."""
    if shape is None or (isinstance(value, int | float) and not verify_shape) or tf.is_symbolic_tensor(value):
        return tf.constant(value, dtype, shape, name)
    with graph_scope(None):
        given, wanted = tf.constant(value, dtype), tf.TensorShape(shape)
        if verify_shape and given.shape != wanted:
            raise TypeError(f"Expected a value of shape {wanted}, but got one of shape {given.shape}.")
        elements, count = given.array.ravel().tolist(), wanted.num_elements() or 0
    if 1 < len(elements) < count and not tf.executing_eagerly():
        return tf.constant(elements + elements[-1:] * (count - len(elements)), given.dtype, shape, name)
    return tf.constant(value, dtype, shape, name)


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """`x` where `condition` holds and `y` elsewhere, with no broadcasting. A vector of conditions chooses among rows.

    Without `x` and `y`, the indices at which it holds.
    """
    if (x is None) != (y is None):
        raise ValueError("`x` and `y` must both be given, or both be None.")
    if x is None or any(isinstance(each, tf.RaggedTensor) for each in (condition, x, y)):
        return tf.where(condition, x, y, name)
    return tf.raw_ops.Select(condition=condition, x=x, y=y, name=name)


def div(x: Any, y: Any, name: str | None = None) -> Any:
    """Python 2's division, which rounds down if both are integers."""
    dtype = next((each.dtype for each in (x, y) if tf.is_tensor(each)), None) or tf.convert_to_tensor(x).dtype
    x, y = (each if tf.is_tensor(each) else tf.convert_to_tensor(each, dtype) for each in (x, y))
    return (tf.math.floordiv if dtype.is_integer else tf.realdiv)(x, y, name or "div")


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Any:
    """Gathers along the last axis of `indices`, separately for each place on the axes before it."""
    indices = indices if tf.is_tensor(indices) else tf.convert_to_tensor(indices)
    if indices.shape.rank is None:
        raise ValueError("`batch_gather` needs the rank of `indices`. Declare it with `tf.ensure_shape`.")
    return tf.gather(params, indices, batch_dims=indices.shape.rank - 1, name=name)


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Tensor:
    """Scales `t` down so that its length, divided by the number of its elements, is at most `clip_norm`."""
    t = tf.convert_to_tensor(t)
    return tf.clip_by_norm(t, clip_norm * tf.cast(tf.size(t), t.dtype), name=name)


def convert_to_tensor(
    value: Any, dtype: Any = None, name: str | None = None, preferred_dtype: Any = None, dtype_hint: Any = None
) -> Any:
    """`tf.convert_to_tensor`, for which `preferred_dtype` is an older name of `dtype_hint`."""
    if preferred_dtype is not None and dtype_hint is not None:
        raise ValueError("Cannot specify both 'dtype_hint' and 'preferred_dtype'. Give one.")
    convert = functools.partial(tf.convert_to_tensor, value, dtype, dtype_hint or preferred_dtype)
    graph = current_named_graph()
    return convert() if graph is None or not name else as_operation(graph, convert, name, "Const", "Const")


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`convert_to_tensor`, except that indexed slices are kept."""
    return _converted_unless(tf.IndexedSlices, value, dtype, name)


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`convert_to_tensor`, except that a sparse tensor is kept."""
    is_value = isinstance(value, tuple) and hasattr(value, "dense_shape")
    return _converted_unless(tf.SparseTensor, tf.SparseTensor(*value) if is_value else value, dtype, name)


def _converted_unless(kind: type[Any], value: Any, dtype: Any, name: str | None) -> Any:
    if not isinstance(value, kind):
        return tf.convert_to_tensor(value, dtype, name=name)
    if dtype is not None and value.dtype != dtype:
        raise ValueError(f"Expected the dtype {tf.as_dtype(dtype).name}, but the value has {value.dtype.name}.")
    return value


def sparse_merge(
    sp_ids: Any, sp_values: Any, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> Any:
    """A sparse tensor of `sp_values`, each of which has its id from `sp_ids` as its last index."""
    ids, sizes = (sp_ids, vocab_size) if isinstance(sp_ids, list | tuple) else ([sp_ids], [vocab_size])
    if len(ids) != len(sizes):
        raise ValueError(f"There are {len(ids)} `sp_ids`, but {len(sizes)} sizes in `vocab_size`.")
    indices = tf.concat([ids[0].indices[:, :-1], *(tf.cast(each.values, tf.int64)[:, None] for each in ids)], 1)
    shape = tf.concat([ids[0].dense_shape[:-1], tf.cast(tf.stack(sizes), tf.int64)], 0)
    merged = tf.SparseTensor(indices, sp_values.values, shape)
    return merged if already_sorted else tf.sparse.reorder(merged)


@spelled("source sep=None skip_empty=True delimiter>sep=None result_type='SparseTensor' name=None")
def string_split(source: Any, sep: Any, skip_empty: bool, result_type: str, name: str | None = None) -> Any:
    """Splits a vector of strings at each of the bytes in `sep`, which is a space by default."""
    parts = tf.raw_ops.StringSplit(input=source, delimiter=" " if sep is None else sep, skip_empty=skip_empty)
    found = tf.SparseTensor(*parts)
    if _wants_sparse(result_type):
        return found
    return tf.RaggedTensor.from_value_rowids(found.values, found.indices[:, 0], size_along(tf.identity(source), 0))


@spelled("input=None sep=None maxsplit=-1 result_type='SparseTensor' source>input=None name=None")
def split(input: Any, sep: Any, maxsplit: Any, result_type: str, name: str | None = None) -> Any:
    """Splits strings at `sep`, or at runs of spaces. A single string counts as a vector of one."""
    input = input if isinstance(input, tf.RaggedTensor) else tf.convert_to_tensor(input, tf.string)
    parts = tf.strings.split(input[None] if input.shape.rank == 0 else input, sep, maxsplit)
    return parts.to_sparse() if _wants_sparse(result_type) else parts


def _wants_sparse(result_type: str) -> bool:
    if result_type not in ("SparseTensor", "RaggedTensor"):
        raise ValueError(f"`result_type` must be 'RaggedTensor' or 'SparseTensor', but is {result_type!r}.")
    return result_type == "SparseTensor"


@spelled("pred true_fn=None false_fn=None strict=False name=None fn1>true_fn=None fn2>false_fn=None")
def cond(pred: Any, true_fn: Any, false_fn: Any, strict: bool, name: str | None = None) -> Any:
    """`true_fn()` if `pred` holds, and else `false_fn()`. Unless `strict`, a list of one result gives that result."""
    result = tf.cond(pred, true_fn, false_fn, name)
    return result[0] if not strict and isinstance(result, list | tuple) and len(result) == 1 else result


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """Repeats `body` while `cond` holds. In a graph, a lone tensor comes back bare unless `return_same_structure`."""
    result = tf.while_loop(
        cond, body, loop_vars, shape_invariants, parallel_iterations, back_prop, swap_memory, maximum_iterations, name
    )
    flat = tf.nest.flatten(result)
    return result if return_same_structure or tf.executing_eagerly() or len(flat) != 1 else flat[0]
