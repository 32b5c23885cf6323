"""Loop bodies that need the host only now and then, as one that reports its progress does.

An *interlude* is a branch with no results, of which one side does nothing and another needs the host. If it can wait
until the end of its turn, the loop runs compiled up to the first turn on which it is due, and pauses there for it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.editing import extract
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.debug.printing import Print
from tenfold._src.ops.math import casting, logic
from tenfold._src.runtime import partition
from tenfold._src.runtime.passes import simplified


class Parted(NamedTuple):
    """A body without its interludes, and those by themselves."""

    # After the body's own results it gives those of the turn that the interludes need, the selectors first.
    quiet: Graph
    # It takes those values, and then the body's captures.
    interludes: Graph
    # For each selector, the sides that do something.
    busy_sides: list[list[int]]

    def is_due(self, handed: Sequence[Tensor]) -> Tensor:
        due = convert_to_tensor(False)
        for selector, sides in zip(handed, self.busy_sides, strict=False):
            for side in sides:
                due = logic.logical_or(due, logic.equal(casting.cast(selector, "int32"), side))
        return due


def part(body: Graph, captures: int) -> Parted | None:
    """`body`, whose last inputs are `captures`, parted. It is `None` if any of its host work is no interlude."""
    constants = [node for node in body.nodes if node.op is Const]
    interludes: list[Node] = []
    rest: list[Node] = []
    for node in body.nodes:
        if node.op is not Const and not partition.can_compile(node):
            if node.op is not Branch or node.outputs or all(side.nodes for side in node.subgraphs):
                return None
            interludes.append(node)
        elif all(_can_precede(node, interlude) for interlude in interludes):
            rest.append(node)
        else:
            return None
    captured = body.inputs[len(body.inputs) - captures :]
    selectors = [node.inputs[0] for node in interludes]
    known = {*map(id, captured), *map(id, selectors), *(id(node.outputs[0]) for node in constants)}
    handed = [*selectors, *{id(x): x for node in interludes for x in node.inputs if id(x) not in known}.values()]
    if not all(map(partition.can_hold, handed)):
        return None
    return Parted(
        simplified(extract(body.name, body.inputs, rest, [*body.outputs, *handed])),
        extract("interludes", [*handed, *captured], [*constants, *interludes], []),
        [[position for position, side in enumerate(node.subgraphs) if side.nodes] for node in interludes],
    )


def _can_precede(node: Node, interlude: Node) -> bool:
    """Whether nothing could tell that `node` ran before the interlude that it follows."""
    if node.can_fail:
        return False
    if node.effect is Effect.WRITE:
        only_prints = all(each.op is Print or each.op.effect is Effect.NONE for each in interlude.walk())
        return only_prints and not interlude.can_fail
    return node.effect is Effect.NONE or not (interlude.effect is Effect.ANY or interlude.written_handles())
