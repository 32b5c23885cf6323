"""The gradient of reading part of a tensor, kept as the op that will add it to the whole."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, shaping
from tenfold._src.ops.in_place import InPlace
from tenfold._src.ops.partial import PartialGradient


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class PendingAddition(PartialGradient):
    """A gradient for `whole` that `apply(op, zeros, values, *place, **attrs)` makes dense."""

    op: type[InPlace]
    values: Tensor
    whole: Tensor
    place: Sequence[Tensor]
    attrs: dict[str, Any]

    def zeros(self) -> Tensor:
        return creation.zeros(shaping.shape(self.whole), self.values.dtype)

    def addition(self) -> tuple[type[Op], Sequence[Tensor], dict[str, Any]]:
        return self.op, (self.values, *self.place), self.attrs

    def map_values(self, function: Callable[[Tensor], Tensor]) -> PartialGradient:
        return dataclasses.replace(self, values=function(self.values))
