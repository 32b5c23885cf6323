"""Separating the stores by which a branch builds a model from those that happen only if the branch is taken.

No graph can choose between a model that is built and one that is not. So stores of the objects that a branch makes
are hoisted out of it, together with the flags, sizes and constants that go with them.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Hashable

from tenfold._src.core.context import graph_scope
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.evaluation import Evaluator
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.branch import trace_branch
from tenfold._src.ops.control.replay import replay_node
from tenfold._src.ops.control.subgraphs import blank_like
from tenfold._src.ops.resource.assignment import InitialiseVariable
from tenfold._src.ops.resource.variables import ReadVariable, VariableStorage, storage_of
from tenfold._src.staging.flow.state import LocalVariables, Side, TracedBlock, put, trace_block, treedef_at
from tenfold._src.staging.journal.journal import Change, Journal
from tenfold._src.staging.journal.places import UNBOUND, Attribute, Local, Place
from tenfold._src.staging.values.joining import TreeDefBuilder
from tenfold._src.staging.values.treedefs import StaticDef, StructureDef, TreeDef
from tenfold._src.state.creators import variable_creator_scope
from tenfold._src.state.initialisation import starts_from_variables, withhold_first_value


def hoist_building(
    journal: Journal, graph: Graph, block: TracedBlock, side: Side, variables: LocalVariables, builds: bool
) -> None:
    """Remove from `block` the stores that are part of building, and make them unconditionally."""
    objects = stores_of_new_objects(journal, block)
    everything, owners = builds or bool(objects), built_around_variables(block)
    builder, constants = TreeDefBuilder(journal, block.scope.first_created), _constant_evaluator(graph)
    kept, from_data = {}, set()
    for key, (place, value) in block.changes.items():
        if not everything and id(place.owner) not in owners:
            continue
        if _may_be_built(place, treedef_at(builder, place, value)):
            kept[key] = Change(place, value)
        elif isinstance(value, Tensor) and _is_unset(place):
            with graph_scope(None):
                constant = constants.value_of(value)
            if constant is not None:
                kept[key] = Change(place, constant)
            elif key in block.scope.users_writes:
                kept[key] = Change(place, blank_like(value))  # a dummy for the trial traces
                from_data.add(key)
    is_deferred = any(starts_from_variables(storage, block.created) for storage in block.created) and bool(kept)
    if not kept.keys().isdisjoint(block.scope.users_writes):
        trials = _TrialTraces(journal, block, lambda: trace_block(journal, variables, side), objects)
        if trials.drop_repeated_stores(kept):
            is_deferred = is_deferred or not from_data.isdisjoint(kept) or trials.has_extra_writes(graph)
    # Like a variable whose initial value depends on the arguments, these are kept only if the side is taken.
    for storage in block.created if is_deferred else ():
        withhold_first_value(storage)
    kept = {key: change for key, change in kept.items() if key not in from_data}
    for key, change in kept.items():
        del block.changes[key]
        put(journal, *change)
    if everything or kept:
        inner = {storage for storages, _ in journal.builds for storage in storages}
        journal.builds.append(([storage for storage in block.created if storage not in inner], set(kept)))


def stores_of_new_objects(journal: Journal, block: TracedBlock) -> set[Hashable]:
    """The places, other than local variables, in which a block has stored objects that it made, such as variables."""
    found = set()
    for key, (place, value) in block.changes.items():
        if not isinstance(place, Local):
            builder = TreeDefBuilder(journal, block.scope.first_created)
            treedef_at(builder, place, value)
            if builder.met_new_object:
                found.add(key)
    return found


def _is_unset(place: Place) -> bool:
    return not isinstance(place, Local) and (place.get() is UNBOUND or place.get() is None)


def _may_be_built(place: Place, treedef: TreeDef) -> bool:
    """Whether a change is of a kind that building a model makes: a flag that is set, or objects that are kept."""
    if isinstance(treedef, StructureDef):
        return all(_may_be_built(place, child) or isinstance(child, StaticDef) for child in treedef.children)
    if not isinstance(treedef, StaticDef) or treedef.value is UNBOUND:
        return False
    if type(treedef.value) in (int, float):
        # A number stored where there was none is a size or an index. Any other may count the calls.
        return _is_unset(place)
    return not isinstance(place, Local) or not (treedef.value is None or isinstance(treedef.value, bool | str))


class _BuildsAgain(BaseException):
    """Not an `Exception`, so that the user's handlers let it pass."""


