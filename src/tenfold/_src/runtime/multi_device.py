"""Running a graph whose nodes are on several devices.

Each device has a *stream*, which keeps its nodes in program order, and so do the nodes that are on none. A stream is
cut wherever it needs something from another. The pieces then fall into *phases*, and those of one phase run together.
"""

from __future__ import annotations

import collections
import concurrent.futures
import functools
import itertools
import os
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from tenfold._src.backends import async_dispatch
from tenfold._src.core.backend import Runner
from tenfold._src.core.buffers import Value
from tenfold._src.core.context import context
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.placement import Device
from tenfold._src.ir.editing import extract
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.runtime import costs, partition

if TYPE_CHECKING:
    from tenfold._src.runtime.program import Program

Stream: TypeAlias = Device | None
# What prints, files and the like all write to.
_OUTSIDE = "outside"
# In nanoseconds of interpreting. A piece below this is done before another thread has woken.
_WORTH_A_THREAD = 2_000_000


class Phase(Op):
    """Runs each of its graphs on its own device, and all at once. It exists only inside the runtime."""

    name = "Phase"
    multiple_results = True


def _stream_of(node: Node) -> Stream:
    """A branch or loop that spans devices is driven from the host, and its body has streams of its own."""
    within = {each.device for each in node.walk() if each.op is not Const}
    return within.pop() if len(within) == 1 else None


def confine_to(graph: Graph, own: Device) -> bool:
    """Clear the placement of a private graph's nodes if that is the device `own`. It is false if some are elsewhere."""
    if any(stream not in (None, own) for stream in map(_stream_of, graph.nodes)):
        return False
    for node in graph.nodes:
        if all(each.device in (None, own) for each in node.walk()):
            _unplace(node)
    return True


def uses_accelerator(graph: Graph) -> bool:
    """Whether a scope or a strategy has placed any of the graph on one."""
    return any(node.device is not None and node.device.is_accelerator for node in graph.walk())


def _unplace(node: Node) -> None:
    for each in node.walk():
        each.device = None


def _handles(node: Node) -> list[SymbolicTensor]:
    return [tensor for tensor in node.inputs if tensor.dtype.element]


def _assign_streams(nodes: Sequence[Node]) -> list[Stream]:
    """State that several devices change, as they do the count of random draws, would make them wait for each other.

    So it is read and written in the stream of no device, which can run ahead of them.
    """
    streams = list(map(_stream_of, nodes))
    writers = collections.defaultdict(set)
    for node, stream in zip(nodes, streams, strict=True):
        for handle in node.written_handles() if stream else ():
            writers[id(handle)].add(stream)
    return [
        None if node.op.effect in (Effect.READ, Effect.WRITE) and len(writers[id(node.inputs[0])]) > 1 else stream
        for node, stream in zip(nodes, streams, strict=True)
    ]


class _Schedule:
    """Gives each node in turn the first phase that follows all that it must wait for."""

    def __init__(self) -> None:
        self._reached: dict[Stream, int] = {}
        # By tensor or piece of state: the latest phase in which each stream has written it, or read it.
        self._written: dict[Hashable, dict[Stream, int]] = collections.defaultdict(dict)
        self._read: dict[Hashable, dict[Stream, int]] = collections.defaultdict(dict)
        self._barrier: dict[Stream, int] = {}
        self._last_check = 0

    def add(self, node: Node, stream: Stream) -> int:
        effect, handles = node.effect, _handles(node)
        changed: list[Hashable] = [id(handle) for handle in node.written_handles()]
        changed += [_OUTSIDE] if effect >= Effect.HOST else []
        waits = [self._barrier, *(self._written[id(tensor)] for tensor in node.inputs)]
        waits += [table[state] for state in changed for table in (self._written, self._read)]
        # The user's Python, or a handle that is chosen at run time, may touch any variable.
        is_barrier = effect is Effect.ANY or any(handle.node is not None for handle in handles)
        waits += [self._reached] if is_barrier else []
        earliest = [number + (other != stream) for wait in waits for other, number in wait.items()]
        # No effect overtakes a check, though the two may share a phase.
        number = max(self._reached.get(stream, 0), self._last_check if changed else 0, *earliest)

        self._reached[stream] = number
        for state in (*changed, *map(id, node.outputs)):
            self._written[state][stream] = number
        for handle in handles:
            self._read[id(handle)][stream] = number
        if is_barrier:
            self._barrier = {stream: number}
        if node.can_fail:
            self._last_check = max(self._last_check, number)
        return number


