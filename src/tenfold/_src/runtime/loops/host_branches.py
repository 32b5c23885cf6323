"""Loop bodies that need the host only now and then, as one that reports its progress does.

A *host branch* has no results. One of its sides does nothing, and another needs the host. If it can be put off until
the end of its iteration, the loop runs compiled up to the first iteration that takes such a side, and pauses for it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tenfold._src.core.backend import Runner
from tenfold._src.core.buffers import Value
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.editing import extract
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.debug.printing import Print
from tenfold._src.ops.math import casting, logic
from tenfold._src.runtime import partition
from tenfold._src.runtime.loops.pauses import Pause
from tenfold._src.runtime.passes import simplified


class HostBranches(Pause):
    """The body's extra outputs are the branches' selectors, and then the other values that the branches need."""

    def __init__(self, branches: Sequence[Node], run: Runner) -> None:
        self._busy_sides = [
            [position for position, side in enumerate(node.subgraphs) if side.nodes] for node in branches
        ]
        self._run = run

    def should_stop(self, next_inputs: Sequence[Tensor], extra_outputs: Sequence[Tensor] | None) -> Tensor:
        is_taken = convert_to_tensor(False)
        for selector, sides in zip(extra_outputs or (), self._busy_sides, strict=False):
            for side in sides:
                is_taken = logic.logical_or(is_taken, logic.equal(casting.cast(selector, "int32"), side))
        return is_taken

    def resume(self, extra_outputs: Sequence[Value], captured: Sequence[Value]) -> bool:
        self._run([*extra_outputs, *captured])
        return False


def split_host_branches(
    body: Graph, captures: int, make_program: Callable[[Graph], Runner]
) -> tuple[Graph, HostBranches] | None:
    """`body`, whose last inputs are `captures`, without its host branches. `None` if it has other host work."""
    constants = [node for node in body.nodes if node.op is Const]
    branches: list[Node] = []
    rest: list[Node] = []
    for node in body.nodes:
        if node.op is not Const and not partition.can_compile(node):
            if node.op is not Branch or node.outputs or all(side.nodes for side in node.subgraphs):
                return None
            branches.append(node)
        elif all(_can_precede(node, branch) for branch in branches):
            rest.append(node)
        else:
            return None
    captured = body.inputs[len(body.inputs) - captures :]
    selectors = [node.inputs[0] for node in branches]
    known = {*map(id, captured), *map(id, selectors), *(id(node.outputs[0]) for node in constants)}
    extra = [*selectors, *{id(x): x for node in branches for x in node.inputs if id(x) not in known}.values()]
    if not all(map(partition.can_hold, extra)):
        return None
    on_host = make_program(extract("host branches", [*extra, *captured], [*constants, *branches], []))
    return simplified(extract(body.name, body.inputs, rest, [*body.outputs, *extra])), HostBranches(branches, on_host)


def _can_precede(node: Node, branch: Node) -> bool:
    """Whether nothing could tell that `node` ran before the host branch that it follows."""
    if node.can_fail:
        return False
    if node.effect is Effect.WRITE:
        only_prints = all(each.op is Print or each.op.effect is Effect.NONE for each in branch.walk())
        return only_prints and not branch.can_fail
    return node.effect is Effect.NONE or not (branch.effect is Effect.ANY or branch.written_handles())
