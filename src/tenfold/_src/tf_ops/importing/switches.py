"""The branches of TensorFlow 1 rebuilt as tenfold's.

A `Switch` makes one of its outputs dead, a node is dead if any input is, and a `Merge` gives the input that is alive.
So each node has *guards*: the predicates that must have certain values for it to run. Nodes with the same predicate
are gathered into a branch. What they give to nodes outside it is a dummy when the other side runs.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import heapq
import operator
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.conversion import get_static_value
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.flow.control import as_condition, choose
from tenfold._src.tf_ops.importing.frames import passed_on
from tenfold._src.tf_ops.importing.nodes import Node, Port
from tenfold._src.tf_ops.importing.running import dereferenced
from tenfold._src.tf_ops.importing.steps import Plan, Step

# A predicate, and the value that it must have.
Guard = tuple[Port, int]
# By a node's name, which of its outputs are used.
Wanted = dict[str, set[int]]


@dataclasses.dataclass(eq=False)
class Unit:
    """A step, the names of the nodes that it stands for, and the units that must come before it."""

    step: Any
    names: Collection[str]
    before: list[Unit] = dataclasses.field(default_factory=list)
    guards: tuple[Guard, ...] = ()

    def __str__(self) -> str:
        return str(self.step)


class _Routing:
    def __init__(self, node: Node) -> None:
        self.node, self.inputs = node, node.inputs[:1]

    def __str__(self) -> str:
        return str(self.node)


class PassStep(_Routing):
    """Gives its first input as each of its outputs. The guards of those say which is alive."""

    def apply(self, inputs: list[Any]) -> dict[Port, Any]:
        (value,) = inputs
        return dict.fromkeys([(self.node.name, 0), (self.node.name, 1)], passed_on(self.node, value))


def _is_alive(guards: Iterable[Guard], values: dict[Port, Any]) -> Tensor:
    # A predicate that is itself dead has no value, and then another of the guards fails.
    holds = [
        tf.constant(False) if values[port] is None else tf.equal(as_condition(dereferenced(values[port])), bool(side))
        for port, side in guards
    ]
    return functools.reduce(operator.and_, holds, tf.constant(True))


class MergeStep(_Routing):
    """`choices` has, for each input that may be alive, its position and the guards that it has beyond the node's."""

    def __init__(self, node: Node, choices: Sequence[tuple[int, Sequence[Guard]]]) -> None:
        self.node, self.choices = node, choices
        self.inputs = [port for at, guards in choices for port in (node.inputs[at], *(port for port, _ in guards))]

    def predicate(self) -> Port | None:
        """The one that decides between its two inputs, if that is all there is to it."""
        guards = sorted(guard for _, guards in self.choices for guard in guards)
        is_pair = [len(guards) for _, guards in self.choices] == [1, 1]
        return guards[0][0] if is_pair and guards == [(guards[0][0], 0), (guards[0][0], 1)] else None

    def on_side(self, guard: Guard) -> MergeStep:
        return MergeStep(self.node, [(at, ()) for at, guards in self.choices if guard in guards])

    def apply(self, inputs: list[Any]) -> dict[Port, Any]:
        values = dict(zip(self.inputs, inputs, strict=True))
        selector = tf.constant(len(self.choices) - 1)
        for place, (_, guards) in reversed(list(enumerate(self.choices[:-1]))):
            selector = tf.where(_is_alive(guards, values), place, selector)

        def side(position: int) -> list[Any]:
            return [passed_on(self.node, values[self.node.inputs[position]]), tf.constant(position)]

        value, position = choose(selector, [functools.partial(side, at) for at, _ in self.choices])
        return {(self.node.name, 0): value, (self.node.name, 1): position}


class AliveStep:
    """Fails if a tensor that is asked for is dead."""

    def __init__(self, port: Port, guards: Sequence[Guard]) -> None:
        self._port, self._guards, self.inputs = port, guards, [port for port, _ in guards]

    def __str__(self) -> str:
        return f"node `{self._port[0]}`"

    def apply(self, inputs: list[Any]) -> dict[Port, Any]:
        is_alive = _is_alive(self._guards, dict(zip(self.inputs, inputs, strict=True)))
        message = "A tensor is asked for that is on a side of a branch which was not taken."
        if (known := get_static_value(is_alive)) is not None and not known:
            raise errors.invalid(message)
        fail_unless(is_alive, errors.InvalidArgumentError, message)
        return {}


