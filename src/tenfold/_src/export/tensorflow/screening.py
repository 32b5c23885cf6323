"""Which of a model's own steps loading runs. The others might never end, and wait for a call that needs them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.tensorflow.routines import Routine, all_nodes
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource

# How many nodes loading runs, and how many keys it puts in tables, in all.
MAX_NODES, MAX_KEYS = 20_000, 10_000_000
# The ops that loading runs. None repeats, or makes more data than it is given.
_PLAIN = re.compile(
    r"Const|Identity(N)?|NoOp|(Stateful)?PartitionedCall|PlaceholderWithDefault|Reshape|Size|Shape"
    r"|VarHandleOp|Variable(V2)?|(Read|Assign)VariableOp|Assign|DisableCopyOnRead"
    r"|(Anonymous)?(Mutable(Dense)?)?HashTable(OfTensors)?(V2)?|(InitializeTable(FromTextFile)?|LookupTableImport)(V2)?"
)
# The ops that write files, or read them in ways that `confined_to` does not see.
_USES_FILES = re.compile(
    r"WriteFile|MatchingFiles.*|Save.*|Restore.*|MergeV2Checkpoints|.*Reader.*|.*Summary.*|Print.*|Debug.*"
    r"|LoadAndRemapMatrix|GenerateVocabRemapping|ImmutableConst|DatasetToTFRecord"
    r"|.*(TextLine|TFRecord|FixedLengthRecord|CSV|Sql|LMDB|Load|Snapshot.*|Cache|DataService)Dataset.*"
)


class _Cost(NamedTuple):
    # With calls put in line: its nodes, and at most how many of them fill a table.
    nodes: int
    fillings: int
    # The number of values in its largest constant.
    largest: int
    is_plain: bool
    missing: frozenset[str]


def _cost_of(routine: Routine) -> _Cost:
    survey, nodes = routine.graph.library.survey(routine.nodes()), all_nodes(routine)
    ops = {node.op for node in nodes}
    if refused := sorted(op for op in ops - survey.missing if _USES_FILES.fullmatch(op)):
        raise errors.PermissionDeniedError(None, None, f"its setup uses files, with {', '.join(refused)}")
    fillings = sum(node.op.startswith(("InitializeTable", "LookupTableImport")) for node in nodes)
    constants = [routine.graph.library.attributes_of(node)["value"] for node in nodes if node.op == "Const"]
    repeats = max(survey.size - len(nodes), 0) if fillings else 0
    return _Cost(survey.size, fillings + repeats, _largest(constants), all(map(_PLAIN.fullmatch, ops)), survey.missing)


def _largest(values: Iterable[Any]) -> int:
    return max((math.prod(each.dims) for each in values if isinstance(each, Tensor) and each.dims), default=0)


class Screening:
    """It notes the ops that a resource lacks, and raises if one of its steps would use files other than assets."""

    def __init__(self) -> None:
        self._nodes = self._keys = 0
        self._costs: dict[tuple[type, str], _Cost] = {}

    def create(self, resource: Resource) -> Tensor | None:
        """The handle, if it can be made now."""
        return resource.create() if resource.creator and self._admits(resource, resource.creator) else None

    def set_up(self, resource: Resource) -> None:
        admitted = [self._admits(resource, step) for step in resource.pending]
        if all(admitted) and resource.creator is None:
            resource.set_up()

    def check(self, step: ImportedTrace) -> _Cost:
        key = type(step.routine), step.name
        if key not in self._costs:
            self._costs[key] = _cost_of(step.routine)
        return self._costs[key]

    def _admits(self, resource: Resource, step: ImportedTrace) -> bool:
        cost = self.check(step)
        needed = [x for x in (*step.captures, *step.setups) if isinstance(x, Resource) and x is not resource]
        resource.missing_ops.update(cost.missing, *(each.missing_ops for each in needed))
        if resource.missing_ops or not cost.is_plain or not all(each.is_ready for each in needed):
            return False
        nodes, keys = self._nodes + cost.nodes, self._keys + cost.fillings * max(cost.largest, _largest(step.captures))
        if nodes > MAX_NODES or keys > MAX_KEYS:
            return False
        self._nodes, self._keys = nodes, keys
        return True
