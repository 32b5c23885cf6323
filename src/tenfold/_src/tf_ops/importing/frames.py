"""The loops of TensorFlow 1, which are cycles of nodes between `Enter` and `Exit`, rebuilt as tenfold's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.tf_ops.flow.control import as_condition, repeat
from tenfold._src.tf_ops.importing.nodes import BACK_EDGES, MAX_DEPTH, Node, Port, damaged, needed, sources_of
from tenfold._src.tf_ops.importing.running import dereferenced
from tenfold._src.tf_ops.importing.steps import Plan

# From nodes in order, the tensors that are wanted and those that are given.
Planner = Callable[[Sequence[Node], Sequence[Port], Collection[Port]], Plan]


def kind_of(node: Node) -> str:
    """Its op, apart from whether it takes references."""
    return node.op.removeprefix("Ref")


def passed_on(node: Node, value: Any) -> Any:
    """A variable that enters a branch or a loop is read where it is used. One that is joined or carried is read now."""
    attributes = node.proto.attr
    enters = node.op == "Switch" or (node.op == "Enter" and "is_constant" in attributes and attributes["is_constant"].b)
    return value if enters or node.op.startswith("Ref") else dereferenced(value)


def frames_of(nodes: Sequence[Node], given: Collection[Port]) -> dict[str, tuple[bytes, ...]]:
    """For each node, the names of the loops that it is in, from the outermost."""
    inside: dict[str, tuple[bytes, ...]] = {}
    of_outputs: dict[str, tuple[bytes, ...]] = {}
    for node in nodes:
        frames = max((of_outputs.get(name, ()) for name in sources_of(node, given)), key=len, default=())
        if kind_of(node) == "Enter":
            frames += (node.proto.attr["frame_name"].s if "frame_name" in node.proto.attr else b"",)
        if len(frames) > MAX_DEPTH:
            raise damaged(f"Loops are nested over {MAX_DEPTH} deep, at the {node}.")
        if not frames and kind_of(node) == "Exit":
            raise damaged(f"The {node} is outside any loop. A tensor inside a loop cannot be fed.")
        inside[node.name], node.loop_depth = frames, max(node.loop_depth, len(frames))
        of_outputs[node.name] = frames[:-1] if kind_of(node) == "Exit" else frames
    return inside


class LoopStep:
    """`members` are all the nodes of one loop, and `own` are those that are not in a loop within it."""

    def __init__(self, members: Sequence[Node], own: Sequence[Node], planner: Planner) -> None:
        self.members, self._planner = {node.name: node for node in members}, planner
        self._enters, self._exits, conditions, merges, switches = (
            [node for node in own if kind_of(node) == kind] for kind in ("Enter", "Exit", "LoopCond", "Merge", "Switch")
        )
        if len(conditions) != 1 or any(len(node.inputs) != 1 for node in (*self._enters, *self._exits, *conditions)):
            raise damaged(
                f"The loop of the {members[0]} needs one `LoopCond`, and one input for each `Enter` and `Exit`."
            )
        self._condition = conditions[0]
        self._switches = [node for node in switches if node.inputs[1:] == [(self._condition.name, 0)]]
        # Each part of the state: its `Merge`, where it starts from, and what an iteration makes of it.
        self._state = [found for node in merges if (found := self._state_of(node))]
        self.inputs = [node.inputs[0] for node in self._enters]
        self.controls = [name for node in self._enters for name in node.controls]

    def __str__(self) -> str:
        return f"loop of the {self._condition}"

    def _state_of(self, merge: Node) -> tuple[Port, Port, Port] | None:
        sources = [self.members.get(name) for name, _ in merge.inputs]
        back = [each for each in sources if each and each.op in BACK_EDGES]
        first = [each for each in sources if each and kind_of(each) == "Enter"]
        if back and (len(back), len(first), len(sources)) != (1, 1, 2):
            raise damaged(f"The {merge} must join one `Enter` and one `NextIteration`.")
        return ((merge.name, 0), (first[0].name, 0), (back[0].name, 0)) if back else None

    def _part(self, outputs: Sequence[Port], side: int | None) -> Plan:
        """What comes before the loop's switches, or else what follows that one of their outputs."""
        given = {(node.name, 0) for node in self._enters} | {merge for merge, _, _ in self._state}
        if side is not None:
            given |= {(self._condition.name, 0), *((node.name, side) for node in self._switches)}
        roots = [port[0] for port in outputs if port not in given]
        if outside := [name for name in roots if name not in self.members]:
            raise damaged(f"The node `{outside[0]}` gives a value of the {self}, but is not in it.")
        return self._planner(needed(self.members, roots, given), outputs, given)

    @functools.cached_property
    def _plans(self) -> tuple[Plan, Plan, Plan]:
        """The test, the body, and the way out."""
        return (
            self._part([(self._condition.name, 0)], None),
            self._part([following for _, _, following in self._state], 1),
            self._part([node.inputs[0] for node in self._exits], 0),
        )

    def apply(self, inputs: list[Any]) -> dict[Port, Any]:
        entered = {(node.name, 0): passed_on(node, value) for node, value in zip(self._enters, inputs, strict=True)}
        test, body, leaving = self._plans

        def values_for(state: Sequence[Any], side: int | None) -> dict[Port, Any]:
            values = entered | {merge: value for (merge, _, _), value in zip(self._state, state, strict=True)}
            for switch in () if side is None else self._switches:
                if switch.inputs[0] not in values:
                    raise damaged(f"The {switch} must take the output of a `Merge` or an `Enter`.")
                values[switch.name, side or 0] = passed_on(switch, values[switch.inputs[0]])
            return values if side is None else values | {(self._condition.name, 0): convert_to_tensor(bool(side))}

        final = repeat(
            lambda *state: as_condition(*test.run(values_for(state, None))),
            lambda *state: body.run(values_for(state, 1)),
            [entered[first] for _, first, _ in self._state],
            (),
        )
        results = zip(self._exits, leaving.run(values_for(final, 0)), strict=True)
        return {(node.name, 0): passed_on(node, value) for node, value in results}
