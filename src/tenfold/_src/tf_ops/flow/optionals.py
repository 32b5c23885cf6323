"""Optional values. Gradients keep what only one side of a branch computes in them, so they must compile."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.host_ops import MakeOptional
from tenfold._src.ops.control.branch import branch
from tenfold._src.tf_ops.flow.variants import Variant, form_of, join


@dataclasses.dataclass(frozen=True, eq=False)
class Optional(Variant):
    has_tensor_form = True

    has_value: Tensor
    # They are dummies unless it has a value, and there are none if it is known not to.
    components: tuple[Any, ...] = ()

    @classmethod
    def holding(cls, components: tuple[Any, ...] | None) -> Self:
        return cls(convert_to_tensor(components is not None), components or ())

    def parts(self, static: Any) -> Mapping[Any, Any]:
        return {"has_value": self.has_value, **dict(enumerate(self.components))}

    @classmethod
    def of(cls, static: Any, parts: Mapping[Any, Any]) -> Self:
        return cls(parts["has_value"], tuple(parts[position] for position in range(len(parts) - 1)))

    def __add__(self, other: Any) -> Any:
        join(form_of(self), form_of(other))
        if not self.components or not other.components:
            return self if self.components else other
        sums = tuple(x + y for x, y in zip(self.components, other.components, strict=True))
        return Optional(self.has_value | other.has_value, sums)

    def as_tensor(self) -> Tensor:
        """The form that `tf.experimental.Optional` holds."""
        sides = [
            lambda: [apply(MakeOptional, present=False)],
            lambda: [apply(MakeOptional, *self.components, present=True)],
        ]
        tensor: Tensor = branch(self.has_value, sides)[0]
        return tensor