def split(graph: Graph) -> Graph:
    """`graph` as a sequence of `Phase` nodes."""
    working = [node for node in graph.nodes if node.op is not Const]
    schedule = _Schedule()
    phases: dict[int, dict[Stream, list[Node]]] = collections.defaultdict(dict)
    for node, stream in zip(working, _assign_streams(working), strict=True):
        phases[schedule.add(node, stream)].setdefault(stream, []).append(node)
    order = {id(node): position for position, node in enumerate(graph.nodes)}
    needed_later = set(map(id, graph.outputs))
    nodes = []
    for number in sorted(phases, reverse=True):
        # The host's pieces may wait for a value, so the accelerators are set to work first.
        runs = sorted(phases[number].items(), key=lambda item: not (item[0] and item[0].is_accelerator))
        pieces = {stream: partition.segment(run, needed_later, order) for stream, run in runs}
        graphs = tuple(_unplaced(piece.subgraphs[0]) for piece in pieces.values())
        inputs = [tensor for piece in pieces.values() for tensor in piece.inputs]
        nodes.append(Node(Phase, inputs, {"graphs": graphs, "streams": tuple(pieces)}, None))
        nodes[-1].outputs = [tensor for piece in pieces.values() for tensor in piece.outputs]
        needed_later.update(map(id, inputs))
    constants = [node for node in graph.nodes if node.op is Const]
    return extract(graph.name, graph.inputs, [*constants, *reversed(nodes)], graph.outputs)


def _unplaced(piece: Graph) -> Graph:
    """The piece as a whole is placed, so its nodes need not be, apart from those within a node that spans devices."""
    for node in piece.nodes:
        if _stream_of(node):
            _unplace(node)
    return piece


def unless_aliased(graph: Graph, run: Runner, in_order: Runner) -> Runner:
    """Streams take each handle for a variable of its own. A call in which two are one must keep program order."""
    handles = [position for position, tensor in enumerate(graph.inputs) if tensor.dtype.element]
    return lambda arguments: (run if len({id(arguments[i]) for i in handles}) == len(handles) else in_order)(arguments)


@functools.cache
def _threads() -> concurrent.futures.Executor:
    return concurrent.futures.ThreadPoolExecutor(64, "tenfold-device", lambda: setattr(context, "graph", None))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)


class PhaseRunner:
    """Runs a `Phase` node. `make_program` prepares each piece."""

    def __init__(self, node: Node, make_program: Callable[[Graph, Stream], Program]) -> None:
        streams = node.attrs["streams"]
        self._programs = list(map(make_program, node.subgraphs, streams))
        # What is seen outside may depend on the caller's thread, as a summary does on its writer.
        self._movable = [
            position
            for position, graph in enumerate(node.subgraphs)
            # A call to an accelerator returns at once, and needs no thread.
            if streams[position]
            and not streams[position].is_accelerator
            and all(each.effect < Effect.HOST for each in graph.nodes)
            and costs.interpreting(graph) > _WORTH_A_THREAD
        ]
        edges = [0, *itertools.accumulate(len(graph.inputs) for graph in node.subgraphs)]
        self._spans = list(itertools.starmap(slice, itertools.pairwise(edges)))

    def __call__(self, arguments: list[Value]) -> list[Value]:
        calls = [
            functools.partial(program.run, arguments[span])
            for program, span in zip(self._programs, self._spans, strict=True)
        ]
        arguments.clear()
        # Only XLA lets go of the interpreter's lock, so only compiled pieces gain by a thread. The first stays here.
        compiled = [i for i in self._movable if self._programs[i].is_compiled()]
        if len(compiled) < 2:
            with async_dispatch.launching_together():
                return [value for call in calls for value in call()]
        away = {i: _threads().submit(calls[i]) for i in compiled[1:]}
        try:
            with async_dispatch.launching_together():
                here = {i: call() for i, call in enumerate(calls) if i not in away}
        finally:
            concurrent.futures.wait(away.values())
        return [value for i in range(len(calls)) for value in (away[i].result() if i in away else here[i])]
