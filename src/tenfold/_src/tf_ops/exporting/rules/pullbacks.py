"""The gradients that JAX derives. TensorFlow cannot, so each has a formula of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.exporting.table import Function, NoForm, rule

_PULLBACKS: dict[str, Callable[..., Sequence[Tensor | None]]] = {}


def pullback_of(name: str) -> Callable[[Function], Function]:
    """Declare how the derived gradient of tenfold's op `name` is written.

    The function takes the op's inputs and then the gradients of its floating results by position, and its attributes
    by keyword. It returns a gradient for each input, or `None` for one that has none.
    """

    def register(function: Function) -> Function:
        _PULLBACKS[name] = function
        return function

    return register


@rule("Pullback")
def pullback(*tensors: Tensor, of: str, settings: Any, arity: int, wanted: Sequence[int]) -> list[Tensor | None]:
    if of not in _PULLBACKS:
        raise NoForm("for a gradient of a gradient" if of == "Pullback" else f"for the gradient of {of}")
    found = _PULLBACKS[of](*tensors, **dict(settings))
    return [found[position] for position in wanted]
