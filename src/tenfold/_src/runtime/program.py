"""A graph ready to run, which moves from the interpreter to XLA once the work has earned it."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tenfold._src.backends.devices import backend_for
from tenfold._src.core import errors
from tenfold._src.core.backend import Backend, Runner, routing
from tenfold._src.core.buffers import is_resident, to_host
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.placement import HOST, Device
from tenfold._src.core.shapes import is_static
from tenfold._src.core.tensor import Operand
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.control.failing import Overrun
from tenfold._src.ops.control.loop import Loop, Uneven
from tenfold._src.ops.control.replay import retrace
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.runtime import costs, lanes, partition, watchdog
from tenfold._src.runtime.counters import mark_safe_checks
from tenfold._src.runtime.interpreter import Interpreter
from tenfold._src.runtime.passes import simplified

# How many sets of shapes a program keeps counts for, and how many it keeps specialised forms for.
MAX_COUNTED, MAX_SPECIALISED = 1024, 64
# Work that belongs on an accelerator is compiled at once for this many sets of shapes, as for a full and a last batch
# of training and of validation. Further ones must earn it.
COMPILED_ON_TRUST = 4
_MANY_BYTES = 2**14


def shapes_of(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([value.shape if type(value) is not Uneven else value.known_shape for value in values])


def _resident(arguments: Sequence[Any]) -> list[Any]:
    """What the interpreter would have to fetch from an accelerator."""
    if not routing.is_on:
        return []
    return list(
        filter(is_resident, (value.value if isinstance(value, VariableStorage) else value for value in arguments))
    )


class Account:
    """What interpreting a graph has cost so far for each set of shapes, against what compiling it would cost."""

    def __init__(self, graph: Graph, share: float = 1.0) -> None:
        self._graph = graph
        self._price = share * costs.compiling(graph)
        self._open = [(i, tensor.dims) for i, tensor in enumerate(graph.inputs) if not is_static(tensor.dims)]
        self._cost_by_size: dict[int, float] = {}
        self._worth_by_size: dict[int, bool] = {}
        self._runs_left: dict[Hashable, float] = {}

    def has_earned(self, key: Hashable, arguments: Sequence[Any], runs_to_come: int = 0) -> bool:
        """Count one run, and say whether it is time to compile."""
        left = self._runs_left.get(key)
        if left is None:
            if len(self._runs_left) >= MAX_COUNTED:
                self._runs_left.clear()
            left = self._price / (self._cost(arguments) + costs.transferring(_resident(arguments)))
        self._runs_left[key] = left - 1
        return left <= 1 + runs_to_come

    def has_seen(self, key: Hashable) -> bool:
        return key in self._runs_left

    def is_worth_an_accelerator(self, arguments: Sequence[Any]) -> bool:
        size = self._typical_size(arguments)
        if size not in self._worth_by_size:
            self._worth_by_size[size] = costs.is_worth_an_accelerator(self._graph, size)
        return self._worth_by_size[size]

    def _typical_size(self, arguments: Sequence[Any]) -> int:
        """One size that stands for all that are unknown, rounded so that an estimate is seldom made afresh."""
        sizes = [
            size
            for position, dims in self._open
            for axis, size in enumerate(arguments[position].shape or ())
            if size and (dims is None or dims[axis] is None)
        ]
        return 2 ** round(sum(map(math.log2, sizes)) / len(sizes)) if sizes else 1

    def _cost(self, arguments: Sequence[Any]) -> float:
        size = self._typical_size(arguments)
        if size not in self._cost_by_size:
            self._cost_by_size[size] = costs.interpreting(self._graph, size) + costs.INTERPRETED_NODE
        return self._cost_by_size[size]


class Program:
    """Runs a graph in the tier that suits each set of shapes: interpreted on the host, or compiled for `device`."""

    def __init__(
        self,
        graph: Graph,
        device: Device = HOST,
        compile_at_once: bool = False,
        *,
        proven: bool = False,
        is_part: bool = False,
        is_asked_for: bool = False,
        is_stretch: bool = False,
        is_specialised: bool = False,
    ) -> None:
        """A `proven` graph is part of one that has earned compilation, so it need not earn it again.

        A part is a branch, a body or a segment of another program. A stretch, which is some turns of a loop, leaves
        `Overrun` to the loop's driver. A graph that `is_specialised` was traced for the shapes of every call. The
        device `is_asked_for` if the graph is a piece of that device's lane.
        """
        self.device = device
        self._is_asked_for = device.is_accelerator and (is_asked_for or lanes.ask_for_accelerator(graph))
        self._is_part, self._is_stretch, self._is_specialised = is_part, is_stretch, is_specialised
        self.graph = simplified(graph)
        self._compile_at_once = compile_at_once
        inputs = self.graph.inputs
        self._open = [i for i, tensor in enumerate(inputs) if not is_static(tensor.dims) and not tensor.dtype.element]
        self._proven = compile_at_once or (proven and not self._open)
        self._account = Account(self.graph)
        self._repeats = False
        self._specialised: dict[Hashable, Runner] = {}
        # The one program that serves every call, if the shapes are fixed.
        self._compiled: Runner | None = None
        self._host_nodes: list[Node] = []
        self._parts: list[Program] = []
        self.compilations = 0

    def run(self, arguments: list[Any]) -> list[Any]:
        """The graph's outputs, given a value for each of its parameters. The list is used up."""
        if self._compiled is not None:
            return self._compiled(arguments)
        with np.errstate(all="ignore"):
            return self(arguments)

    def __call__(self, arguments: list[Any]) -> list[Any]:
        key = shapes_of([arguments[position] for position in self._open]) if self._open else ()
        runner = self._specialised.get(key)
        if runner is None:
            belongs_there = self.device.is_accelerator and self._belongs_on_device(arguments)
            is_trusted = self._proven or (belongs_there and len(self._specialised) < COMPILED_ON_TRUST)
            self._repeats = self._proven or self._account.has_seen(key)
            if not is_trusted and not self._account.has_earned(key, arguments):
                return self._general(arguments)
            if len(self._specialised) >= MAX_SPECIALISED:
                self._specialised.pop(next(iter(self._specialised)), None)
            runner = self._specialised[key] = self._specialise(key, belongs_there)
        return runner(arguments)

    def _belongs_on_device(self, arguments: Sequence[Any]) -> bool:
        """Whether the call goes to the accelerator as an eager op would: by its scope, its inputs or its size."""
        if any(isinstance(value, VariableStorage) and value.value is None for value in arguments):
            return False  # a call that makes its variables is not repeated
        resident = _resident(arguments)
        if self._is_part:
            # A program may have many parts, so a few small values are not worth a compilation for each.
            is_placed = sum(value.nbytes for value in resident) >= _MANY_BYTES
        else:
            is_placed = bool(resident) or context.device is not None
        return is_placed or self._is_asked_for or self._account.is_worth_an_accelerator(arguments)

    @functools.cached_property
    def backend(self) -> Backend:
        return backend_for(self.device)

    @functools.cached_property
    def _general(self) -> Runner:
        return Interpreter(self.graph, self._runner_for)

    def _interpret(self, arguments: list[Any]) -> list[Any]:
        with np.errstate(all="ignore"):
            return self._general(arguments)

    def _specialise(self, shapes: Sequence[Any], belongs_on_device: bool) -> Runner:
        operands = [Operand(tensor.dtype, tensor.dims) for tensor in self.graph.inputs]
        for position, shape in zip(self._open, shapes, strict=True):
            operands[position] = operands[position]._replace(shape=shape)
        try:
            with graph_scope(None):
                graph = self.graph if self._is_specialised else simplified(retrace(self.graph, operands))
        except errors.OpError:
            # These shapes do not suit some node. The interpreter raises if, and when, the program gets there.
            return self._general
        if lanes.are_needed(graph, self.device):
            return lanes.unless_aliased(graph, Interpreter(lanes.split(graph), self._runner_for), self._general)
        if not is_compilable(graph):
            graph = partition.split(graph)
            self._host_nodes = [node for node in graph.nodes if node.op not in (Const, partition.Segment)]
        elif not self._is_stretch and watchdog.must_be_driven(graph, self.backend.costs):
            return self._driving_loops(graph)
        elif all(node.op is Const or node.op.takes_buffers for node in graph.nodes) and self.device.is_accelerator:
            pass  # it only hands buffers on
        elif self._compile_at_once or belongs_on_device or costs.interpreting(graph) > costs.calling_compiled(graph):
            return self._compile(graph, tuple(shapes))
        return Interpreter(graph, self._runner_for)

    def _driving_loops(self, graph: Graph) -> Runner:
        may_run_long = functools.partial(watchdog.may_run_long, device=self.backend.costs)
        return Interpreter(partition.split(graph, may_run_long), self._runner_for)

    def _compile(self, specialised: Graph, key: Hashable) -> Runner:
        from tenfold._src.runtime.hoisting import with_products_hoisted

        self.compilations += 1
        speed = self.backend.costs
        graph = simplified(specialised) if mark_safe_checks(specialised) else specialised
        graph = with_products_hoisted(graph, self.device.kind)
        # A stretch's own loop is short by design.
        watched = [inner for node in graph.nodes for inner in node.subgraphs] if self._is_stretch else [graph]
        is_capped = any(watchdog.may_run_long(node, speed) for each in watched for node in each.nodes)
        uncapped, restored = (simplified(graph), watchdog.exposed_inputs(graph, speed)) if is_capped else (graph, set())
        for each in watched if is_capped else ():
            watchdog.cap_loops(each, speed)
        executable = self.backend.compile(graph, self._interpret, restored)

        def capped(arguments: list[Any]) -> list[Any]:
            try:
                return executable(arguments[:])
            except Overrun:
                self._compiled, self._specialised[key] = None, self._driving_loops(uncapped)
            return self.run(arguments)

        runner = capped if is_capped and not self._is_stretch else executable
        self._compiled = None if self._open else runner
        return runner

    def _runner_for(self, node: Node) -> Runner:
        if node.op is Loop:
            from tenfold._src.runtime.loops import LoopDriver

            return LoopDriver(node, functools.partial(self._part, device=node.device))
        if node.op is Branch:
            sides = [self._part(graph, node.device) for graph in node.subgraphs]
            return lambda arguments: sides[_selector(arguments.pop(0))](arguments)
        # A first run earns compilation by its heavy parts, such as a long loop. That says nothing of the others.
        piece = functools.partial(self._part, compile_at_once=self._compile_at_once, proven=self._repeats)
        return lanes.RoundRunner(node, piece) if node.op is lanes.Round else piece(node.subgraphs[0])

    def _part(self, graph: Graph, device: Device | None = None, **options: bool) -> Program:
        part = Program(graph, device or self.device, is_part=True, **options)
        self._parts = [*self._parts[-4 * MAX_SPECIALISED :], part]
        return part

    def is_compiled(self) -> bool:
        """Whether any of the graph has been compiled."""
        return self.compilations > 0 or any(part.is_compiled() for part in self._parts)

    def host_nodes(self) -> list[Node]:
        """The nodes that XLA could not take when the graph was last specialised."""
        return self._host_nodes


def is_compilable(graph: Graph) -> bool:
    return all(map(partition.can_compile, graph.nodes)) and all(map(partition.can_hold, graph.outputs))


def _selector(value: Any) -> int:
    if value.shape:
        raise errors.invalid(f"A condition must be a scalar, but this one has shape {value.shape}.")
    return int(to_host(value))
