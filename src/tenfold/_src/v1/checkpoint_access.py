"""A saver's op. It runs as Python, which a `GraphDef` could not hold, so it is expanded only for a session."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import current_named_graph

# A tensor's name, and the slice of it, which is empty for all of it.
Key = tuple[str, str]


class CheckpointAccess(Op):
    """`RestoreV2` if there are `types`, and otherwise `SaveV2`."""

    name = "CheckpointAccess"
    any_rank = multiple_results = True
    effect = Effect.HOST

    @staticmethod
    def dtype(*operands: Operand, types: Sequence[DType], **attrs: Any) -> Sequence[DType]:
        return types

    @staticmethod
    def shape(*operands: Operand, types: Sequence[DType], **attrs: Any) -> Sequence[Shape]:
        return [None] * len(types)

    @staticmethod
    def expand(prefix: Tensor, *tensors: Tensor, keys: Sequence[Key], types: Sequence[DType]) -> list[Tensor]:
        if current_named_graph() is not None:
            return apply_many(CheckpointAccess, prefix, *tensors, keys=tuple(keys), types=tuple(types))
        named = {"prefix": prefix, "tensor_names": [name for name, _ in keys], "shape_and_slices": [x for _, x in keys]}
        if types:
            return list(tf.raw_ops.RestoreV2(**named, dtypes=list(types)))
        tf.raw_ops.SaveV2(**named, tensors=list(tensors))
        return []
