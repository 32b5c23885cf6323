"""Finding or making the trace for each call of a function, or of one object's method."""

from __future__ import annotations

import dataclasses
import itertools
import operator
import threading
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

from tenfold._src.core import forks
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.shapes import Shape, is_static, show
from tenfold._src.core.source import SourceLine
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.staging import explaining
from tenfold._src.staging.cache import CacheEntry, SignatureGroup, TraceCache, group_key
from tenfold._src.staging.calls_seen import CallsSeen
from tenfold._src.staging.failure import StagingError, fall_back
from tenfold._src.staging.hooks import inspection
from tenfold._src.staging.journal.guards import Path
from tenfold._src.staging.journal.journal import Journal, journalling
from tenfold._src.staging.journal.modes import TraceAgain
from tenfold._src.staging.recording import as_result, record
from tenfold._src.staging.restarting import Attempts
from tenfold._src.staging.retracing import Retracing
from tenfold._src.staging.signature import Arguments, Flattened, Kind, rebuild
from tenfold._src.staging.trace import MatchedTrace, Trace
from tenfold._src.staging.tracebacks import last_user_line
from tenfold._src.staging.values.structures import is_structure
from tenfold._src.state import steps

if TYPE_CHECKING:
    from tenfold._src.staging.function import Function

MAX_EVENTS = 64
# A trace falls back once this many of its calls, and most of them, have been made again to catch an error.
MAX_RECOVERIES = 8


@dataclasses.dataclass
class Event:
    """A trace or a fallback, as `explain` reports it."""

    number: int
    signature: str
    reason: str
    trace: weakref.ref[Trace] | None = None
    failure: StagingError | None = None
    reusable: bool = True


@dataclasses.dataclass
class Request:
    """One call, with its arguments in canonical order."""

    function: Function
    instance: object
    args: tuple[object, ...]
    kwargs: dict[str, object]
    flat: Flattened

    def with_values(self, values: Sequence[object]) -> Request:
        """The same call with other arguments, given in the order of `labelled`."""
        args = tuple(values[: len(self.args)])
        kwargs = self.kwargs | dict(zip(sorted(self.kwargs), values[len(args) :], strict=True))
        return Request(self.function, self.instance, args, kwargs, Flattened(args, kwargs, self.instance))

    def with_specs(self, sizes: Sequence[Shape]) -> Request:
        """The same call with a named spec, of the given shape, for each tensor."""
        remaining = iter(zip(self.flat.tensors, sizes, strict=True))

        def as_spec(kind: Kind, value: object, label: str) -> object:
            if kind is not Kind.TENSOR:
                return value
            tensor, shape = next(remaining)
            return TensorSpec(shape, tensor.dtype, (isinstance(tensor, TensorSpec) and tensor.name) or label)

        request = self.with_values([rebuild(x, label, as_spec, keeps_objects=True) for label, x in labelled(self)])
        # To the guards, specs are distinct tensors with no attributes.
        request.flat.objects[-1] = [Tensor() for _ in sizes]
        return request


