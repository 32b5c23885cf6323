"""Asking the run: how a trace gets what only running the graph can tell.

The tracer takes the answer from an earlier run, and adds a check of it to the graph. With no answer yet, it ends the
graph there. A check that fails raises a `Surprise` with the true answer, and the call starts again: see `restarting`.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn, TypeAlias

from tenfold._src.core import dtypes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.source import SourceLine, user_line
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph, Node, current_graph
from tenfold._src.ops.array.shaping import shape
from tenfold._src.ops.control.failing import DeadEnd, Require, fail_unless
from tenfold._src.ops.math import logic
from tenfold._src.ops.math.casting import cast
from tenfold._src.staging.failure import StagingError, cannot_stage


class Site(NamedTuple):
    """Where a question is asked. Traces that have had the same answers so far agree on it."""

    what: str
    line: SourceLine | None
    # How many nodes the graph had, and each graph around it.
    position: tuple[int, ...]


class NoAnswer(enum.Enum):
    UNKNOWN = enum.auto()
    # It differs between the iterations of a loop.
    VARIES = enum.auto()


Answer: TypeAlias = int | NoAnswer


class Surprise(Exception):
    """A run has found another answer than its trace took."""

    def __init__(self, site: Site, answer: int) -> None:
        super().__init__(site, answer)
        self.site, self.answer = site, answer

    def __str__(self) -> str:
        return f"a new answer to {self.site.what}" + (f"\n\n{self.site.line}" if self.site.line else "")


class FallsBack(StagingError):
    """A run has found that its call must be made eagerly."""


@dataclasses.dataclass(frozen=True)
class Expectation:
    """The `error` of a check that may start its call again."""

    site: Site
    answer: Answer
    # Why the call runs eagerly if the check fails. With no reason, it is traced for the true answer.
    reason: str | None = None
    # Whether the check so seldom fails that a long log of effects is not worth keeping for it.
    is_remote: bool = False

    def __call__(self, node_def: None, op: None, found: str) -> Exception:
        return Surprise(self.site, int(found)) if self.reason is None else FallsBack(self.reason, self.site.line)


def expectation_of(node: Node) -> Expectation | None:
    error = node.attrs["error"] if node.op is Require else None
    return error if isinstance(error, Expectation) else None


class Questions:
    """The answers that one trace may take."""

    def __init__(self, graph: Graph | None = None, answers: Mapping[Site, Answer] | None = None) -> None:
        """With no `answers`, there is no call whose run could be asked."""
        self.graph, self._answers = graph, answers
        self._is_suspended = False
        # Whether the trace would have been another with a call than without.
        self.were_needed = False

    def is_in_call(self) -> bool:
        """Whether the graph that is being traced is part of the function's own."""
        graph = current_graph()
        return self.graph is not None and graph is not None and not self._is_suspended and graph.is_within(self.graph)

    def can_ask(self) -> bool:
        if not self.is_in_call():
            return False
        self.were_needed = True
        return self._answers is not None

    @property
    def has_answers(self) -> bool:
        """Whether the trace may rest on an answer that its run will find to be wrong."""
        return bool(self._answers)

    def answer_at(self, site: Site) -> Answer:
        return (self._answers or {}).get(site, NoAnswer.UNKNOWN)

    def likely_answer(self, site: Site) -> Answer:
        """The answer at `site`, or else the latest that its line has had elsewhere in the graph."""
        if (own := self.answer_at(site)) is not NoAnswer.UNKNOWN:
            return own
        alike = [answer for other, answer in (self._answers or {}).items() if other[:2] == site[:2]]
        return next((answer for answer in reversed(alike) if isinstance(answer, int)), own)

    def at_most(self, what: str) -> tuple[int, Callable[[Tensor], None]]:
        """For a number that is nearly always 0: the largest that a run has found, and what checks one against that."""
        if not self.can_ask():
            return 0, lambda found: None
        first, bound = site_of(what), 0
        while isinstance(found := self.answer_at(site := first._replace(position=(bound, *first.position))), int):
            bound = found
        return bound, lambda found: check(found <= bound, Expectation(site, bound, is_remote=True), found)

    def value_of(self, tensor: Tensor, what: str) -> Any:
        """For the layers below `staging`: the value of a small integer tensor in this call, if the run can tell."""
        # An input is better made a constant, and a loop whose values are needed is better unrolled.
        reader = context.journal.reader
        is_input = reader is not None and any(tensor is each for each, _, _ in reader.inputs)
        is_small = tensor.dims == () or (tensor.ndim == 1 and (tensor.dims[0] or 0) in range(1, 9))
        if is_input or context.journal.loops or not (is_small and tensor.dtype.is_integer and can_ask()):
            return None
        return tuple(ask(each, what) for each in tensor) if tensor.ndim else ask(tensor, what)

    def size_of(self, tensor: Tensor, axis: int) -> int | None:
        """Likewise, a size of any tensor."""
        return ask(shape(tensor)[axis], "the number of pieces of a tensor") if can_ask() else None

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """A scope for a graph that does not run as part of the call, such as a dataset's function."""
        before, self._is_suspended = self._is_suspended, True
        try:
            yield
        finally:
            self._is_suspended = before


def can_ask() -> bool:
    """Whether there is a run to ask. There is none while a model is saved, or in a library's scratch graph."""
    return context.journal is not None and context.journal.questions.can_ask()


def site_of(what: str) -> Site:
    position, graph = [], current_graph()
    while graph is not None:
        position.append(len(graph.nodes))
        graph = graph.parent
    return Site(what, user_line(), tuple(position))


def check(ok: object, expectation: Expectation, found: object = 0) -> None:
    """Have the graph report `found` as the true answer, unless `ok`."""
    fail_unless(ok, expectation, "{}", cast(convert_to_tensor(found), dtypes.int64))


def ask(tensor: Tensor, what: str) -> int:
    """The value in this call of an integer or bool scalar. `what` names it, as in "the rank of a tensor"."""
    if (known := get_static_value(tensor)) is not None:
        return known.item()
    if not can_ask():
        tensor.refuse(TypeError, f"Finding {what}")  # type: ignore[attr-defined]
    site = site_of(what)
    answer = context.journal.questions.likely_answer(site)
    if answer is NoAnswer.VARIES:
        cannot_stage(f"Python needs {what}, which differs between the iterations of a tensor loop.")
    if answer is NoAnswer.UNKNOWN:
        check(False, Expectation(site, answer), tensor)
        raise DeadEnd
    check(logic.equal(cast(tensor, dtypes.int64), answer), Expectation(site, answer), tensor)
    return bool(answer) if tensor.dtype.is_bool else answer


def assume(ok: Tensor, what: str) -> bool:
    """Whether the trace may rely on `ok`, which the graph then checks. It may until that check has failed once."""
    if (known := get_static_value(ok)) is not None:
        return bool(known)
    if not can_ask():
        return False
    site = site_of(what)
    if context.journal.questions.likely_answer(site) is not NoAnswer.UNKNOWN:
        return False
    check(ok, Expectation(site, True, is_remote=True), False)
    return True


def fall_back_unless(ok: object, reason: str, error: Callable[[str], Exception]) -> None:
    """Have the call start again eagerly unless `ok`. With no call to start again, the graph raises `error(reason)`."""
    if can_ask():
        check(ok, Expectation(site_of(reason), True, reason, is_remote=True))
    else:
        fail_unless(ok, lambda *ignored: error(reason))


def fall_back_here(reason: str) -> NoReturn:
    """Have the call start again eagerly if it gets here, and trace no further."""
    check(False, Expectation(site_of(reason), True, reason))
    raise DeadEnd