class BranchStep:
    def __init__(self, predicate: Port, units: list[Unit], taken: frozenset[Guard], wanted: Wanted) -> None:
        self._predicate, self._sides = predicate, []
        names = {name: None for unit in units for name in unit.names}
        self._outputs = [(name, index) for name in names for index in sorted(wanted.get(name, ()))]
        inputs = {predicate: None}
        for guard in ((predicate, 0), (predicate, 1)):
            # A node that needs the predicate to be both true and false never runs.
            other = (predicate, 1 - guard[1])
            own = [_on_side(unit, guard) for unit in units if other not in unit.guards]
            provided = {name for unit in own for name in unit.names}
            outputs = [port for port in self._outputs if port[0] in provided]
            steps = scheduled(own, taken | {guard}, outputs)
            needed = [port for step in steps for port in step.inputs if port[0] not in provided]
            inputs |= dict.fromkeys(port for port in needed if port[0] not in names)
            # What a `Merge` may take from the other side is dead.
            self._sides.append((Plan(steps, outputs), dict.fromkeys(port for port in needed if port[0] in names)))
        self.inputs = list(inputs)

    def __str__(self) -> str:
        return f"branch on the node `{self._predicate[0]}`"

    def apply(self, inputs: list[Any]) -> dict[Port, Any]:
        values: dict[Port, Any] = dict(zip(self.inputs, inputs, strict=True))

        def side(plan: Plan, dead: dict[Port, None]) -> list[Any]:
            found = dict(zip(plan.outputs, plan.run(values | dead), strict=True))
            return [found.get(port) for port in self._outputs]

        selector = as_condition(dereferenced(inputs[0]))
        results = choose(selector, [functools.partial(side, *each) for each in self._sides])
        return dict(zip(self._outputs, results, strict=True))


def _on_side(unit: Unit, guard: Guard) -> Unit:
    return unit if guard in unit.guards else dataclasses.replace(unit, step=unit.step.on_side(guard))


def _predicate_of(unit: Unit, taken: frozenset[Guard]) -> Port | None:
    """That of the next branch that it belongs in, if any."""
    pending = (guard[0] for guard in unit.guards if guard not in taken)
    return next(pending, unit.step.predicate() if isinstance(unit.step, MergeStep) else None)


def scheduled(units: Sequence[Unit], taken: frozenset[Guard], outputs: Collection[Port]) -> list[Step]:
    """The steps for `units`, which are in order, where the guards `taken` hold.

    It works from the end, so that a node goes into the branch of its first use, where its value is still known.
    """
    places = {name: place for place, unit in enumerate(units) for name in unit.names}
    before = [{places[name] for x in unit.before if (name := next(iter(x.names))) in places} for unit in units]
    uses = collections.Counter(place for sources in before for place in sources)
    # By predicate, or `None` for those outside any branch, the units that no other is waiting for. The latest is first.
    ready: dict[Port | None, list[int]] = collections.defaultdict(list)
    latest: list[tuple[int, Any]] = []

    def offer(place: int) -> None:
        predicate = _predicate_of(units[place], taken)
        heapq.heappush(ready[predicate], -place)
        if predicate is not None:
            heapq.heappush(latest, (-place, predicate))

    def take_all(predicate: Port | None) -> list[Unit]:
        found = []
        while ready[predicate]:
            found.append(units[place := -heapq.heappop(ready[predicate])])
            for source in before[place]:
                uses[source] -= 1
                if not uses[source]:
                    offer(source)
        return found

    for place in range(len(units)):
        if not uses[place]:
            offer(place)
    steps: list[Step] = []
    wanted: Wanted = {}
    _note(wanted, outputs)
    while True:
        found: list[Step] = [unit.step for unit in take_all(None)]
        _note(wanted, (port for step in found for port in step.inputs))
        steps += found
        while latest and (not ready[latest[0][1]] or ready[latest[0][1]][0] != latest[0][0]):
            heapq.heappop(latest)
        if not latest:
            return steps[::-1]
        predicate = latest[0][1]
        steps.append(BranchStep(predicate, take_all(predicate)[::-1], taken, wanted))
        _note(wanted, steps[-1].inputs)


def _note(wanted: Wanted, ports: Iterable[Port]) -> None:
    for name, index in ports:
        wanted.setdefault(name, set()).add(index)
