"""Running the traces of a loaded function, on flat lists of tensors."""

from __future__ import annotations

import abc
import contextlib
import copy
import dataclasses
import itertools
import json
import types
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.core import errors, shapes
from tenfold._src.core.context import context
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native import outlines, values
from tenfold._src.export.native.copying import copied
from tenfold._src.export.native.graphs import GraphReader, GraphWriter
from tenfold._src.export.native.resources import ResourceReader, as_input
from tenfold._src.export.native.values import checked, entry
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.array.identity import ensure_shape
from tenfold._src.ops.control.replay import replay
from tenfold._src.ops.random import forking
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.staging.function import Function
from tenfold._src.staging.values.proxies import Proxy
from tenfold._src.staging.values.structures import take_apart


class LoadedSlot:
    """What loaded functions keep for one another. Staging treats it as it does any other attribute."""

    # A pickle may have none.
    forms: Mapping[int, str] = types.MappingProxyType({})

    def __init__(self, name: str, tensors: Sequence[Tensor], lone: Sequence[int], forms: Mapping[int, str]) -> None:
        self.name = name
        # The cases in which the value is just one tensor.
        self.lone = lone
        # For the cases that a program can assign: the outline of the value, as JSON so that it can be pickled.
        self.forms = forms
        # The case is text, since a number that changes would become an input of the trace.
        self.held = ("0", *tensors)

    def read(self) -> tuple[int, Sequence[Tensor]]:
        """The case that the value has, and its tensors."""
        held = self.held if context.journal is None else context.journal.load(self, "held")
        if isinstance(held, Proxy):
            held.refuse()
        case, *tensors = take_apart(held)[1]
        if isinstance(case, Proxy):
            case.refuse()
        return int(case), tensors

    def form(self, case: int) -> Any:
        return values.decode(json.loads(self.forms[case]))

    def assign(self, value: object) -> None:
        """Take a value of the program's, which must be of a kind that the functions were saved for."""
        for converts, case in itertools.product((False, True), self.forms):
            with contextlib.suppress(outlines.Mismatch):
                return self.write(case, outlines.tensors_for(self.form(case), value, self.name, converts))
        kinds = " or ".join(outlines.shown(self.form(case)) for case in self.forms)
        raise AttributeError(
            f"The loaded functions keep `{self.name}`, and cannot use the value {value!r:.200}. "
            + (f"They were saved for {kinds}." if kinds else "They were not saved for any that can be assigned.")
            + "\n\nBefore saving, give the model a staged function that makes this assignment."
        )

    def write(self, case: int, tensors: Sequence[Tensor]) -> None:
        if context.journal is None:
            self.held = (str(case), *tensors)
        else:
            context.journal.store(self, "held", (str(case), *tensors))


@dataclasses.dataclass
class Trace(abc.ABC):
    """What a function does for one kind of arguments, and one case of each slot that it `needs`."""

    needs: list[tuple[LoadedSlot, int]]
    # Each slot that it writes, with the case and the number of tensors.
    gives: list[tuple[LoadedSlot, int, int]]
    result: Any
    captures: list[Any]

    @property
    @abc.abstractmethod
    def name(self) -> str: ...

    @abc.abstractmethod
    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The tensors of `result` and `gives`, from those of the arguments and `needs`."""

    def fault(self) -> Exception | None:
        """Why it cannot run, if it cannot."""
        return None


@dataclasses.dataclass
class LoadedTrace(Trace):
    graph: Graph

    @property
    def name(self) -> str:
        return self.graph.name

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return replay(self.graph, [*tensors, *map(as_input, self.captures)])

    @classmethod
    def read(cls, data: Any, slots: list[LoadedSlot], graphs: GraphReader, resources: ResourceReader) -> LoadedTrace:
        trace = cls(
            [(entry(slots, slot), checked(case, int)) for slot, case in data["needs"]],
            [(entry(slots, slot), checked(case, int), checked(count, int)) for slot, case, count in data["gives"]],
            values.decode(data["result"]),
            [resources.get(number) for number in data["captures"]],
            graphs.decode(data["graph"]),
        )
        if len(outlines.specs_of(trace.result)) + sum(count for *_, count in trace.gives) != len(trace.graph.outputs):
            raise ValueError(f"the results of `{trace.graph.name}` do not fit its graph")
        return trace

    def __deepcopy__(self, memo: dict[int, Any]) -> LoadedTrace:
        """Copies share the graph, which never changes."""
        needs, gives = copy.deepcopy((self.needs, self.gives), memo)
        return LoadedTrace(needs, gives, self.result, [copied(each, memo) for each in self.captures], self.graph)

    def __reduce__(self) -> Any:
        """The graph goes as it does in a file."""
        constants: list[Tensor] = []

        def store(tensor: Tensor) -> int:
            constants.append(tensor)
            return len(constants) - 1

        writer = GraphWriter(store)
        text = json.dumps([values.encode(self.result), writer.encode(self.graph), writer.lines()])
        captures = [_stream_of(each) or each for each in self.captures]
        return _unpickled_trace, (self.needs, self.gives, captures, constants, text)


def _stream_of(capture: Any) -> Any:
    """The description of a capture that is random state of the program's, and no part of the model."""
    return (
        isinstance(capture, Tensor)
        and isinstance(capture.array, VariableStorage)
        and forking.describe_state(capture.array)
    )


