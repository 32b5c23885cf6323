"""Recording a trace: calling a function on placeholders, and keeping what it read, computed and stored."""

from __future__ import annotations

import functools
import gc
import traceback
from collections.abc import Callable

import numpy as np

from tenfold._src.autodiff.call import GraphFunction, shared_function
from tenfold._src.core.collector import gc_paused
from tenfold._src.core.conversion import convert_to_tensor, own_dtype
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.control.failing import DeadEnd, fail_unless
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.staging import leaked_tensors
from tenfold._src.staging.conversion import stored
from tenfold._src.staging.failure import StagingError, value_needed_by
from tenfold._src.staging.frames import call_with_room
from tenfold._src.staging.hooks import gradient_tests
from tenfold._src.staging.journal import arrays
from tenfold._src.staging.journal.journal import Journal, journalling
from tenfold._src.staging.journal.modes import Mode, TraceAgain
from tenfold._src.staging.journal.places import Contents, Entry, Item, ListEnd
from tenfold._src.staging.journal.reading import History, Reader
from tenfold._src.staging.questions import Questions, expectation_of
from tenfold._src.staging.restart_plan import plan_restarts
from tenfold._src.staging.trace import Store, Trace
from tenfold._src.staging.tracebacks import last_user_line
from tenfold._src.staging.trainability import guard_trainability
from tenfold._src.staging.values.arrays import StagedArray
from tenfold._src.staging.values.call_values import CallTreeDefBuilder
from tenfold._src.staging.values.merged_variables import check_reads
from tenfold._src.staging.values.number import StagedNumber, as_tensor_of_any_dtype, kind_of
from tenfold._src.staging.values.proxies import Choice, ListSegment, StagedText
from tenfold._src.staging.values.structures import take_apart
from tenfold._src.staging.values.treedefs import StaticDef, TensorDef, TreeDef
from tenfold._src.state.initialisation import detach_early_values
from tenfold._src.state.trackable import report_tentative_change
from tenfold._src.state.variable_spec import with_variables_read

# Called with the graph of each trace that succeeds.
GRAPH_OBSERVERS: list[Callable[[Graph], None]] = []

_ARRAY_LIKE = (str, bytes, complex, np.ndarray, np.generic, StagedArray)

# Makes placeholders for the arguments, and calls the function.
Body = Callable[[Graph, Journal], object]


def record(
    name: str, body: Body, history: History, jit_compile: bool, shared: bool = False, has_run: bool = False
) -> Trace:
    """Trace `body`. The trace `has_run` if it is made for a call, which can answer questions."""
    graph = Graph(name)
    recorder = _Recorder(graph)
    try:
        with gc_paused():
            questions = Questions(graph, history.answers if has_run else None)
            reader = Reader(graph, history)
            trace = call_with_room(recorder.trace, body, Journal(reader, questions))
            recorder.detach(trace)
        stored.save()
        recorder.settle_first_call(trace)
    except Exception:
        for rewind in recorder.rewinds:
            rewind()
        raise
    trace.rewinds = recorder.rewinds if trace.created else ()
    trace.restart = plan_restarts(trace.graph, *recorder.exposure)
    trace.serves_calls, trace.needs_run = has_run or not questions.were_needed, has_run and questions.were_needed
    trace.needs_run |= has_run and arrays.read_in_place(trace.graph, reader.arrays.feeds)
    trace.function = shared_function(trace.graph) if shared else GraphFunction(trace.graph, jit_compile)
    trace.is_plain = not trace.stores and not trace.leaked and type(trace.result) is TensorDef
    for observer in GRAPH_OBSERVERS:
        observer(trace.graph)
    if trace.restart is not None and has_run:
        trace.restart.has_host_effects |= bool(trace.held_output)
    else:
        trace.release_output()
    return trace


