"""A staged function for one signature."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
import inspect
import re
import traceback
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from tenfold._src.core import errors, nest
from tenfold._src.core.context import context
from tenfold._src.core.conversion import is_tensor
from tenfold._src.core.specs import TensorSpec, TypeSpec, spec_of_composite
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.staging import tracebacks
from tenfold._src.staging.calls_seen import Call
from tenfold._src.staging.conforming import conform
from tenfold._src.staging.failure import StagingError
from tenfold._src.staging.prebuilding import prebuild
from tenfold._src.staging.signature import Kind, covers, rebuild
from tenfold._src.staging.stager import Request, Stager, labelled
from tenfold._src.staging.trace import MatchedTrace, Trace
from tenfold._src.state.creators import active_creators, using_creators
from tenfold._src.state.trackable import SavedFunction
from tenfold._src.state.variable import Variable, variable_of

if TYPE_CHECKING:
    from tenfold._src.staging.function import Function

# The traces of concrete functions that will store tensors in attributes when they first run.
_WITH_PENDING_STORES: weakref.WeakSet[Trace] = weakref.WeakSet()


class ToSave(NamedTuple):
    """All that a saved model needs of a staged function, a staged method or a concrete function."""

    function: Function
    instance: object
    calls: list[Call]
    # The types of the arguments whose traces cannot be saved.
    left_out: Collection[str] = ()


class ConcreteFunction(SavedFunction):
    """Keeps its object and variables alive. If one of its guards fails, it traces again, as a call would."""

    def __init__(self, stager: Stager, request: Request) -> None:
        self._stager = stager
        self._creators = active_creators()
        self._request = request.with_specs(request.function.declared_shapes or request.flat.shapes())
        self._current()

    def _current(self) -> MatchedTrace:
        """The trace whose guards pass now, after building what the first call would build, if that is possible."""
        request = self._request
        find = lambda: cast(MatchedTrace, self._stager.find(request))  # noqa: E731
        holds = lambda trace: type(trace.try_guards(request.flat.objects)) is tuple  # noqa: E731
        try:
            with using_creators(self._creators):
                found = prebuild(self.name, find, holds)
        except StagingError as error:
            raise error.__cause__ or error from None
        except Exception as error:
            _note_pending_store(error)
            raise
        self._trace, self._inputs, self._place = found.trace, found.inputs, context.place
        if found.trace.pending_attributes():
            _WITH_PENDING_STORES.add(found.trace)
        return found

    def _to_save(self) -> ToSave:
        request = self._request
        return ToSave(request.function, request.instance, [Call(*self.structured_input_signature)])

    def as_graph(self) -> tuple[Graph, list[Tensor]] | None:
        """The current graph and its captured inputs, or `None` if a call does more than run that graph."""
        trace, _, exports = self._current()
        return (trace.graph, self.captured_inputs) if trace.is_graph_alone(exports) else None

    @property
    def name(self) -> str:
        return self._request.function.name

    @property
    def graph(self) -> Graph:
        """Its parameters are the arguments' tensors, and then `captured_inputs`."""
        trace = self._trace
        names = [getattr(each, "name", None) or "args" for each in self._request.flat.tensors]
        results = nest.flatten(trace.result.leaves() and trace.structured_outputs(), expand_composites=True)
        trace.graph.interface = names, self.captured_inputs, results
        return trace.graph

    @property
    def inputs(self) -> list[Tensor]:
        return list(self._trace.graph.inputs)

    @property
    def outputs(self) -> list[Tensor]:
        return nest.flatten(self.structured_outputs, expand_composites=True)

    @property
    def captured_inputs(self) -> list[Tensor]:
        return [*self._inputs, *self._trace.captured]

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(variable_of(tensor.array) for tensor in self._trace.captured if tensor.dtype.element)

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        args, kwargs = self._request.args, self._request.kwargs
        return tuple(map(_as_specs, args)), {name: _as_specs(value) for name, value in kwargs.items()}

    @property
    def structured_outputs(self) -> Any:
        return self._trace.structured_outputs()

    @property
    def output_shapes(self) -> Any:
        return nest.map_structure(lambda output: getattr(output, "shape", None), self.structured_outputs)

    @property
    def output_dtypes(self) -> Any:
        return nest.map_structure(lambda output: getattr(output, "dtype", None), self.structured_outputs)

    @property
    def function_type(self) -> inspect.Signature:
        """The signature, with a spec or the one value that was traced as the annotation of each argument."""
        given = labelled(self._request)
        kinds: list[inspect._ParameterKind] = [inspect.Parameter.POSITIONAL_OR_KEYWORD] * len(self._request.args)
        kinds += [inspect.Parameter.KEYWORD_ONLY] * len(self._request.kwargs)
        parameters = [
            inspect.Parameter(re.sub(r"\W+", "_", label.rstrip("]")), kind, annotation=value)
            for (label, value), kind in zip(given, kinds, strict=True)
        ]
        return inspect.Signature(parameters, return_annotation=nest.map_structure(_spec_of, self.structured_outputs))

    @property
    def inference_fn(self) -> ConcreteFunction:
        """This function itself: a call does the work for gradients only under a tape."""
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if len(kwargs) > 1 and (reordered := self._for_order_of(kwargs)) is not self:
                return reordered(*args, **kwargs)
            request = self._bind(args, kwargs)
            if context.graph is not None:
                staged = request.function if request.instance is None else request.function.__get__(request.instance)
                with using_creators(self._creators):
                    return staged(*request.args, **request.kwargs)
            self._stager.calls += 1
            trace, is_served = self._trace, True
            found = trace.try_guards(request.flat.objects)
            if type(found) is not tuple or not trace.reusable or context.place != self._place:
                trace = self._current()[0]
                found = trace.inputs_for(request.flat.objects)
                is_served = not _depends_on_which_tensors(trace, self._request, request)
            if not (is_served and trace.serves_calls):
                with using_creators(self._creators):
                    return self._stager.call(request.function, request.instance, request.args, request.kwargs)
            if trace.restart is None:
                return trace.run(request.flat.tensors + found[0], found[1])
            return self._stager.run(request, MatchedTrace(trace, *found))
        except Exception as error:
            error.__traceback__ = tracebacks.filtered(error.__traceback__)
            raise

    def _for_order_of(self, kwargs: Collection[str]) -> ConcreteFunction:
        """This function or, if `**kwargs` collects these in another order, the one for the same specs in that order."""
        request = self._request
        named = request.function.parameters(request.instance is not None).signature.parameters
        collected = [name for name in kwargs if name in request.kwargs and name not in named]
        if collected == [name for name in request.kwargs if name in collected]:
            return self
        order = (*(name for name in request.kwargs if name not in collected), *collected)
        variants = vars(self).setdefault("_by_order", {})
        if order not in variants:
            with using_creators(self._creators):
                reordered = dataclasses.replace(request, kwargs={name: request.kwargs[name] for name in order})
                variants[order] = ConcreteFunction(self._stager, reordered)
        return variants[order]

    def _bind(self, args: Sequence[object], kwargs: dict[str, object]) -> Request:
        """Take the arguments in the structure that was traced or, failing that, as a flat list of tensors."""
        try:
            return self._bind_structured(args, kwargs)
        except TypeError as error:
            if kwargs or len(args) != len(self._request.flat.tensors) or not all(map(is_tensor, args)):
                raise
            try:
                return self._bind_flat(args)
            except TypeError:
                raise errors.also_as(errors.invalid(str(error)), type(error)) from None

    def _bind_flat(self, tensors: Sequence[object]) -> Request:
        remaining = iter(tensors)

        def fill(kind: Kind, value: object, label: str) -> object:
            return conform(value, next(remaining), label) if kind is Kind.TENSOR else value

        expected = labelled(self._request)
        return self._request.with_values([rebuild(model, label, fill, _ignore) for label, model in expected])

    def _bind_structured(self, args: Sequence[object], kwargs: dict[str, object]) -> Request:
        """Arguments go by position, by name or by their specs' names. Those with no tensors may be left out."""
        expected = labelled(self._request)
        if len(args) > len(self._request.args):
            raise TypeError(f"`{self.name}` takes {len(self._request.args)} positional arguments, but got {len(args)}.")
        given, rest = dict(zip((label for label, _ in expected), args, strict=False)), dict(kwargs)
        values = []
        for label, model in expected:
            names = [label, model.name] if isinstance(model, TensorSpec) else [label]
            found = [given[label]] if label in given else [rest.pop(name) for name in names if name in rest]
            if not found and any(isinstance(leaf, TypeSpec) for leaf in nest.flatten(model)):
                raise TypeError(f"`{self.name}` is missing the argument `{label}`.")
            values.append(_conformed(model, found[0], label) if found else model)
        if rest:
            raise TypeError(f"`{self.name}` got the unexpected arguments {sorted(rest)}.")
        request = self._request.with_values(values)
        own, flat = self._request.flat, request.flat
        same_numbers = all(own.objects[i] == flat.objects[i] for i in own.numbers) if flat.key == own.key else False
        if not same_numbers or not covers(own.shapes(), flat.shapes()):
            raise TypeError(f"These arguments do not fit the concrete function {self.pretty_printed_signature(False)}.")
        return request

    def add_to_graph(self, g: object = None, overwrite: bool = False) -> None:
        """Nothing needs registering: a graph holds the functions that it calls, and their gradients."""

    add_gradient_functions_to_graph = add_to_graph

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        arguments = [f"{label}: {value!r}" for label, value in labelled(self._request)]
        result = nest.map_structure(_spec_of, self.structured_outputs)
        if not verbose:
            return f"{self.name}({', '.join(arguments)}) -> {result!r}"
        lines = ["Input Parameters:", *(f"  {each}" for each in arguments), "Output Type:", f"  {result!r}"]
        return "\n".join([*lines, "Captures:", *([f"  {each.name}" for each in self.variables] or ["  None"])])

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature(verbose=False)}>"

    def __str__(self) -> str:
        return f"ConcreteFunction {self.pretty_printed_signature()}"


