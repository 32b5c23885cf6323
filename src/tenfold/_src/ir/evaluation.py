"""Computing single tensors of a graph, without running the rest of it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from tenfold._src.core.tensor import EagerTensor, Tensor

if TYPE_CHECKING:
    from tenfold._src.ir.graph import Node
    from tenfold._src.ir.symbolic import SymbolicTensor


@dataclasses.dataclass
class Evaluator:
    """Computes tensors from the inputs that it is allowed, and runs each node at most once."""

    # Gives a node's results for the values of its inputs.
    run: Callable[[Node, list[Tensor]], Sequence[Tensor]]
    # The values that are known, by the identity of their tensors. It gains each result.
    values: dict[int, Tensor] = dataclasses.field(default_factory=dict)
    # The value of any other tensor that is allowed as an input.
    given: Callable[[Tensor], Tensor | None] = lambda tensor: tensor if isinstance(tensor, EagerTensor) else None
    can_run: Callable[[Node], bool] = lambda node: True
    # Another tensor that has the same value, and is computed in its place.
    alias: Callable[[SymbolicTensor], Tensor | None] = lambda tensor: tensor.origin
    _unavailable: set[int] = dataclasses.field(default_factory=set)

    def plan(self, target: Tensor) -> list[tuple[SymbolicTensor, Tensor | Node]] | None:
        """In order, each tensor to compute with its alias or node, or `None` if one of them is not allowed."""
        steps, seen = [], set()
        # Depth first. A tensor is pushed again with its source, and comes off once its inputs have their steps.
        stack: list[tuple[Tensor, Tensor | Node | None]] = [(target, None)]
        while stack:
            tensor, source = cast("tuple[SymbolicTensor, Tensor | Node | None]", stack.pop())
            if source is not None:
                steps.append((tensor, source))
            elif id(tensor) not in self.values and id(tensor) not in seen:
                seen.add(id(tensor))
                if (value := self.given(tensor)) is not None:
                    self.values[id(tensor)] = value
                elif isinstance(tensor, EagerTensor):
                    return None
                elif (alias := self.alias(tensor)) is not None:
                    stack += [(tensor, alias), (alias, None)]
                elif id(tensor) not in self._unavailable and (node := tensor.node) and self.can_run(node):
                    stack += [(tensor, node), *((each, None) for each in reversed(node.inputs))]
                else:
                    self._unavailable.update(id(user) for user, source in stack if source is not None)
                    return None
        return steps

    def value_of(self, target: Tensor) -> Tensor | None:
        """The value of `target`. If it needs something that is not allowed, nothing is run and this gives `None`."""
        for tensor, source in self.plan(target) or ():
            if isinstance(source, Tensor):
                self.values[id(tensor)] = self.values[id(source)]
            elif id(tensor) not in self.values:
                self.run_node(source, [self.values[id(each)] for each in source.inputs])
        return self.values.get(id(target))

    def run_node(self, node: Node, inputs: list[Tensor]) -> None:
        self.values.update(zip(map(id, node.outputs), self.run(node, inputs), strict=True))
