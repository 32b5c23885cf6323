"""Joining the blocks of rows that the iterations of a loop gave, which may differ in length."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, element_count
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.control.loop import Uneven
from tenfold._src.ops.rules import Array, Gradients, Namespace


def _stacked(rows: list[Any]) -> Any:
    even = all(type(row) is np.ndarray and row.shape == rows[0].shape for row in rows)
    return np.stack(rows) if even else Uneven(rows)


class JoinBlocks(Op, name="JoinBlocks"):
    """Merges the first two axes of a loop's stacked values."""

    kernel_checks_shapes = True

    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        if not isinstance(x, Uneven):
            return x.reshape(x.shape[0] * x.shape[1], *x.shape[2:]) if x.ndim > 1 else x
        rows = [block[position, ...] for block in x.rows for position in range(len(block))]
        return _stacked(rows) if rows else x.rows[0]

    @staticmethod
    def shape(x: Operand) -> Shape:
        return (element_count(x.shape[:2]), *x.shape[2:])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor) -> Gradients:
        return (lambda: apply(SplitBlocks, upstream, x),)


class SplitBlocks(Op, name="SplitBlocks"):
    """Undoes `JoinBlocks`, giving rows the blocks of `like`."""

    kernel_checks_shapes = True

    @staticmethod
    def kernel(xp: Namespace, x: Array, like: Array) -> Array:
        if not isinstance(like, Uneven):
            return x.reshape(like.shape)
        starts = itertools.accumulate(map(len, like.rows), initial=0)
        blocks = [
            [x[start + i, ...] for i in range(len(block))] for start, block in zip(starts, like.rows, strict=False)
        ]
        return Uneven([_stacked(rows) if rows else block for rows, block in zip(blocks, like.rows, strict=True)])

    @staticmethod
    def shape(x: Operand, like: Operand) -> Shape:
        return like.shape

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, like: Tensor) -> Gradients:
        return (lambda: join_blocks(upstream),)


def join_blocks(stacked: Tensor) -> Tensor:
    return apply(JoinBlocks, stacked)
