"""The user's functions in a pipeline, staged for flat tuples of arrays."""

from __future__ import annotations

import dataclasses
import dis
import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenfold._src.core import errors, shapes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.dispatch import apply
from tenfold._src.core.placement import HOST, placed_on
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data.host_ops import Split
from tenfold._src.data.runners import AsCallee, Callee, Draws, GraphRunner, PythonRunner, Runner, Staged
from tenfold._src.data.seeds import OpStreams, Seeds, SpareSeeds, stream_for
from tenfold._src.data.structure import Element, Structure, normalise
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ops.array.identity import Identity
from tenfold._src.ops.random import forking
from tenfold._src.ops.resource import variables
from tenfold._src.staging.failure import fall_back, value_needed_by
from tenfold._src.staging.function import Function
from tenfold._src.staging.hooks import calls
from tenfold._src.staging.journal.journal import any_journal
from tenfold._src.state.creators import active_creators, using_creators

_settings = {"debug": False}
# A function keeps the programs of so many traces, for passes that alternate between settings.
_KEPT_PROGRAMS = 8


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
        self._nested: Graph | None = None
        self._staged = functools.lru_cache(_KEPT_PROGRAMS)(Staged)
        self._captured: list[Tensor] = []
        self._op_streams = OpStreams()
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
        with graph.active(), any_journal() as journal, journal.questions.suspended():
            graph.set_outputs(self._traced(*map(graph.placeholder, self._takes.dtypes, self._takes.shapes)))
        self._nested, self._captured = copy_graph(graph), graph.captured
        self.gives = self._latest

    def _stage(self) -> bool:
        staged = Function(lambda *tensors: self._traced(*tensors))
        staged.name = staged.__qualname__ = self._name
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
        forking.drawing_from(forking.present_sequence(self._op_streams.note), self._call_eagerly, element)
        self.gives = self._latest.with_leaves(
            TensorSpec([None] * len(leaf.shape), leaf.dtype) if isinstance(leaf, TensorSpec) else leaf
            for leaf in self._latest.leaves
        )

    def _call_eagerly(self, element: Sequence[Any]) -> list[Tensor]:
        with graph_scope(None), placed_on(HOST), using_creators(self._creators):
            arguments = self._takes.arguments(map(EagerTensor, element, self._takes.dtypes))
            return self._flat_result(self._function(*arguments))

    def _call_guarded(self, element: Sequence[Any]) -> list[Tensor]:
        with graph_scope(None), placed_on(HOST):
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

    def as_graph(self) -> tuple[Graph, list[Tensor]] | None:
        """The graph that holds now and its captured inputs, or `None` if a call does more than run a graph."""
        with graph_scope(None):
            return None if self._concrete is None else self._concrete.as_graph()

    def _runner(self, draws: Draws) -> Runner:
        if self._concrete is None:
            return PythonRunner(functools.partial(self._checked, self._call_eagerly), draws, is_serial=False)
        if (found := self.as_graph()) is None:
            return PythonRunner(functools.partial(self._checked, self._call_guarded), draws, is_serial=True)
        # The function changes no Python state, so its guards are checked once for the whole pass.
        graph, inputs = found
        self._require_declared(graph.outputs)
        return GraphRunner(self._staged(graph, len(self._takes.dtypes)), [each.array for each in inputs], draws)

    def _as_stage_argument(self) -> Split:
        """A stage gets a `Callee`."""
        captured, self._captured = self._captured, []
        outside = [] if self._concrete is None else self._concrete.captured_inputs
        draws = any(forking.is_count(variables.storage_of(each)) for each in captured + outside if each.dtype.element)
        tensors = [*captured, *([stream_for(None)] if draws else [])]
        if self._nested is not None:
            return tensors, AsCallee(self._nested, len(self._takes.dtypes), draws)
        return tensors, AsLiveCallee(self, [each.array for each in outside], draws)


@dataclasses.dataclass(eq=False)
class AsLiveCallee:
    """Makes the callee for a function that was staged by itself, and that each pass may trace again."""

    function: ElementFunction
    held: Sequence[Any]
    # Whether it is given the stream from which its random draws start.
    draws: bool

    def __call__(self, arrays: Sequence[Any]) -> Callee:
        # Any function may come to draw, once something that it reads has changed.
        seeds = Seeds(arrays[0]) if self.draws else SpareSeeds()
        return Callee(self.function._runner, self.held, seeds, self.function._op_streams)
