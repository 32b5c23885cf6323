"""Sums of products. TensorFlow's `Einsum` takes one or two operands, and broadcasts only within an ellipsis."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.linalg import contraction_plan, subscripts
from tenfold._src.ops.linalg.subscripts import Labels
from tenfold._src.tf_ops.exporting.table import raw, rule
from tenfold._src.tf_ops.table import rank

# What an unknown size is taken to be, in choosing the order of the products.
_TYPICAL_SIZE = 32


def _contracted(inputs: Sequence[Tensor], equation: str) -> Any:
    dtype = inputs[0].dtype
    if dtype.is_integer and dtype not in (tf.int32, tf.int64):
        return tf.cast(raw.Einsum([tf.cast(x, tf.int64) for x in inputs], equation=equation), dtype)
    return raw.Einsum(inputs, equation=equation)


def _broadcast(labels: Labels, inputs: Sequence[Tensor]) -> list[Tensor]:
    """The operands with one size for each label. Only those that are not letters broadcast."""
    sizes: dict[str, Any] = {}
    for term, x in zip(labels.terms, inputs, strict=True):
        for axis, label in enumerate(term):
            if not label.isalpha():
                size, other = size_along(x, axis), sizes.get(label, 1)
                if isinstance(other, int):
                    sizes[label] = size if other == 1 else other
                else:
                    sizes[label] = tf.where(other == 1, size, other)

    def stretched(term: str, x: Tensor) -> Tensor:
        if all(isinstance(sizes[c], int) and sizes[c] == n for c, n in zip(term, x.shape, strict=True) if c in sizes):
            return x
        return tf.broadcast_to(x, [sizes.get(label, size_along(x, axis)) for axis, label in enumerate(term)])

    return list(map(stretched, labels.terms, inputs))


def _in_pairs(labels: Labels, inputs: Sequence[Tensor]) -> Any:
    sizes = labels.sizes([x.dims or () for x in inputs])
    tensors, terms = _broadcast(labels, inputs), list(labels.terms)
    for positions in contraction_plan.order_of_steps(
        labels, [[sizes[c] or _TYPICAL_SIZE for c in term] for term in terms]
    ):
        taken = [(terms.pop(position), tensors.pop(position)) for position in positions]
        while True:
            pair = [taken.pop() for _ in taken[:2]]
            own, others = tuple(term for term, _ in pair), "".join(terms) + "".join(term for term, _ in taken)
            kept = "".join(dict.fromkeys(c for c in "".join(own) if c in others + labels.output))
            kept = kept if terms or taken else labels.output
            result = _contracted([x for _, x in pair], contraction_plan.in_letters(Labels(own, kept)))
            if not taken:
                break
            taken.append((kept, result))
        terms.append(kept)
        tensors.append(result)
    return tensors[0]


@rule("Einsum")
def einsum(*inputs: Tensor, equation: str) -> Any:
    if len(inputs) <= 2 and re.fullmatch("[a-zA-Z.,]*->[a-zA-Z.]*", equation):
        return _contracted(inputs, equation)
    return _in_pairs(subscripts.label_equation(equation, tuple(map(rank, inputs))), inputs)


def _as_matrix(x: Tensor, summed: Sequence[int]) -> tuple[Tensor, Tensor]:
    """With the `summed` axes as its columns, whatever its rank; and the sizes of the other axes."""
    axes = tf.constant(summed, tf.int32) % tf.rank(x)
    others = raw.ListDiff(tf.range(tf.rank(x)), axes)[0]
    rows, columns = (tf.gather(tf.shape(x), each) for each in (others, axes))
    moved = raw.Transpose(x, tf.concat([others, axes], 0))
    return tf.reshape(moved, [tf.reduce_prod(rows), tf.reduce_prod(columns)]), rows


@rule("TensorDot")
def tensordot(a: Tensor, b: Tensor, *, first: tuple[int, ...], second: tuple[int, ...]) -> Any:
    if a.ndim is None or b.ndim is None:
        (a, leading), (b, trailing) = _as_matrix(a, first), _as_matrix(b, second)
        return raw.Reshape(_contracted([a, b], "ik,jk->ij"), tf.concat([leading, trailing], 0))
    if not first:
        return a[(..., *[None] * rank(b))] * b  # TFLite's converter cannot take this as an `Einsum`
    return _contracted([a, b], str(subscripts.label_pairs(first, second, (rank(a), rank(b)))))
