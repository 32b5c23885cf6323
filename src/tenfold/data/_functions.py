"""The user's functions in a pipeline: staged once, and then run on flat tuples of arrays."""

from __future__ import annotations

import dis
import functools
import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tenfold.core import dtypes, errors, shapes
from tenfold.core.context import switched
from tenfold.core.dispatch import apply
from tenfold.core.op import Effect
from tenfold.core.specs import TensorSpec
from tenfold.core.tensor import EagerTensor, Operand, Tensor
from tenfold.data._ops import Split
from tenfold.data._seeds import Seeds, stream_for
from tenfold.data._structure import Element, Structure, normalise
from tenfold.graph.editing import copy_graph
from tenfold.graph.graph import Graph, current_graph
from tenfold.ops import stacking, variables
from tenfold.ops.identity import Identity
from tenfold.ops.loop import Turn, loop
from tenfold.ops.random import streams
from tenfold.ops.replay import replay, trace
from tenfold.runtime.program import Program, is_compilable
from tenfold.staging.failure import fall_back, value_needed_by
from tenfold.staging.function import Function
from tenfold.staging.hooks import calls
from tenfold.staging.journal.journal import any_journal
from tenfold.state.creators import active_creators, using_creators

_settings = {"debug": False}
_DRAW_COUNT = streams._draw_count.array.name


def enable_debug_mode() -> None:
    """Have the functions of datasets that are made from now on run as plain Python."""
    _settings["debug"] = True


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def with_names_bound(function: Any) -> Any:
    """A copy of `function` in which outer names mean what they do now, unless it assigns to one.

    Pipelines are built in loops, as in `for step in steps: data = data.map(lambda x: step(x))`.
    """
    if type(function) is not types.FunctionType:
        return function
    codes = list(_codes(function.__code__))
    for each in (each for code in codes for each in dis.get_instructions(code)):
        if each.opname == "STORE_GLOBAL" or (each.opname == "STORE_DEREF" and each.argval in codes[0].co_freevars):
            return function
    used = {name for code in codes for name in code.co_names}
    names = {name: value for name, value in function.__globals__.items() if name in used or name.startswith("__")}
    try:
        closure = tuple(types.CellType(cell.cell_contents) for cell in function.__closure__ or ())
    except ValueError:
        return function
    bound = types.FunctionType(function.__code__, names, function.__name__, function.__defaults__, closure)
    bound.__kwdefaults__, bound.__qualname__ = function.__kwdefaults__, function.__qualname__
    vars(bound).update(vars(function))
    return bound


class Runner:
    """Applies a function during one pass. `run(prepare(element))` may be split between threads."""

    # Whether calls must be made one after another, and whether they may wait on something outside.
    is_serial = False
    runs_python = True
    # The function for a whole batch of elements, if there is one.
    on_batch: Callable[[Element], Element] | None = None

    def __init__(self, run: Callable[[list[Any]], Sequence[Any]]) -> None:
        self.run = run

    def prepare(self, element: Element) -> list[Any]:
        return list(element)

    def __call__(self, element: Element) -> Element:
        return tuple(self.run(self.prepare(element)))