class _Recorder:
    """The steps of `record`, in order."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._is_dead_end = graph, False
        self.rewinds: list[Callable[[], None]] = []

    def trace(self, body: Body, journal: Journal) -> Trace:
        graph, reader, self._first_call = self._graph, journal.reader, journal.first_call
        assert reader is not None
        self._first_call.save_generators()
        try:
            with journalling(journal), graph.active():
                result = self._result_of(body, journal)
                journal.caches.drop_after(0)
                if journal.failure is not None:
                    raise journal.failure
                self.exposure = journal.exposure.first_exposed(), journal.exposure.last_caught
                if not self._is_dead_end:
                    self.exposure = gradient_tests.add_gates(journal, graph, self.exposure)
                journal.modes.raise_if_missing()
                if self._is_dead_end:
                    journal.undo()
                journal.guard_aliases()
                journal.modes.raise_if_missing()
                treedef, stores = self._set_outputs(journal, result)
                check_reads(journal, [store.value for store in stores])
                journal.modes.raise_if_missing()
                self.rewinds = report_tentative_change()
                journal.packages.add_guards()
            guards, values, held = reader.guards, reader.values_read(), list(journal.deferred_output)
            self._first_call.check_draws(guards)
            self._sets_a_flag = self._first_call.failure is not None and journal.sets_a_flag()
            check = None if journal.is_for_saving else guards.compile()
            return Trace(graph, treedef, stores, guards, check, values, self._is_dead_end, held)
        except Exception as error:
            self._first_call.undo_draws(has_built=bool(graph.created))
            explained = _staging_failure(error, journal)
            raise explained from explained.__cause__
        finally:
            journal.undo()
            journal.close()

    def _result_of(self, body: Body, journal: Journal) -> object:
        try:
            with journal.packages.undone_if_cut_short():
                return as_result(body(self._graph, journal), journal, ends_call=True)
        except DeadEnd:
            pass
        except Exception as error:
            if _staging_failure(error, journal) is not error or isinstance(error, StagingError):
                raise
            if not any(map(expectation_of, self._graph.walk())):
                raise
            # The error may come of a wrong answer, so the graph must run as far as this.
            traceback.clear_frames(error.__traceback__)
            fail_unless(False, functools.partial(_same, error))
            journal.exposure.expose_from(0)
        self._is_dead_end = True
        return None

    def _set_outputs(self, journal: Journal, result: object) -> tuple[TreeDef, list[Store]]:
        builder = CallTreeDefBuilder(journal)
        result_def, stores = builder.result(result), []
        outputs = result_def.flatten(result)
        for place, value in journal.changes().values():
            if journal.is_outside(place.owner) and not journal.only_restores(place, value):
                if isinstance(place, Contents | ListEnd):
                    journal.mark_created(value)
                elif type(place) is Item and builder.is_new_key(place.name):
                    place, value = Entry(place.owner), (builder.key(place.name), value)
                # Libraries empty many containers on each call, for which nothing need be built.
                treedef = StaticDef(()) if isinstance(place, Contents) and not value else builder.treedef(value)
                stores.append(Store(type(place), place.name, builder.owner(place.owner), treedef))
                outputs += treedef.flatten(value)
        self._graph.set_outputs(outputs)
        if journal.reader is not None:
            guard_trainability(journal.reader.guards, self._graph)
        self._unrepeatable = builder.unrepeatable
        return result_def, stores

    def detach(self, trace: Trace) -> None:
        """Give the trace a copy of the graph, and add an output for each tensor that has leaked from the original."""
        traced, trace.captured = self._graph, self._graph.captured
        if traced.created:
            gc.collect(0)
        trace.created = [storage for storage in traced.created if _outlives_call(storage)]
        trace.scratch = [storage for storage in traced.created if not _outlives_call(storage)]
        for storage in trace.scratch:
            storage.initialise = None
        traced.created.clear()
        trace.graph = graph = copy_graph(traced)
        copies = leaked_tensors.tensors_of(graph)
        if not detach_early_values(traced, trace.created):
            # New variables may compute their initial values from the traced graph, so it cannot be unlinked.
            found = dict(enumerate(leaked_tensors.tensors_of(traced)))
        else:
            found = leaked_tensors.still_alive(leaked_tensors.unlink(traced))
            constants = trace.constants_among([copies[position] for position in found])
            for position in [position for position in found if id(copies[position]) in constants]:
                found.pop(position).become(constants[id(copies[position])].array)
            trace.reusable = not found and self._unrepeatable is None
            if self._unrepeatable is not None:
                trace.why_not_reusable = f"returned or stored a new `{self._unrepeatable}`, which cannot be copied"
            elif found:
                trace.why_not_reusable = leaked_tensors.describe(found.values())
        if trace.created:
            trace.reusable, trace.why_not_reusable = False, "made variables"
        found = {position: tensor for position, tensor in found.items() if tensor.dtype.is_numpy_compatible}
        trace.leaked = list(found.values())
        graph.outputs += [copies[position] for position in found]

    def settle_first_call(self, trace: Trace) -> None:
        """A trace that did what no graph can repeat stands only if it builds."""
        first_call = self._first_call
        if first_call.failure is not None:
            trace.reusable, trace.why_not_reusable = False, "built something"
        if trace.is_dead_end:
            trace.reusable = False
            first_call.undo_draws(has_built=bool(trace.created or trace.scratch))
        elif first_call.failure is not None and not trace.builds and not self._sets_a_flag:
            first_call.undo_draws(has_built=False)
            raise TraceAgain({Mode.FOLLOWED_DRAWS}) if first_call.has_unfollowed_draws else first_call.failure
        elif not trace.reusable:
            first_call.forget_unused_generators()
            trace.first_call = first_call


def _same(error: Exception, *ignored: object) -> Exception:
    return error


def _outlives_call(storage: VariableStorage) -> bool:
    return storage.owner is not None and storage.owner() is not None


def as_result(value: object, journal: Journal, ends_call: bool = False) -> object:
    """As in TensorFlow, the numbers, strings, arrays and variables that a staged function returns become tensors."""
    if isinstance(value, CompositeTensor):
        return with_variables_read(value)
    if isinstance(value, Tensor | StagedText | ListSegment) or value is None:
        return value
    if isinstance(value, Choice):
        return Choice(value.tag, [as_result(option, journal, ends_call) for option in value.options])
    if type(value) in (list, dict) or isinstance(value, tuple):
        layout, items = take_apart(value)
        converted = [as_result(item, journal, ends_call) for item in items]
        if all(a is b for a, b in zip(converted, items, strict=True)):
            return value
        rebuilt = layout.build(converted)
        journal.mark_created(rebuilt)
        return rebuilt
    if isinstance(value, np.ndarray):
        journal.read_array(value)
    if ends_call and isinstance(value, StagedNumber):
        return as_tensor_of_any_dtype(value)
    if kind_of(value) or isinstance(value, _ARRAY_LIKE) or own_dtype(value):
        return convert_to_tensor(value)
    return value


def _staging_failure(error: Exception, journal: Journal) -> Exception:
    """What a failed trace raises: a request to try with more constants, a `StagingError`, or the user's own error."""
    cause, modes, reader = journal.failure or value_needed_by(error), journal.modes, journal.reader
    assert reader is not None
    # The first of these shortcuts that the trace has taken is suspected of the failure.
    if not modes.missing and journal.gradient_tests is not None and journal.gradient_tests.has_branched:
        modes.request(Mode.DECIDES_GRADIENTS)
    if not modes.missing:
        journal.guard_aliases()
    if not modes.missing and cause is not None and journal.denied_none_in is not None:
        modes.request(Mode.UNKNOWN_SIZES)
    if modes.missing:
        return TraceAgain(modes.missing)
    needed = getattr(cause, "unknown_tensor", None)
    labels = {label for placeholder, label, _ in reader.inputs if placeholder is needed}
    if not labels and (cause is not None or reader.has_host_inputs):
        labels = {label for _, label, _ in reader.inputs} | reader.host_labels
    if labels:
        return TraceAgain(labels=labels)
    if isinstance(error, RecursionError):
        return StagingError(
            "The function calls itself under a tensor condition, or too deeply.", last_user_line(error.__traceback__)
        )
    if cause is None or isinstance(cause, StagingError):
        return error if cause is None else cause
    failure = StagingError(str(cause).partition("\n")[0], last_user_line(cause.__traceback__))
    failure.__cause__ = cause
    return failure
