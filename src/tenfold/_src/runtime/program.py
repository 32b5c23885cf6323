"""A graph ready to run. It starts in the interpreter, and is specialised and compiled for shapes that recur."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np

from tenfold._src.backends.devices import backend_for
from tenfold._src.core import errors
from tenfold._src.core.backend import Backend, Runner
from tenfold._src.core.buffers import Value, to_host
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.placement import HOST, Device
from tenfold._src.core.shapes import Shape, is_static
from tenfold._src.core.tensor import Operand
from tenfold._src.ir.editing import fingerprint
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.control.failing import Overrun
from tenfold._src.ops.control.loop import Loop
from tenfold._src.ops.control.replay import retrace
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.runtime import costs, detours, multi_device, partition, sparse_reads, tiers
from tenfold._src.runtime.interpreter import Interpreter
from tenfold._src.runtime.loops import time_limit
from tenfold._src.runtime.loops.bounds_checks import mark_safe_checks
from tenfold._src.runtime.loops.changing_sizes import may_be_padded
from tenfold._src.runtime.loops.driver import LoopDriver
from tenfold._src.runtime.loops.hoisting import with_products_hoisted
from tenfold._src.runtime.masks_first import with_masks_first
from tenfold._src.runtime.padding.calls import PaddedCalls, with_padded_selections
from tenfold._src.runtime.padding.sizes import Unpaddable
from tenfold._src.runtime.passes import simplified
from tenfold._src.runtime.pooled_rows import with_rows_pooled
from tenfold._src.runtime.rewrites.applying import rewrite

# Work that belongs on an accelerator is compiled at once for this many sets of shapes: enough for a full and a last
# batch of training and of validation.
_COMPILATIONS_ON_CREDIT = 4
# A program may have many parts, so one whose inputs on the accelerator are smaller than this is not urgent.
_MANY_BYTES = 2**14


class Role(enum.Enum):
    """What a program is to the program that runs it."""

    WHOLE = enum.auto()
    # A side of a branch, the body of a loop, or a segment between host nodes.
    PART = enum.auto()
    # The nodes that a scope or a strategy has placed on its device.
    PLACED_PART = enum.auto()
    # Some iterations of a loop. It leaves `Overrun` to the loop's driver.
    CHUNK = enum.auto()


class Program:
    """Runs a graph in the tier that suits each set of shapes: interpreted on the host, or compiled for `device`."""

    def __init__(
        self,
        graph: Graph,
        device: Device = HOST,
        compile_at_once: bool = False,
        *,
        role: Role = Role.WHOLE,
        is_hot: bool = False,
        outer: tiers.Caution | None = None,
    ) -> None:
        """A graph `is_hot` if it is part of one that has run often enough, so that it need not count its own runs."""
        self.graph, self.device = simplified(graph), device
        self._role, self._compile_at_once = role, compile_at_once
        self._is_placed = device.is_accelerator and (role is Role.PLACED_PART or multi_device.uses_accelerator(graph))
        inputs = self.graph.inputs
        self._dynamic = [i for i, each in enumerate(inputs) if not is_static(each.dims) and not each.dtype.element]
        self._is_hot = compile_at_once or (is_hot and not self._dynamic)
        self._policy = tiers.TierPolicy(costs.compiling(self.graph), _COMPILATIONS_ON_CREDIT)
        self.caution = tiers.Caution(self._policy.price, outer)
        self._costs = tiers.GraphCosts(self.graph)
        self._is_repeated_call = False
        self._specialised: dict[Hashable, Runner] = {}
        # The compiled code that serves every call, if the shapes are fixed.
        self._compiled: Runner | None = None
        self._parts: list[Program] = []
        self._drivers: dict[Hashable, LoopDriver] = {}
        # The nodes that XLA could not take when the graph was last specialised.
        self.host_nodes: list[Node] = []
        self.compilations = 0
        # For each padded graph that has been compiled: the original, and the capacities of its inputs' groups of axes.
        self.paddings: list[tuple[Graph, tuple[int, ...]]] = []

    @functools.cached_property
    def backend(self) -> Backend:
        return backend_for(self.device)

    def run(self, arguments: list[Value]) -> list[Value]:
        """The graph's outputs, given a value for each of its parameters. The list is emptied."""
        if self._compiled is not None:
            return self._compiled(arguments)
        with np.errstate(all="ignore"):
            return self(arguments)

    def __call__(self, arguments: list[Value]) -> list[Value]:
        """`run`, for a caller that has silenced NumPy's warnings already."""
        shapes = tiers.shapes_of([arguments[position] for position in self._dynamic]) if self._dynamic else ()
        runner = self._specialised.get(shapes)
        self.caution.calls += 1
        if runner is None:
            is_urgent = self.device.is_accelerator and self._belongs_on_accelerator(arguments)
            self._is_repeated_call = self._is_hot or self._policy.has_seen(shapes)
            if self._dynamic:
                padded = self._padded
                if (results := padded.run(arguments, shapes, is_urgent or self._compile_at_once)) is not None:
                    arguments.clear()
                    return results
                if padded.replaces_specialising:
                    return self._unspecialised(arguments)
            if not self._is_hot and not self._is_due(shapes, arguments, is_urgent):
                return self._unspecialised(arguments)
            if len(self._specialised) >= tiers.MAX_SPECIALISED:
                self._specialised.pop(next(iter(self._specialised)), None)
            self.caution.is_specialised = True
            runner = self._specialised[shapes] = self._specialise(shapes, is_urgent)
        return runner(arguments)

    def _is_due(self, shapes: tuple[Shape, ...], arguments: list[Value], is_urgent: bool) -> bool:
        """Count a run, and say whether it is time to specialise the graph."""
        key: Hashable = shapes
        estimate = self._costs.interpreting
        if self.caution.is_mostly_compiled:
            # Specialising would compile that part again, and only the work around it would gain.
            key, estimate = ("around parts", shapes), self._costs.around_parts
        cost = functools.partial(estimate, arguments)
        return self._policy.should_compile(key, cost, is_urgent=is_urgent, surcharge=self.caution.surcharge())

    def _belongs_on_accelerator(self, arguments: Sequence[Value]) -> bool:
        """The rule for an eager op: by the call's scope, its inputs or its size."""
        if any(isinstance(value, VariableStorage) and value.value is None for value in arguments):
            return False  # a call that makes its variables is not repeated
        resident = tiers.resident_buffers(arguments)
        if self._role is Role.WHOLE:
            is_there = bool(resident) or context.device is not None
        else:
            is_there = sum(buffer.nbytes for buffer in resident) >= _MANY_BYTES
        return is_there or self._is_placed or self._costs.is_worth_an_accelerator(arguments)

    @functools.cached_property
    def _interpreter(self) -> Runner:
        return Interpreter(self.graph, self._runner_for)

    @functools.cached_property
    def _padded(self) -> PaddedCalls:
        return PaddedCalls(self, self._dynamic, lambda graph: Interpreter(graph, self._runner_for))

    def _unspecialised(self, arguments: list[Value]) -> list[Value]:
        return ((self._dynamic and self._padded.in_parts) or self._interpreter)(arguments)

    def _interpret(self, arguments: list[Value]) -> list[Value]:
        with np.errstate(all="ignore"):
            return self._interpreter(arguments)

    def specialised(self, shapes: Sequence[Shape]) -> Graph:
        """The graph for these shapes of the inputs whose shapes it leaves open."""
        operands = [Operand(tensor.dtype, tensor.dims) for tensor in self.graph.inputs]
        for position, shape in zip(self._dynamic, shapes, strict=True):
            operands[position] = operands[position]._replace(shape=shape)
        with graph_scope(None):
            return simplified(retrace(self.graph, operands))

    def _specialise(self, shapes: tuple[Shape, ...], is_urgent: bool) -> Runner:
        """Compile the graph for these shapes, or else split it into parts that each choose their own tier."""
        try:
            graph = self.specialised(shapes)
        except errors.OpError:
            # These shapes do not suit some node. The interpreter raises if, and when, the program gets there.
            return self._interpreter
        if not multi_device.confine_to(graph, self.device):
            in_phases = Interpreter(multi_device.split(graph), self._runner_for)
            return multi_device.unless_aliased(graph, in_phases, self._interpreter)
        if sparse_reads.gather_first(graph) | rewrite(graph):
            graph = simplified(graph)
        if partition.selects_after_its_host_work(graph):
            # The rest is then padded whole, as it would be if its batch were an argument.
            graph = partition.split(graph, partition.is_host_op)
            self.host_nodes = [node for node in graph.nodes if node.op not in (Const, partition.Segment)]
        elif not partition.is_compilable(graph):
            whole, graph = graph, partition.split(with_masks_first(graph))
            if self._gains_by_compiling(whole, is_urgent) and (
                padded := with_padded_selections(self, whole, Interpreter(graph, self._runner_for))
            ):
                return padded
            self.host_nodes = [node for node in graph.nodes if node.op not in (Const, partition.Segment)]
        elif self._role is not Role.CHUNK and time_limit.must_be_driven(graph, self.backend.costs):
            return self._with_driven_loops(graph)
        elif self._may_take_detours() and any(map(detours.is_faster_in_numpy, graph.nodes)):
            graph = partition.split(graph, detours.is_faster_in_numpy)
        elif self._gains_by_compiling(graph, is_urgent):
            return self._compile(graph, shapes)
        return Interpreter(graph, self._runner_for)

    def _may_take_detours(self) -> bool:
        return not self.device.is_accelerator and not self._compile_at_once

    def _gains_by_compiling(self, graph: Graph, is_urgent: bool) -> bool:
        if self.device.is_accelerator and all(node.op is Const or node.op.takes_buffers for node in graph.nodes):
            return False  # the interpreter hands buffers on, where compiled code would copy them
        return self._compile_at_once or is_urgent or costs.interpreting(graph) > costs.calling_compiled(graph)

    def _with_driven_loops(self, graph: Graph) -> Runner:
        may_run_long = functools.partial(time_limit.may_run_long, device=self.backend.costs)
        return Interpreter(partition.split(graph, may_run_long), self._runner_for)

    def _compile(self, specialised: Graph, shapes: Hashable) -> Runner:
        self.compilations += 1
        self.caution.note_compiled()
        # The interpreter would not undo its writes if an assumption failed.
        is_padded = any(map(time_limit.makes_assumptions, specialised.nodes))
        runner, graph, is_capped = self._executable(specialised, _overrun if is_padded else self._interpret)
        if is_capped and self._role is not Role.CHUNK:
            runner = functools.partial(self._run_capped, runner, graph, shapes)
        self._compiled = None if self._dynamic else runner
        return runner

    def _executable(self, specialised: Graph, fallback: Runner) -> tuple[Runner, Graph, bool]:
        """Also gives the graph as it was before its loops were capped, and whether any was."""
        graph = simplified(specialised) if mark_safe_checks(specialised) else specialised
        graph = with_products_hoisted(graph, self.device.kind)
        capped = time_limit.with_caps(graph, self.backend.costs, own_loop_is_short=self._role is Role.CHUNK)
        restored = time_limit.to_restore(graph, self.backend.costs)
        runner = self.backend.compile(with_rows_pooled(capped or graph, nested=True), fallback, restored)
        return runner, graph, capped is not None

    def compile_padded(self, padded: Graph) -> Runner:
        """A runner that raises `Overrun`, having changed nothing, for each call that it cannot serve."""
        if time_limit.must_be_driven(padded, self.backend.costs):
            raise Unpaddable
        return self._executable(padded, _overrun)[0]

    def note_padding(self, original: Graph, capacities: tuple[int, ...]) -> None:
        self.compilations += 1
        self.paddings.append((original, capacities))

    def _run_capped(self, capped: Runner, graph: Graph, shapes: Hashable, arguments: list[Value]) -> list[Value]:
        try:
            return capped(arguments[:])
        except Overrun:
            self._compiled, self._specialised[shapes] = None, self._with_driven_loops(graph)
        return self.run(arguments)

    def _runner_for(self, node: Node) -> Runner:
        """Prepares a node that holds graphs, for the interpreter."""
        part = functools.partial(self._part, device=node.device)
        if node.op is Loop:
            return self._driver_for(node, part)
        if node.op is Branch:
            sides = list(map(part, node.subgraphs))
            return lambda arguments: sides[_selector(arguments.pop(0))](arguments)
        # A first call can be specialised for the sake of one heavy part, such as a long loop. The others may be cold.
        segment = functools.partial(self._part, compile_at_once=self._compile_at_once, is_hot=self._is_repeated_call)
        if node.op is multi_device.Phase:
            return multi_device.PhaseRunner(
                node, lambda graph, device: segment(graph, device, role=Role.PLACED_PART if device else Role.PART)
            )
        return segment(node.subgraphs[0])

    def _driver_for(self, loop: Node, part: Callable[..., Program]) -> LoopDriver:
        """A loop whose sizes change keeps its driver, and so its capacities, when the graph is specialised."""
        (body,) = loop.subgraphs
        key = may_be_padded(body) and (fingerprint(body), loop.attrs["layout"], loop.device)
        driver = self._drivers.get(key)
        if driver is None:
            driver = LoopDriver(loop, part, functools.partial(part, compile_at_once=True, role=Role.CHUNK))
            if key and len(self._drivers) < tiers.MAX_SPECIALISED:
                self._drivers[key] = driver
        return driver

    def _part(
        self,
        graph: Graph,
        device: Device | None = None,
        compile_at_once: bool = False,
        role: Role = Role.PART,
        is_hot: bool = False,
    ) -> Program:
        part = Program(graph, device or self.device, compile_at_once, role=role, is_hot=is_hot, outer=self.caution)
        self._parts = [*self._parts[-4 * tiers.MAX_SPECIALISED :], part]
        return part

    def is_compiled(self) -> bool:
        """Whether any of the graph has been compiled."""
        return self.compilations > 0 or any(part.is_compiled() for part in self._parts)

    def walk(self) -> Iterator[Program]:
        """This program and all its parts."""
        yield self
        for part in self._parts:
            yield from part.walk()


def _overrun(arguments: list[Value]) -> list[Value]:
    raise Overrun


def _selector(value: Value) -> int:
    if value.shape:
        raise errors.invalid(f"A condition must be a scalar, but this one has shape {value.shape}.")
    return int(to_host(value))