class _Staged:
    """A function's graph, whose parameters are an element's `arity` arrays and then what it captured."""

    def __init__(self, graph: Graph, arity: int) -> None:
        self.graph, self.arity = graph, arity
        self.program = Program(graph)
        self.effect = max((node.effect for node in graph.nodes), default=Effect.NONE)
        written = {id(handle) for node in graph.nodes for handle in node.written_handles()}
        self.written = [i for i, parameter in enumerate(graph.parameters[arity:]) if id(parameter) in written]
        self._longest = 0

    @functools.cached_property
    def batched(self) -> Program | None:
        """A program for many elements at once, if they cannot affect each other and XLA can take them."""
        graph, arity = self.graph, self.arity
        is_static = all(shapes.is_static(each.dims) for each in graph.parameters[:arity])
        if self.effect > Effect.READ or not arity or not is_static or not is_compilable(self.program.graph):
            return None

        def all_rows(*tensors: Tensor) -> Sequence[Tensor]:
            rows, captured = tensors[:arity], tensors[arity:]
            body = lambda index, state, slices: Turn([], replay(graph, [*slices, *captured]))  # noqa: E731
            return loop(body, [], limit=stacking.size_along(rows[0], 0), rows=rows, parallel=True).stacked

        rows = [Operand(each.dtype, (None, *each.dims)) for each in graph.parameters[:arity]]
        captured = [Operand(each.dtype, each.dims) for each in graph.parameters[arity:]]
        with switched(None):
            return Program(trace(graph.name, all_rows, rows + captured))

    def run_batch(self, captured: Sequence[Any], batch: Element) -> Element:
        assert self.batched is not None
        length = len(batch[0])
        self._longest = longest = max(self._longest, length)
        if length == longest or not self.batched.is_compiled():
            return tuple(self.batched.run([*batch, *captured]))
        # Repeating the last row is cheaper than compiling again for a short batch.
        padding = np.minimum(np.arange(longest), length - 1)
        return tuple([each[:length] for each in self.batched.run([*(each[padding] for each in batch), *captured])])


class _GraphRunner(Runner):
    def __init__(self, staged: _Staged, captured: Sequence[Any], seeds: Callable[[], Seeds]) -> None:
        super().__init__(staged.program.run)
        self._staged, self._captured = staged, captured
        self._counters = [i for i, value in enumerate(captured) if _counts_draws(value)]
        self._words = seeds().next_pass() if self._counters else iter(())
        self.is_serial = not set(staged.written) <= set(self._counters)
        self.runs_python = staged.effect is Effect.ANY

    @property
    def on_batch(self) -> Callable[[Element], Element] | None:  # type: ignore[override]
        return functools.partial(self._staged.run_batch, self._captured) if self._staged.batched else None

    def prepare(self, element: Element) -> list[Any]:
        arguments = [*element, *self._captured]
        if self._counters:
            # Each call draws from a far part of the global sequence, whichever thread makes it and whenever.
            start = np.array(next(self._words) << 11 ^ next(self._words), np.int64)
            counter = variables.Cell(dtypes.int64, (), start, _DRAW_COUNT)
            for position in self._counters:
                arguments[len(element) + position] = counter
        return arguments


def _counts_draws(value: Any) -> bool:
    return isinstance(value, variables.Cell) and value.name == _DRAW_COUNT