class TracedWhenUsed:
    """Stands for the concrete function that `make` gives."""

    add_to_graph = add_gradient_functions_to_graph = ConcreteFunction.add_to_graph

    def __init__(self, make: Callable[[], ConcreteFunction]) -> None:
        self._traced = functools.cache(make)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._traced()(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._traced(), name)


class LazyConcrete(ConcreteFunction):
    """It is traced when that is first needed."""

    _creators = ()

    def __init__(self, stager: Stager, request: Request) -> None:
        self._stager = stager
        self._request = request.with_specs(request.function.declared_shapes or request.flat.shapes())

    def __getattr__(self, name: str) -> Any:
        if name not in ("_trace", "_inputs", "_place"):
            raise AttributeError(f"A concrete function has no attribute {name!r}.", name=name, obj=self)
        self._current()
        return vars(self)[name]


Maker = Callable[[Stager, Request], ConcreteFunction]
# What `get_concrete_function` calls.
MAKER = contextvars.ContextVar[Maker]("maker", default=ConcreteFunction)


@contextlib.contextmanager
def concretes_made_by(maker: Maker) -> Iterator[None]:
    token = MAKER.set(maker)
    try:
        yield
    finally:
        MAKER.reset(token)


def _depends_on_which_tensors(trace: Trace, traced: Request, given: Request) -> bool:
    """Whether the tensors given have attributes or are one object, which specs cannot say, and that matters."""
    fails = type(trace.try_guards(given.flat.objects)) is not tuple
    return fails and type(trace.try_guards(traced.flat.objects)) is tuple


def _note_pending_store(error: Exception) -> None:
    """Add a hint if the line that failed uses an attribute which a traced but uncalled function would set."""
    text = " ".join(frame.line or "" for frame in traceback.extract_tb(tracebacks.filtered(error.__traceback__)))
    for name, function in {name: t.graph.name for t in _WITH_PENDING_STORES for name in t.pending_attributes()}.items():
        if re.search(rf"\.{re.escape(name)}\b", text):
            error.add_note(
                f"`{function}` keeps a tensor in `{name}`, but has only been traced, which stores none. Call it once "
                "before this function is traced, or before `ExportArchive.write_out`."
            )


def _as_specs(argument: object) -> object:
    return rebuild(argument, "", lambda kind, value, label: value)


def _ignore(*arguments: object) -> Callable[[object], object]:
    return lambda copy: copy


def _conformed(model: object, value: object, label: str) -> object:
    leaves = nest.flatten(model)
    return conform(model, value, label) if leaves and all(isinstance(leaf, TypeSpec) for leaf in leaves) else value


def _spec_of(output: object) -> object:
    if (spec := spec_of_composite(output)) is not None:
        return spec
    return TensorSpec(output.shape, output.dtype) if isinstance(output, Tensor) else output