class Stager:
    """Holds the trace cache. It refers neither to the function nor to its instance, so it keeps neither alive."""

    def __init__(self) -> None:
        self.cache = TraceCache()
        self.calls_seen = CallsSeen()
        self.tracing_count = self.calls = 0
        self._retracing = Retracing()
        self.events: list[Event] = []
        self._lock = forks.released_in_child(threading.RLock())
        self._warned: set[SourceLine | None] = set()

    def call(self, function: Function, instance: object, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        self.calls += 1
        flat = Flattened(args, kwargs, instance)
        group = self.cache.groups.get(group_key(flat))
        if group is not None:
            sizes = function.declared_shapes or tuple([tensor.buffer.shape for tensor in flat.tensors])
            entry = group.entries.get((sizes, group.numbers_of(flat) if flat.numbers else ()))
            if entry is not None and entry.traces:
                trace = entry.traces[0]
                found = trace.try_guards(flat.objects)
                if type(found) is tuple and trace.serves_calls:
                    if trace.restart is None:
                        return trace.run(flat.tensors + found[0], found[1])
                    return self.run(Request(function, instance, args, kwargs, flat), MatchedTrace(trace, *found))
        return self.run(Request(function, instance, args, kwargs, flat))

    @steps.indivisible
    def run(self, request: Request, match: MatchedTrace | None = None) -> object:
        """Make the call, starting with `match` if that is given, and start again for as long as the graph asks."""
        steps.reach(steps.Boundary.CALL)
        attempts = Attempts()
        while (failure := attempts.error) is None:
            try:
                match = match or self.find(request, attempts)
            except StagingError:
                raise
            except Exception as error:
                failure, trace = error, None
                break
            if match is None:
                return attempts.after_logged_effects(lambda: _run_eagerly(request, attempts))
            (trace, inputs, exports), match = match, None
            outputs = attempts.run(trace.restart, trace.run_graph, request.flat.tensors + inputs + trace.captured)
            if outputs is not None:
                return trace.finish(outputs, exports)
            trace.abandon()
        return self._after_error(request, attempts, failure, trace)

    def _after_error(self, request: Request, attempts: Attempts, error: Exception, trace: Trace | None) -> object:
        """Make the call again eagerly, so that the error comes after what precedes it, and meets its handlers."""
        result = attempts.repeat_eagerly(lambda: _run_eagerly(request, attempts), error)
        raised = " ".join([f"{type(error).__name__}:", *str(error).strip().splitlines()[:1]])
        if trace is not None and trace.restart is not None and trace.restart.catches_errors:
            trace.recoveries += 1
            if trace.recoveries < max(trace.calls, MAX_RECOVERIES):
                return result
            reason = f"Most of its calls catch an error that a graph cannot hand to a `try`. {raised}"
        elif request.function.is_strict():
            raise error
        else:
            reason = f"It runs eagerly without error, but staged it raises {raised}"
        source = getattr(error, "source", None) or last_user_line(error.__traceback__)
        with self._lock:
            entry = self._entry(request, self.cache.group_for(request.flat), concrete=False)
            self._fall_back(request, entry, StagingError(reason, source))
        return result

    def find(self, request: Request, attempts: Attempts | None = None) -> MatchedTrace | None:
        """The trace for a call, or `None` if it must run eagerly. With no `attempts`, it is for a concrete function."""
        function, flat, concrete = request.function, request.flat, attempts is None
        with self._lock:
            group = self.cache.group_for(flat)
            while True:
                entry = self._entry(request, group, concrete)
                if attempts is not None:
                    if (reason := attempts.reason_to_fall_back(entry.answered_traces)) is not None:
                        self._fall_back(request, entry, reason)
                    if entry.eager and not function.is_strict():
                        return None
                    entry.history.answers.update(attempts.facts)
                for trace in [each for each in entry.traces if _can_serve(each, attempts)]:
                    found = trace.try_guards(flat.objects)
                    if not isinstance(found, int):
                        entry.traces = [trace, *(other for other in entry.traces if other is not trace)]
                        return MatchedTrace(trace, *found)
                    entry.last_miss = entry.last_miss if trace is not entry.traces[0] else trace.guards.reasons[found]
                if attempts is not None and attempts.facts:
                    entry.last_miss = f"a run gave a new answer to {next(reversed(attempts.facts)).what}"
                self._retracing.check(request, labelled(request), group, entry, self.calls)
                try:
                    trace = self._trace(request, group, entry, has_run=not concrete)
                except TraceAgain as again:
                    self._specialise(group, entry, again)
                    continue
                except Exception as error:
                    if not concrete and self._can_try_exact_shapes(request, group, entry, error):
                        group.needs_exact_shapes = True
                        continue
                    if concrete or not isinstance(error, StagingError):
                        raise
                    self._fall_back(request, entry, error)
                    return None
                entry.answered_traces += bool(attempts and attempts.facts and trace.reusable)
                return MatchedTrace(trace, *trace.inputs_for(flat.objects))

    def _entry(self, request: Request, group: SignatureGroup, concrete: bool) -> CacheEntry:
        function, flat = request.function, request.flat
        sizes = flat.shapes() if group.needs_exact_shapes else function.declared_shapes or flat.shapes()
        if (sizes, group.numbers_of(flat)) not in group.entries and not concrete:
            group.note_numbers(flat)
        return group.entry_for(flat, sizes, function.reduce_retracing and not concrete, concrete)

    @staticmethod
    def _specialise(group: SignatureGroup, entry: CacheEntry, again: TraceAgain) -> None:
        entry.history.modes |= again.modes
        entry.history.specialised |= again.labels
        positions = {position for position in group.dynamic if entry.history.arguments.get(position) in again.labels}
        group.specialised |= positions
        group.dynamic -= positions

    @staticmethod
    def _can_try_exact_shapes(request: Request, group: SignatureGroup, entry: CacheEntry, error: Exception) -> bool:
        """Retry with exact shapes if sizes that tenfold relaxed caused an error, or any unknown size a fallback."""
        relaxed = not group.needs_exact_shapes and not all(map(is_static, entry.shapes))
        return relaxed and (request.function.declared_shapes is None or isinstance(error, StagingError))

    def _fall_back(self, request: Request, entry: CacheEntry, error: StagingError) -> None:
        self._note(request, entry, failure=StagingError(error.reason, error.source))
        function = request.function
        if function.is_strict() or error.source not in self._warned:
            self._warned.add(error.source)
            fall_back(function.name, error, function.is_strict())
        entry.eager, entry.traces = True, [trace for trace in entry.traces if not trace.needs_run]
        self.remember(request, entry.shapes)

    def _trace(self, request: Request, group: SignatureGroup, entry: CacheEntry, has_run: bool) -> Trace:
        def body(graph: Graph, journal: Journal) -> object:
            args, kwargs = _traced_arguments(request, group, entry, graph, journal)
            return request.function.call_converted(request.instance, args, kwargs)

        with graph_scope(None), journalling(None):
            trace = record(request.function.name, body, entry.history, request.function.jit_compile, has_run=has_run)
        self.tracing_count += 1
        self._note(request, entry, trace=weakref.ref(trace), reusable=trace.reusable)
        explaining.keep((self, trace))
        self._retracing.traced(entry, trace)
        if trace.reusable:
            self.cache.add(entry, trace)
        self.remember(request, entry.shapes, group.dynamic, was_staged=True)
        entry.last_miss = None if trace.reusable else f"the trace before {trace.why_not_reusable}"
        return trace

    def note_inlined(self) -> None:
        self.tracing_count += 1

    def remember(
        self, request: Request, sizes: Sequence[Shape], dynamic: Collection[int] = (), was_staged: bool = False
    ) -> None:
        defaults = request.function.parameters(request.instance is not None).defaults
        self.calls_seen.add(request.with_specs(sizes), defaults, dynamic, was_staged)

    def _note(self, request: Request, entry: CacheEntry, **details: Any) -> None:
        reason = entry.last_miss or ("it is the first call" if not self.events else "the arguments are of a new kind")
        number = self.events[-1].number + 1 if self.events else 1
        self.events = [
            *self.events[1 - MAX_EVENTS :],
            Event(number, _describe(request, entry.shapes), reason, **details),
        ]


def _can_serve(trace: Trace, attempts: Attempts | None) -> bool:
    return not trace.needs_run if attempts is None else trace.serves_calls and attempts.agree_with(trace.restart)


def arrays_as_tensors(args: Sequence[object], kwargs: dict[str, object]) -> Arguments:
    tensors: dict[int, Tensor] = {}

    def convert(value: object) -> object:
        if type(value) is tuple:
            items = tuple(map(convert, value))
            return value if all(map(operator.is_, items, value)) else items
        if not hasattr(type(value), "__array_interface__") or isinstance(value, str | bytes):
            return value
        if id(value) not in tensors:
            tensors[id(value)] = convert_to_tensor(inspection.inspected(value))
        return tensors[id(value)]

    return tuple(map(convert, args)), {name: convert(value) for name, value in kwargs.items()}


def _run_eagerly(request: Request, attempts: Attempts) -> object:
    """The fallback takes and gives tensors where a graph would, so that callers see no difference."""
    args, kwargs = arrays_as_tensors(request.args, request.kwargs)
    if attempts.has_printed:
        # Converted code prints through the log, and so leaves out what has been printed.
        with journalling(Journal(None)):
            result = request.function.call_converted(request.instance, args, kwargs)
    else:
        result = request.function.call_python(request.instance, args, kwargs)
    return as_result(result, Journal(None))


def labelled(request: Request) -> list[tuple[str, object]]:
    names = request.function.parameters(request.instance is not None).name_of
    return [*((names(i), value) for i, value in enumerate(request.args)), *sorted(request.kwargs.items())]


def _traced_arguments(
    request: Request, group: SignatureGroup, entry: CacheEntry, graph: Graph, journal: Journal
) -> Arguments:
    """The arguments as the traced code sees them."""
    reader, flat = journal.reader, request.flat
    assert reader is not None
    # The arguments' placeholders come first, since the trace adds more as it reads tensors from outside.
    placeholders = enumerate(
        [graph.placeholder(t.dtype, shape) for t, shape in zip(flat.tensors, entry.shapes, strict=True)]
    )
    positions = itertools.count(1)
    if request.instance is not None:
        reader.name(request.instance, Path("objects[0]", "self"))

    def leaf(kind: Kind, value: object, label: str) -> object:
        if kind is Kind.TENSOR:
            index, placeholder = next(placeholders)
            return reader.argument(flat.objects[-1][index], placeholder, Path(f"objects[-1][{index}]", label))
        if kind is Kind.VALUE:
            return value
        position = next(positions)
        path = Path(f"objects[{position}]", label)
        if kind is Kind.OBJECT:
            reader.name(value, path)
            if position not in flat.watched:
                reader.argument(value, value, path)
        elif position in group.dynamic:
            entry.history.arguments[position] = label
            return reader.host_scalar(path, value)
        return value

    def built(original: object, label: str) -> Callable[[object], object]:
        path = Path(f"objects[{next(positions)}]", label)

        def done(copy: object) -> object:
            # Stores to the copy of a mutable container are replayed on the caller's own.
            if isinstance(copy, tuple) or not is_structure(copy) or hasattr(copy, "_type_spec"):
                journal.mark_created(copy)
            else:
                reader.name(copy, path)
                journal.skip_guards(copy)
            return copy if copy is original else reader.argument(original, copy, path)

        return done

    values = [rebuild(value, label, leaf, built) for label, value in labelled(request)]
    count = len(request.args)
    by_name = dict(zip(sorted(request.kwargs), values[count:], strict=True))
    return tuple(values[:count]), {name: by_name[name] for name in request.kwargs}


def _describe(request: Request, sizes: Sequence[Shape]) -> str:
    remaining = iter(zip(request.flat.tensors, sizes, strict=True))

    def leaf(kind: Kind, value: object, label: str) -> None:
        if kind is Kind.TENSOR:
            tensor, shape = next(remaining)
            parts.append(f"{label}: {tensor.dtype.name}{show(shape)}")
        else:
            parts.append(f"{label}=<{type(value).__name__}>" if kind is Kind.OBJECT else f"{label}={value!r}"[:60])

    parts: list[str] = []
    for label, value in labelled(request):
        rebuild(value, label, leaf)
    return ", ".join(parts[:12] + ["..."] * (len(parts) > 12))
