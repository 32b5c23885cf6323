"""Finding what must run for some fetches, putting it in order, and applying its ops again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tenfold._src.core.conversion import from_array
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Node
from tenfold._src.ops.control.replay import replay_node
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.v1.operations import BuiltOperation, Operation

Values = dict[int, Tensor]


class NotFed(ValueError):
    def __init__(self, placeholder: Any) -> None:
        super().__init__(f"What is fetched depends on the placeholder `{placeholder.name}`, which is not fed.")
        self.placeholder = placeholder


class _Step(NamedTuple):
    run: Callable[[Values], None]
    takes: Sequence[Any]
    waits_for: list[Any]
    writes: bool


class Selection:
    """What must run to give `fetches` and run `targets`, when `feeds` are given.

    Writes to variables come as late as the edges allow, so whatever does not wait for one sees the old value. In a
    function's graph, program order is kept instead, and so is a write to a variable that something later uses.
    """

    def __init__(
        self,
        graph: NamedGraph,
        feeds: Sequence[Any],
        fetches: Sequence[Any],
        targets: Sequence[Operation],
        all_effects: bool = False,
    ) -> None:
        self._graph, self._feeds, self._fetches = graph, feeds, fetches
        self._fed = set(map(id, feeds))
        self._live: dict[int, Any] = {}
        self._targets: set[Operation] = set()
        self._found: dict[Any, _Step] = {}
        self._needed = set(self._need(fetches, targets))
        # By part, the nodes that run.
        self.imported_nodes: dict[Any, list[Any]] = {}
        for step in reversed(graph.steps):
            if not isinstance(step, BuiltOperation):
                if step in self._needed:
                    self._select_from(step)
            elif step in self._needed or (graph.building_function and self._has_visible_effects(step, all_effects)):
                self._select(step)
        self.has_own_nodes = any(isinstance(step, BuiltOperation) and step.nodes for step in self._found)
        self._order = list(self._found)[::-1] if graph.building_function else self._with_writes_last()

    def _need(self, tensors: Sequence[Any], operations: Sequence[Operation]) -> list[Any]:
        """Gives the steps that these come from. An operation whose outputs are fed does not run."""
        tensors = [each for each in tensors if id(each) not in self._fed]
        unfed = [x for x in operations if not (x.outputs and self._fed.issuperset(map(id, x.outputs)))]
        self._live |= {id(each): each for each in tensors}
        self._targets.update(unfed)
        return [getattr(each, "part", each) for each in (*map(self._graph.producer_of, tensors), *unfed) if each]

    def _has_visible_effects(self, operation: BuiltOperation, all_effects: bool) -> bool:
        if all_effects:
            return operation.has_effects
        return any(id(each) in self._live for node in operation.nodes for each in node.written_handles())

    def _select(self, operation: BuiltOperation) -> None:
        if not operation.nodes and operation.outputs and operation.outputs[0].origin is None:
            raise NotFed(operation.outputs[0])
        before = self._need(operation.outputs if operation in self._targets else (), operation.control_inputs)
        nodes, takes = [], list[Any]()
        for node in reversed(operation.nodes):
            if any(id(each) in self._live for each in node.outputs) or node.effect > Effect.READ or node.can_fail:
                nodes.append(node)
                takes += (inputs := () if _is_known_shape(node) else node.inputs)
                before += self._need(inputs, ())
        self._needed.update(before)
        writes = any(node.written_handles() for node in nodes)
        self._found[operation] = _Step(functools.partial(_apply_again, nodes[::-1]), takes, before, writes)

    def _select_from(self, part: Any) -> None:
        wanted = [each for each in self._live.values() if getattr(each, "part", None) is part]
        targets = [each for each in self._targets if getattr(each, "part", None) is part]
        fed = [each for each in self._feeds if getattr(each, "part", None) is part]
        nodes, inputs, run = part.select(fed, wanted, sorted(targets, key=lambda each: each.name))
        self.imported_nodes[part] = nodes
        before = self._need(inputs, ())
        self._needed.update(before)

        def apply_again(values: Values) -> None:
            values.update(zip(map(id, wanted), run([_value_of(each, values) for each in inputs]), strict=True))

        self._found[part] = _Step(apply_again, inputs, before, part.may_write(nodes))

    def _with_writes_last(self) -> list[Any]:
        # A step's rank is odd if it writes, and is above that of each write that it waits for.
        ranks: dict[Any, int] = {}
        for step, (_, _, before, writes) in reversed(self._found.items()):
            ranks[step] = max([ranks[x] + ranks[x] % 2 for x in before if x is not step], default=0) + writes
        return sorted(ranks, key=ranks.__getitem__)

    def advance(
        self, values: Values, done: set[Any], fetches: Sequence[Any], targets: Sequence[Operation]
    ) -> list[Tensor]:
        """Run only the steps that these need, and that are not `done`. It adds to that and to `values`."""
        waiting, needed = self._need(fetches, targets), set()
        while waiting:
            if (step := waiting.pop()) not in needed and step not in done:
                needed.add(step)
                waiting += self._found[step].waits_for
        wanted = [*fetches, *(x for step in needed for x in self._found[step].takes)]
        if unfed := [each for each in wanted if id(each) in self._fed and id(each) not in values]:
            raise NotFed(unfed[0])
        done |= needed
        for step in filter(needed.__contains__, self._order):
            self._found[step].run(values)
        return [_value_of(each, values) for each in fetches]

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        values = dict(zip(map(id, self._feeds), inputs, strict=True))
        for step in self._order:
            self._found[step].run(values)
        return [_value_of(each, values) for each in self._fetches]


def _is_known_shape(node: Node) -> bool:
    """Such a node needs no value for its input, so a placeholder whose shape alone is used need not be fed."""
    return node.op.reads_shapes_only and all(each.operand.value is not None for each in node.outputs)


def _apply_again(nodes: Sequence[Node], values: Values) -> None:
    for node in nodes:
        if _is_known_shape(node):
            results = [from_array(each.operand.value, each.dtype) for each in node.outputs]
        else:
            results = replay_node(node, [_value_of(each, values) for each in node.inputs])
        for output, result in zip(node.outputs, results, strict=True):
            values.setdefault(id(output), result)


def _value_of(tensor: Any, values: Values) -> Tensor:
    return values.get(id(tensor), tensor.origin)