def _unpickled_trace(needs: Any, gives: Any, captures: list[Any], constants: list[Tensor], text: str) -> LoadedTrace:
    result, graph, lines = json.loads(text)
    captures = [forking.state_handle(*each) if isinstance(each, tuple) else each for each in captures]
    decoded = GraphReader(constants.__getitem__, lines).decode(graph)
    return LoadedTrace(needs, gives, values.decode(result), captures, decoded)


class Body(Function):
    """A function for one kind of arguments. Tracing it applies the saved ops again."""

    def __init__(self, traces: Sequence[Trace], arguments: Sequence[TensorSpec], jit_compile: bool) -> None:
        super().__init__(self._run, list(arguments), jit_compile=jit_compile)
        self.name, self.traces, self.arguments = traces[0].name, traces, arguments
        self.__qualname__ = f"{self.name} (loaded)"

    def __reduce__(self) -> Any:
        return Body, (self.traces, self.arguments, self.jit_compile)

    def __deepcopy__(self, memo: dict[int, Any]) -> Body:
        return Body(copy.deepcopy(self.traces, memo), self.arguments, self.jit_compile)

    def bind(self, instance: Any, args: Any, kwargs: Any) -> Any:
        """Its callers have checked the tensors."""
        return args, kwargs

    def faults(self) -> list[Exception]:
        """Why it cannot run, if it cannot."""
        return [fault for trace in self.traces if (fault := trace.fault())]

    def covers(self, tensors: Sequence[Tensor]) -> bool:
        """Whether the tensors are sure to have the sizes that it was traced for."""
        return all(map(_covers, self.arguments, tensors))

    def _run(self, *tensors: Tensor) -> Any:
        trace, kept = self._choose()
        given = [
            t if _covers(spec, t) else ensure_shape(t, spec.shape)
            for spec, t in zip(self.arguments, tensors, strict=True)
        ]
        outputs = iter(trace.run([*given, *kept]))
        result = outlines.filled(trace.result, outputs)
        for slot, case, count in trace.gives:
            slot.write(case, list(itertools.islice(outputs, count)))
        return result

    def _choose(self) -> tuple[Trace, list[Tensor]]:
        for trace in self.traces:
            if all(slot.read()[0] == case for slot, case in trace.needs):
                return trace, [tensor for slot, _ in trace.needs for tensor in slot.read()[1]]
        names = sorted({f"`{slot.name}`" for slot, case in self.traces[0].needs if slot.read()[0] != case})
        message = (
            f"`{self.name}` cannot run with what is in {', '.join(names)}.\n\nFirst call the function that sets it."
        )
        raise errors.also_as(errors.FailedPreconditionError(None, None, message), AttributeError)


def _covers(spec: TensorSpec, tensor: Tensor) -> bool:
    return bool(tensor.dtype.element) or shapes.widen(spec.shape._dims, tensor.dims) == spec.shape._dims
