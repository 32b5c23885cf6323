"""Ops that update part of a tensor, in place where they can, and gradients that are kept as such an update."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, shaping
from tenfold._src.ops.partial import PartialGradient
from tenfold._src.ops.rules import Array, Namespace


class InPlace(Op):
    """An op that changes part of its first input by the values in its second, at a cost proportional to those."""

    same_dtype = slice(2)

    @classmethod
    def kernel(cls, xp: Namespace, target: Array, *arrays: Array, **attrs: Any) -> Array:
        return cls.update(np.array(target, order="C"), *arrays, **attrs)

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 4 * math.prod(inputs[1])


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class PendingAddition(PartialGradient):
    """A gradient for `whole` that `apply(op, zeros, values, *indices, **attrs)` makes dense."""

    op: type[InPlace]
    values: Tensor
    whole: Tensor
    indices: Sequence[Tensor]
    attrs: dict[str, Any]

    def zeros(self) -> Tensor:
        return creation.zeros(shaping.shape(self.whole), self.values.dtype)

    def addition(self) -> tuple[type[Op], Sequence[Tensor], dict[str, Any]]:
        return self.op, (self.values, *self.indices), self.attrs

    def map_values(self, function: Callable[[Tensor], Tensor]) -> PartialGradient:
        return dataclasses.replace(self, values=function(self.values))