class _TrialTraces:
    """Finds which of the user's stores building does not need, by tracing the branch again with only some applied.

    A store is not needed if, without it, the branch makes that store again and builds nothing.
    """

    def __init__(
        self, journal: Journal, first: TracedBlock, run: Callable[[], TracedBlock], objects: set[Hashable]
    ) -> None:
        self._journal, self._run, self._objects = journal, run, objects
        self._first, self._scope = first, first.scope
        # The stores, and the writes to variables, made by the trials that built nothing.
        self._repeated: set[Hashable] = set()
        self._writes: set[Hashable] = set()
        # How many variables a trial may make without counting as building: those that are local to each call.
        self._allowance = len(first.created)

    def drop_repeated_stores(self, kept: dict[Hashable, Change]) -> bool:
        """Remove the stores that are not needed from `kept`. Gives whether the branch stops building after all."""
        steady = self._trace(kept.values())
        if steady is None:
            return False
        self._allowance = len(steady.created)
        users = [key for key in kept if key in self._scope.users_writes]
        self._objects = self._objects - self._repeated
        # A flag that the branch tests may guard other stores, which appear only in a trial without that flag.
        flags = [key for key in users if key in self._scope.read_then_written and key not in self._objects]
        for flag in flags:
            trial = self._trace([change for key, change in kept.items() if key != flag], self._objects)
            if trial is not None and flag in trial.changes:
                del kept[flag]
        for key in self._repeated.intersection(users).difference(flags):
            del kept[key]
        return True

    def has_extra_writes(self, building: Graph) -> bool:
        """Whether the trace that builds also writes to its new variables from lines that no trial does."""
        return bool(_variable_writes(building, self._first.created) - self._writes)

    def _trace(self, stores: Collection[Change], objects: Collection[Hashable] = ()) -> TracedBlock | None:
        """Trace the branch after `stores`, and discard the graph. Gives `None` if it fails or builds."""
        journal, made = self._journal, 0

        def count(create: Callable[..., object], **request: object) -> object:
            nonlocal made
            made += 1
            if made > self._allowance:
                raise _BuildsAgain
            return create(**request)

        # Keras seeds its initialisers from Python's generator.
        seeds = random.getstate()
        try:
            with journal.dry_run(), variable_creator_scope(count):
                for change in stores:
                    put(journal, *change)
                graph, block = trace_branch(self._run)
        except (Exception, _BuildsAgain):
            return None
        finally:
            random.setstate(seeds)
        if any(key in block.changes for key in objects):
            return None
        self._repeated.update(block.changes)
        self._writes |= _variable_writes(graph, self._first.created)
        return block


def _variable_writes(graph: Graph, storages: Collection[VariableStorage]) -> set[Hashable]:
    """The pairs of one of `storages` and a source line that writes it."""
    nodes = [node for node in graph.walk() if node.op.effect is Effect.WRITE and node.op is not InitialiseVariable]
    wanted = set(storages)
    return {(storage, node.source) for node in nodes if (storage := storage_of(node.inputs[0])) in wanted}


def _constant_evaluator(graph: Graph) -> Evaluator:
    """For the tensors of a branch that depend only on constants, and on fixed variables that it makes from those."""

    def alias(tensor: SymbolicTensor) -> Tensor | None:
        node = tensor.node
        if node is None or node.op is not ReadVariable or tensor.graph is not graph:
            return tensor.origin
        storage, earlier = storage_of(node.inputs[0]), graph.nodes[: graph.nodes.index(node)]
        writes = [each for each in earlier if storage in map(storage_of, each.written_handles())]
        if storage is None or storage.trainable or [each.op for each in writes] != [InitialiseVariable]:
            return None
        return writes[0].inputs[1]

    return Evaluator(replay_node, can_run=lambda node: node.effect is Effect.NONE and not node.can_fail, alias=alias)


def built_around_variables(block: TracedBlock) -> set[int]:
    """The identities of the objects, and of their containers, that a block has built though it made no variable.

    Such an object, an optimiser without slots for one, has set a flag, gained attributes, and stored a list of
    variables where it had none.
    """
    flagged, extended, supplied = {}, set(), set()
    for place, value in block.changes.values():
        if isinstance(place, Attribute):
            before, key = place.get(), id(place.owner)
            if value is True and before is False:
                flagged[key] = place.owner
            if before is UNBOUND:
                extended.add(key)
            had_none = before is UNBOUND or before is None or (isinstance(before, list | tuple) and not before)
            if (
                had_none
                and isinstance(value, list | tuple)
                and value
                and all(hasattr(type(v), "assign") for v in value)
            ):
                supplied.add(key)
    owners = [flagged[key] for key in flagged.keys() & extended & supplied]
    held = [value for owner in owners for value in getattr(owner, "__dict__", {}).values()]
    return {*map(id, owners), *(id(value) for value in held if isinstance(value, list | dict | set))}
