"""The plan for some nodes."""

from __future__ import annotations

import collections
import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tenfold._src.tf_ops.importing.frames import LoopStep, frames_of, kind_of
from tenfold._src.tf_ops.importing.nodes import MAX_DEPTH, Node, Port, damaged, in_order
from tenfold._src.tf_ops.importing.resources import VARIABLE_OPS
from tenfold._src.tf_ops.importing.running import NodeStep
from tenfold._src.tf_ops.importing.steps import Plan
from tenfold._src.tf_ops.importing.switches import AliveStep, Guard, MergeStep, PassStep, Unit, scheduled

# The ops of TensorFlow 1's control flow. They have no entries, since they mean nothing by themselves.
ROUTING_OPS = frozenset(
    {
        "LoopCond",
        *(prefix + op for prefix in ("", "Ref") for op in ("Switch", "Merge", "Enter", "Exit", "NextIteration")),
    }
)


def plan_of(library: Any, nodes: Sequence[Node], outputs: Sequence[Port], given: Collection[Port]) -> Plan:
    """`nodes` are in order, and are all that is needed beside the tensors that are `given`."""
    if not any(node.op in ROUTING_OPS for node in nodes):
        return Plan([NodeStep(library, node) for node in nodes], outputs)
    return _Planner(library, nodes, given).plan(outputs)


class _Planner:
    def __init__(self, library: Any, nodes: Sequence[Node], given: Collection[Port]) -> None:
        self._library, self._given = library, given
        self._nodes = {node.name: node for node in nodes}
        self._units: dict[str, Unit] = {}
        self._origins: dict[Port, Port] = {}

    def plan(self, outputs: Sequence[Port]) -> Plan:
        units = self._with_loops()
        for unit in units:
            self._guard(unit)
        checks = [AliveStep(port, guards) for port in outputs if (guards := self._guards_of(port))]
        wanted = [*outputs, *(port for check in checks for port in check.inputs)]
        return Plan([*scheduled(units, frozenset(), wanted), *checks], outputs)

    def _with_loops(self) -> list[Unit]:
        """A unit for each outermost loop, and for each node outside them."""
        frames = frames_of(list(self._nodes.values()), self._given)
        groups: dict[Any, list[Node]] = collections.defaultdict(list)
        for node in self._nodes.values():
            groups[frames[node.name][:1] or node.name].append(node)
        units = []
        for key, members in groups.items():
            if isinstance(key, tuple):
                own = [node for node in members if len(frames[node.name]) == 1]
                step: Any = LoopStep(members, own, functools.partial(plan_of, self._library))
            elif members[0].op in ROUTING_OPS:
                step = PassStep(members[0])
            else:
                step = NodeStep(self._library, members[0])
            units.append(Unit(step, [node.name for node in members]))
            self._units |= dict.fromkeys(units[-1].names, units[-1])
        for unit in units:
            ports, controls = _edges(unit)
            names = [port[0] for port in ports if port not in self._given] + controls
            unit.before = [self._units[name] for name in names if name in self._units]
        return in_order(units, lambda unit: unit.before)

    def _origin(self, port: Port) -> Port:
        """The tensor of which a predicate is a copy, so that branches on any copy can be joined."""
        passed = []
        while port not in self._origins and port not in self._given and port[0] in self._nodes:
            node = self._nodes[port[0]]
            if node.op not in ("Identity", "Switch") or not node.inputs or self._is_variable(node.inputs[0]):
                break
            passed.append(port)
            port = node.inputs[0]
        found = self._origins.get(port, port)
        self._origins |= dict.fromkeys(passed, found)
        return found

    def _is_variable(self, port: Port) -> bool:
        op = self._nodes[port[0]].op if port[0] in self._nodes else ""
        return op in VARIABLE_OPS or op.startswith(("Ref", "Assign"))

    def _guards_of(self, port: Port) -> tuple[Guard, ...]:
        if port in self._given or port[0] not in self._units:
            return ()
        unit, node = self._units[port[0]], self._nodes[port[0]]
        if not isinstance(unit.step, PassStep) or kind_of(node) != "Switch":
            return unit.guards
        if len(node.inputs) != 2 or port[1] > 1:
            raise damaged(f"The {node} must have two inputs and two outputs.")
        return _joined([unit.guards, [(self._origin(node.inputs[1]), port[1])]])

    def _guard(self, unit: Unit) -> None:
        ports, controls = _edges(unit)
        of_inputs = [self._guards_of(port) for port in ports]
        if isinstance(unit.step, PassStep) and kind_of(unit.step.node) == "Merge" and ports:
            unit.guards = tuple(guard for guard in of_inputs[0] if all(guard in each for each in of_inputs))
            own = [[guard for guard in each if guard not in unit.guards] for each in of_inputs]
            unit.step = MergeStep(unit.step.node, list(enumerate(own)))
        # A trigger waits for its inputs, and is alive even if they are dead.
        elif not (isinstance(unit.step, NodeStep) and unit.step.node.op == "ControlTrigger"):
            unit.guards = _joined([*of_inputs, *(self._units[name].guards for name in controls if name in self._units)])
        if len(unit.guards) > MAX_DEPTH:
            raise damaged(f"Branches are nested over {MAX_DEPTH} deep, at the {unit}.")


def _edges(unit: Unit) -> tuple[list[Port], list[str]]:
    holder = unit.step if isinstance(unit.step, LoopStep) else unit.step.node
    return holder.inputs, holder.controls


def _joined(groups: Iterable[Iterable[Guard]]) -> tuple[Guard, ...]:
    return tuple({guard: None for group in groups for guard in group})
