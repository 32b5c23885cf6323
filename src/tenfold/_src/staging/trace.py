"""A finished trace: its graph, its guards, and the stores to Python objects that are replayed after each run."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Sequence
from threading import get_ident
from typing import Any, NamedTuple

from tenfold._src.autodiff.call import GraphFunction
from tenfold._src.core.context import graph_scope
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.evaluation import Evaluator
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.replay import replay_node
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.staging import leaked_tensors
from tenfold._src.staging.journal.first_call import FirstCall
from tenfold._src.staging.journal.guards import Guards
from tenfold._src.staging.journal.places import UNBOUND, Attribute, Contents, ListEnd, Place
from tenfold._src.staging.restart_plan import RestartPlan
from tenfold._src.staging.values.treedefs import LeafReader, StaticDef, TreeDef
from tenfold._src.state import steps


@dataclasses.dataclass
class Store:
    """A side effect on an outside Python object."""

    kind: type[Place]
    name: Hashable
    owner: TreeDef
    value: TreeDef

    def unflatten(self, source: LeafReader) -> tuple[Place, object]:
        return self.kind(self.owner.unflatten(source), self.name), self.value.unflatten(source)

    def only_restores(self, exports: Sequence[object]) -> bool:
        """Whether it leaves an empty container empty, or a private attribute as it is, as a Keras layer does."""
        is_private = self.kind is Attribute and str(self.name).startswith("_")
        if not (is_private or self.kind is Contents) or type(self.value) is not StaticDef or self.owner.leaves():
            return False
        place, value = self.unflatten(LeafReader((), exports))
        return StaticDef(place.get()) == self.value if is_private else not value and not place.get()


def _put(place: Place, value: Any) -> None:
    if isinstance(place, ListEnd):
        list.extend(place.owner, value)
    else:
        place.set(value)


@dataclasses.dataclass(eq=False, repr=False)
class Trace:
    """`recording.record` makes one."""

    graph: Graph
    result: TreeDef
    stores: list[Store]
    guards: Guards
    # The guards, compiled, unless there are none.
    check: Callable[[Sequence[object]], Any] | None
    # What each place held when the trace first read it.
    first_values: dict[str, object]
    # Whether its graph always fails, so that it has no result.
    is_dead_end: bool
    # Output that waits until it is sure to run.
    held_output: list[Callable[[], object]]
    captured: list[Tensor] = dataclasses.field(init=False)
    function: GraphFunction = dataclasses.field(init=False)
    restart: RestartPlan | None = None
    # Whether later calls may use it. One that built something, or leaked tensors that vary, serves one call.
    reusable: bool = True
    why_not_reusable: str = "could serve only one call"
    first_call: FirstCall | None = None
    leaked: Sequence[SymbolicTensor] = ()
    # The variables that it makes: those that outlive it, until it has run, and those that are local to the call.
    created: Sequence[VariableStorage] = ()
    scratch: Sequence[VariableStorage] = ()
    # A trace that had to do without answers is TensorFlow's kind of graph, and serves no ordinary call.
    serves_calls: bool = True
    needs_run: bool = False
    # Whether a call need only return the graph's first output.
    is_plain: bool = False
    calls: int = 0
    # The calls that were made again eagerly, and caught the error of its graph.
    recoveries: int = 0
    # If it is abandoned, these give back what waiting restores have spent on its variables.
    rewinds: Sequence[Callable[[], None]] = ()

    def release_output(self) -> None:
        while self.held_output:
            self.held_output.pop(0)()

    def try_guards(self, objects: Sequence[object]) -> tuple[list[Tensor], Sequence[object]] | int:
        """The extra inputs and exported values if the guards pass, and otherwise the number of one that fails."""
        return self.check(objects) if self.check else ([], ())

    def inputs_for(self, objects: Sequence[object]) -> tuple[list[Tensor], Sequence[object]]:
        """What the guards supply for the call that was traced, even if they no longer pass."""
        # They serve that one call, and must not be kept alive after it.
        first_values, self.first_values = self.first_values, {}
        found = self.try_guards(objects)
        if type(found) is tuple:
            return found
        # Code that the journal cannot see has changed what the trace read.
        return self.guards.compile(checked=False, known=first_values)(objects)

    @steps.indivisible
    def run(self, tensors: list[Tensor], exports: Sequence[object]) -> object:
        """Call the graph on the arguments' tensors and those that the guards supplied, and replay the stores."""
        if get_ident() not in steps.UNWATCHED:
            steps.reach(steps.Boundary.CALL)
        self.calls += 1
        outputs = self.function(tensors + self.captured)
        return outputs[0] if self.is_plain else self._unflatten_and_store(outputs, exports)

    def run_graph(self, tensors: list[Tensor]) -> list[Tensor]:
        """The part of `run` that may have to start again."""
        self.release_output()
        return self.function(tensors)

    def abandon(self) -> None:
        """Its call starts again, and must make the same draws and find the same restores waiting."""
        for rewind in () if self.calls else self.rewinds:
            rewind()
        if self.first_call is not None and not self.calls:
            self.first_call.undo_draws(self.builds)

    def finish(self, outputs: Sequence[Tensor], exports: Sequence[object]) -> object:
        """What `run` does after the graph."""
        self.calls += 1
        self.rewinds = ()
        return self._unflatten_and_store(outputs, exports)

    def _unflatten_and_store(self, outputs: Sequence[Tensor], exports: Sequence[object]) -> object:
        if self.created:
            self._initialise_the_rest()
        for leaked, value in zip(reversed(self.leaked), reversed(outputs), strict=False):
            leaked_tensors.materialise(leaked, value)
        self.leaked = []
        source = LeafReader(outputs, exports)
        result = self.result.unflatten(source)
        for store in self.stores:
            _put(*store.unflatten(source))
        if result is UNBOUND:
            raise UnboundLocalError("The function returns a variable that was never assigned.")
        return result

    def _initialise_the_rest(self) -> None:
        """Those that were built ahead in a branch that was not taken, and those of a loop of no iterations."""
        created, self.created = self.created, []
        for storage in created:
            storage.has_value()
            storage.initialise = None

    @property
    def is_single_use(self) -> bool:
        """Whether it can complete one call, and no other."""
        return not self.reusable and not self.is_dead_end

    def is_graph_alone(self, exports: Sequence[object]) -> bool:
        """Whether running its graph has all the effects of a call, and may be repeated."""
        return self.reusable and all(store.only_restores(exports) for store in self.stores)

    @property
    def builds(self) -> bool:
        """Whether it makes variables that outlive it."""
        return bool(self.created)

    def can_initialise_variables(self) -> bool:
        """Whether the variables that it makes can get their initial values without a call."""
        return all(storage.has_value() for storage in self.created)

    def results_and_stored(self) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
        """The outputs of the graph that the function returns, and those that it stores."""
        count, stored = len(self.result.leaves()), sum(len(store.value.leaves()) for store in self.stores)
        return self.graph.outputs[:count], self.graph.outputs[count : count + stored]

    def stored_constants(self) -> dict[int, Tensor]:
        """By their identities, the values of the stored outputs that are the same in every call."""
        return self.constants_among(self.results_and_stored()[1])

    def constants_among(self, tensors: Sequence[Tensor]) -> dict[int, Tensor]:
        """By identity, the values of those `tensors` that depend on no argument and no variable."""
        captures = zip(reversed(self.graph.inputs), reversed(self.captured), strict=False)
        known = {id(parameter): tensor for parameter, tensor in captures if not tensor.dtype.element}
        evaluator = Evaluator(replay_node, known, can_run=lambda node: node.effect is Effect.NONE)
        with graph_scope(None):
            return {id(tensor): value for tensor in tensors if (value := evaluator.value_of(tensor)) is not None}

    def constant_stores(self, exports: Sequence[object]) -> Iterator[tuple[Place, object]]:
        """The place and the value of each store that is the same in every call."""
        constants, stored = self.stored_constants(), iter(self.results_and_stored()[1])
        source = LeafReader((), exports)
        for store in self.stores:
            tensors = [id(next(stored)) for _ in store.value.leaves()]
            if all(each in constants for each in tensors):
                source.tensors = map(constants.__getitem__, tensors)
                yield store.unflatten(source)

    def apply_constant_stores(self, exports: Sequence[object]) -> list[tuple[Place, object]]:
        """Make the constant stores without a call. Gives each place with what it held before."""
        changed = []
        for place, value in self.constant_stores(exports):
            changed.append((place, place.get()))
            _put(place, value)
        return changed

    def pending_attributes(self) -> set[str]:
        """The names of the attributes in which it will keep tensors, if it has never run."""
        stores = [] if self.calls else self.stores
        return {str(store.name) for store in stores if store.kind is Attribute and store.value.leaves()}

    def structured_outputs(self) -> object:
        """The function's result, made of the graph's tensors."""
        # Building a ragged tensor may apply ops, which must not join a graph that is finished.
        with Graph(self.graph.name, self.graph).active():
            return self.result.unflatten(LeafReader(self.graph.outputs))


class MatchedTrace(NamedTuple):
    """A trace whose guards pass, with the extra inputs and the Python values that they supply."""

    trace: Trace
    inputs: list[Tensor]
    exports: Sequence[object]