class ElementFunction:
    """`function`, for arguments of the structure `takes`. Its results have the structure `gives`.

    `sample` gives one flat element, from which the results' types are learnt if the function cannot be staged.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        takes: Structure,
        sample: Callable[[], Element | None],
        adapt: Callable[[Any], Any] = lambda result: result,
    ) -> None:
        if not callable(function):
            raise TypeError(f"A dataset needs a function here, but got {function!r}.")
        self._function, self._takes, self._adapt = with_names_bound(function), takes, adapt
        self._name = getattr(function, "__name__", type(function).__name__)
        self._creators = active_creators()
        self._concrete: Any = None
        self._nested: _Staged | None = None
        self._by_trace: weakref.WeakKeyDictionary[Any, _Staged] = weakref.WeakKeyDictionary()
        self._captured: list[Tensor] = []
        self._latest = self.gives = takes
        if current_graph() is not None:
            self._trace_nested()
        elif _settings["debug"] or not self._stage():
            self._learn_from(sample())

    def _flat_result(self, result: Any) -> list[Tensor]:
        result = normalise(self._adapt(tuple(result) if isinstance(result, list) else result))
        self._latest = structure = Structure.of(result)
        return structure.tensors(result)

    def _traced(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        with using_creators(self._creators), any_journal():
            result = self._flat_result(calls.invoke(self._function, *self._takes.arguments(tensors)))
        return tuple(apply(Identity, tensor) for tensor in result)

    def _trace_nested(self) -> None:
        """Within a trace, the function may use that trace's tensors, and shares its guards."""
        graph = Graph(self._name, current_graph())
        with graph.active():
            graph.set_outputs(self._traced(*map(graph.placeholder, self._takes.dtypes, self._takes.shapes)))
        self._nested, self._captured = _Staged(copy_graph(graph), len(graph.inputs)), graph.captured
        self.gives = self._latest

    def _stage(self) -> bool:
        staged = Function(lambda *tensors: self._traced(*tensors))
        staged.name = self._name
        try:
            self._concrete = staged.get_concrete_function(*map(TensorSpec, self._takes.shapes, self._takes.dtypes))
        except Exception as error:
            if not value_needed_by(error):
                raise
            fall_back(self._name, error)
            return False
        self.gives = self._latest
        return True

    def _learn_from(self, element: Element | None) -> None:
        if element is None:
            raise ValueError(f"`{self._name}` runs eagerly, and an empty dataset cannot show what it returns.")
        self._call_eagerly(element)
        self.gives = self._latest.with_leaves(
            TensorSpec([None] * len(leaf.shape), leaf.dtype) if isinstance(leaf, TensorSpec) else leaf
            for leaf in self._latest.leaves
        )

    def _call_eagerly(self, element: Sequence[Any]) -> list[Tensor]:
        with switched(None), using_creators(self._creators):
            arguments = self._takes.arguments(map(EagerTensor, element, self._takes.dtypes))
            return self._flat_result(self._function(*arguments))

    def _call_guarded(self, element: Sequence[Any]) -> list[Tensor]:
        with switched(None):
            return self._concrete(*map(EagerTensor, element, self._takes.dtypes))

    def _checked(self, call: Callable[[Sequence[Any]], list[Tensor]], element: Sequence[Any]) -> list[Any]:
        tensors = call(element)
        self._require_declared(tensors)
        return [tensor.array for tensor in tensors]

    def _require_declared(self, tensors: Sequence[Tensor]) -> None:
        same_dtypes = tuple(tensor.dtype for tensor in tensors) == self.gives.dtypes
        if not same_dtypes or not all(map(shapes.compatible, [each.dims for each in tensors], self.gives.shapes)):
            raise errors.invalid(
                f"`{self._name}` gave {self.gives} when the dataset was made, but now gives {self._latest}.\n\n"
                "The elements of a dataset have one type. Make a new dataset for the new one."
            )

    def _start(self, captured: Sequence[Any], seeds: Callable[[], Seeds]) -> Runner:
        if self._nested is not None:
            return _GraphRunner(self._nested, captured, seeds)
        if self._concrete is None:
            return Runner(functools.partial(self._checked, self._call_eagerly))
        with switched(None):
            current, inputs, _ = self._concrete._current()
        if current._stores or not current.reusable:
            runner = Runner(functools.partial(self._checked, self._call_guarded))
            runner.is_serial = True
            return runner
        # The function changes no Python state, so its guards are checked once for the whole pass.
        if current not in self._by_trace:
            self._require_declared(current.graph.outputs)
            self._by_trace[current] = _Staged(current.graph, len(self._takes.dtypes))
        return _GraphRunner(self._by_trace[current], [each.array for each in (*inputs, *current.captured)], seeds)

    def _as_stage_argument(self) -> Split:
        """A stage gets a function of no arguments that gives the `Runner` for a new pass."""
        captured, self._captured = self._captured, []
        known = captured if self._concrete is None else self._concrete.captured_inputs
        draws = any(_counts_draws(variables.cell_of(tensor)) for tensor in known if tensor.dtype.element)
        count = len(captured)

        def bind(arrays: Sequence[Any]) -> Callable[[], Runner]:
            seeds = functools.cache(lambda: Seeds(arrays[count] if draws else stream_for(None).array))
            return functools.partial(self._start, arrays[:count], seeds)

        return [*captured, *([stream_for(None)] if draws else [])], bind
