"""Which of a model's own steps loading runs. The others might never end, and wait for a call that needs them."""

from __future__ import annotations

import re

from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.tensorflow.routines import all_nodes
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource

# How many nodes loading runs, in all.
MAX_NODES = 20_000
# The ops that loading runs. None repeats, or makes more data than it is given.
_PLAIN = re.compile(
    r"Const|Identity(N)?|NoOp|(Stateful)?PartitionedCall|PlaceholderWithDefault|Cast|Reshape|Size|Shape"
    r"|VarHandleOp|Variable(V2)?|(Read|Assign)VariableOp|Assign|DisableCopyOnRead"
    r"|(Anonymous)?(Mutable(Dense)?)?HashTable(OfTensors)?(V2)?|(InitializeTable(FromTextFile)?|LookupTableImport)(V2)?"
)
# The ops that write files, or read them in ways that `confined_to` does not see.
_USES_FILES = re.compile(
    r"WriteFile|MatchingFiles.*|Save.*|Restore.*|MergeV2Checkpoints|.*Reader.*|.*Summary.*|Print.*|Debug.*"
    r"|LoadAndRemapMatrix|GenerateVocabRemapping|ImmutableConst|DatasetToTFRecord"
    r"|.*(TextLine|TFRecord|FixedLengthRecord|CSV|Sql|LMDB|Load|Snapshot.*|Cache|DataService)Dataset.*"
)


def is_plain(op: str) -> bool:
    return _PLAIN.fullmatch(op) is not None


class Screening:
    """It notes the ops that a resource lacks, and raises if one of its steps would use files other than assets."""

    def __init__(self) -> None:
        self._left = MAX_NODES
        self._found: dict[str, tuple[int, bool, frozenset[str]]] = {}

    def create(self, resource: Resource) -> Tensor | None:
        """The handle, if it can be made now."""
        return resource.create() if resource.creator and self._admits(resource, resource.creator) else None

    def set_up(self, resource: Resource) -> None:
        admitted = [self._admits(resource, step) for step in resource.pending]
        if all(admitted) and resource.creator is None:
            resource.set_up()

    def note(self, step: ImportedTrace) -> tuple[int, bool, frozenset[str]]:
        """Its size, whether all its ops are plain, and those that are missing."""
        if step.name not in self._found:
            survey = step.routine.graph.library.survey(step.routine.nodes())
            ops = {node.op for node in all_nodes(step.routine)}
            if refused := sorted(op for op in ops - survey.missing if _USES_FILES.fullmatch(op)):
                raise errors.PermissionDeniedError(None, None, f"its setup uses files, with {', '.join(refused)}")
            self._found[step.name] = survey.size, all(map(is_plain, ops)), survey.missing
        return self._found[step.name]

    def _admits(self, resource: Resource, step: ImportedTrace) -> bool:
        size, is_harmless, missing = self.note(step)
        others = [each for each in step.captures if isinstance(each, Resource) and each is not resource]
        others += step.setups
        resource.missing_ops.update(missing, *(each.missing_ops for each in others))
        if resource.missing_ops or not is_harmless or size > self._left or not all(each.is_ready for each in others):
            return False
        self._left -= size
        return True
