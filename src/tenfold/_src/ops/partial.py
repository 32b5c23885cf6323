"""Gradients that are zero outside a small part of their tensor, and are kept in that form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core.backend import routing
from tenfold._src.core.context import context
from tenfold._src.core.dispatch import NO_FLOAT_WARNINGS, apply
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import EagerTensor, Tensor


class PartialGradient:
    """The gradient of reading part of a tensor.

    Adding it to a dense gradient costs only the size of the part, which keeps the gradient of a loop over
    `x[i]` linear in the length of `x`.
    """

    __slots__ = ()

    def zeros(self) -> Tensor:
        """Zeros shaped like the whole tensor."""
        raise NotImplementedError

    def addition(self) -> tuple[type[Op], Sequence[Tensor], dict[str, Any]]:
        """An op that has `update`, with the inputs and attributes by which it adds this to its first input.

        Its kernel always gives a new array.
        """
        raise NotImplementedError

    def map_values(self, function: Callable[[Tensor], Tensor]) -> PartialGradient:
        """The same part, with an elementwise `function` applied to its values."""
        raise NotImplementedError

    def joined(self, others: Sequence[PartialGradient]) -> PartialGradient | None:
        """The sum of this and other gradients, if that can stay partial."""
        return None

    def dense(self) -> Tensor:
        return add_parts(self.zeros(), [self])


def add_parts(total: Tensor, parts: Sequence[PartialGradient]) -> Tensor:
    """`total` plus each of `parts`, at the cost of one copy of it at most."""
    # If no tape or graph sees the intermediate sums, they can be updated in place.
    unobserved = context.graph is None and not context.recorders and not routing.is_on
    for position, part in enumerate(parts):
        op, inputs, attrs = part.addition()
        if position and unobserved:
            total = EagerTensor(
                NO_FLOAT_WARNINGS.copy().run(op.update, total.array, *[t.array for t in inputs], **attrs), total.dtype
            )
        else:
            total = apply(op, total, *inputs, **attrs)
    return total
