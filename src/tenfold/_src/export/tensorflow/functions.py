"""The functions and signatures in a SavedModel's objects."""

from __future__ import annotations

import collections
import contextlib
import inspect
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.specs import TensorSpec
from tenfold._src.export.native import outlines
from tenfold._src.export.native.bodies import Body, Trace
from tenfold._src.export.native.functions import LoadedConcrete, LoadedFunction, Overload
from tenfold._src.export.tensorflow import structures
from tenfold._src.export.tensorflow.routines import LibraryCall, ModelGraph
from tenfold._src.export.tensorflow.signatures import ImportedSignature
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource, UnloadableTrace
from tenfold._src.tf_ops.attributes import read_dtype, read_shape

# So that the work of loading is in proportion to the size of the file.
MAX_USES = 100
_ANYTHING = inspect.signature(lambda *args, **kwargs: None)


class FunctionReader:
    """`captured` gives what a function takes for the object of some number."""

    def __init__(self, graph: ModelGraph, saved: Any, captured: Callable[[int], Any]) -> None:
        self._graph, self._saved, self._captured = graph, saved, captured
        self.setups: list[Resource] = []
        self._uses = collections.Counter[str]()
        self._steps: set[str] = set()
        self._calls: dict[str, tuple[Any, Any, Any]] = {}

    def step(self, node: Any) -> ImportedTrace:
        """The trace of a function that makes, fills or saves some state."""
        name = next(iter(node.function.concrete_functions), node.bare_concrete_function.concrete_function_name)
        self._steps.add(name)
        return self._trace(name, self._call(name)[2], ())

    def captured(self, by_steps: bool) -> set[int]:
        """The numbers of the objects that functions capture, with or without those steps."""
        names = [name for name in self._saved if by_steps or name not in self._steps]
        return {number for name in names for number in self._saved[name].bound_inputs}

    def traces_named(self, names: Iterable[str], label: str) -> list[Any]:
        return self._function(label, _ANYTHING, sorted(names), None).concrete_functions

    def function(self, saved: Any, name: str) -> LoadedFunction:
        try:
            parameters = structures.parameters_of(saved.function_spec)
            has_specs = saved.function_spec.HasField("input_signature")
            declared = structures.decode(saved.function_spec.input_signature) if has_specs else None
        except errors.UnimplementedError:
            parameters, declared = _ANYTHING, None
        return self._function(name, parameters, list(dict.fromkeys(saved.concrete_functions)), declared)

    def concrete(self, saved: Any, name: str) -> Any:
        with contextlib.suppress(errors.UnimplementedError):
            self._call(saved.concrete_function_name, saved.argument_keywords)
        has_parameters = saved.HasField("function_spec")
        parameters = structures.parameters_of(saved.function_spec) if has_parameters else _ANYTHING
        function = self._function(name, parameters, [saved.concrete_function_name], None)
        found: list[Any] = function.concrete_functions
        return found[0] if found and isinstance(found[0], LoadedConcrete) else function

    def signature(self, saved: Any, key: str, defaults: Mapping[str, Any]) -> ImportedSignature:
        name = saved.concrete_function_name
        try:
            args, kwargs, result = self._call(name)
        except errors.UnimplementedError as error:
            return ImportedSignature(
                key, Body([UnloadableTrace([], [], {}, [], key, error.message)], [], False), {}, {}
            )
        specs = outlines.specs_of((args, kwargs))
        is_by_name = not args and all(type(each) is TensorSpec for each in kwargs.values())
        named = kwargs if is_by_name else dict(zip(saved.argument_keywords, _unnamed(specs), strict=True))
        body = Body([self._trace(name, result, self.setups)], _unnamed(specs), False)
        return ImportedSignature(key, body, named, {name: structures.tensor(each) for name, each in defaults.items()})

    def _call(self, name: str, keywords: Sequence[str] = ()) -> tuple[Any, Any, Any]:
        """The outlines of a saved trace's arguments, keyword arguments and result."""
        if name not in self._calls:
            if name not in self._saved or name not in self._graph.library:
                raise ValueError(f"it lacks the function {name!r:.80}")
            saved = self._saved[name]
            args, kwargs = structures.decode(saved.canonicalized_input_signature) or (self._flat(name, keywords), {})
            count = len(outlines.specs_of((args, kwargs))) + len(saved.bound_inputs)
            if count > len(self._graph.library.definitions[name].signature.input_arg):
                reason = "its graph has fewer inputs than its arguments do, as when one variable is given twice"
                raise errors.UnimplementedError(None, None, reason)
            self._calls[name] = tuple(args), dict(kwargs), structures.decode(saved.output_signature)
        return self._calls[name]

    def _flat(self, name: str, keywords: Sequence[str]) -> list[TensorSpec]:
        """The arguments of a function that was cut from a graph, and so has no structure."""
        definition = self._graph.library.definitions[name]
        parameters = definition.signature.input_arg
        count = len(parameters) - len(self._saved[name].bound_inputs)
        noted = definition.attr["_input_shapes"].list.shape if "_input_shapes" in definition.attr else ()
        shapes, names = dict(enumerate(map(read_shape, noted))), dict(enumerate(keywords))
        return [TensorSpec(shapes.get(at), read_dtype(parameters[at].type), names.get(at)) for at in range(count)]

    def _trace(self, name: str, result: Any, setups: Sequence[Resource], order: Any = None) -> ImportedTrace:
        self._uses[name] += 1
        if self._uses[name] > MAX_USES:
            raise ValueError(f"over {MAX_USES} functions share the trace {name!r:.80}")
        captures = list(map(self._captured, self._saved[name].bound_inputs))
        return ImportedTrace([], [], result, captures, LibraryCall(self._graph, name), setups, order)

    def _function(self, label: str, parameters: inspect.Signature, names: list[str], declared: Any) -> LoadedFunction:
        calls, faults = {}, list[Trace]()
        for name in names:
            try:
                calls[name] = self._call(name)
            except errors.UnimplementedError as error:
                faults.append(UnloadableTrace([], [], None, [], label, error.message))
        try:
            for args, kwargs, _ in calls.values():
                parameters.bind(*args, **kwargs)
        except TypeError:  # A decorator takes other arguments than the function whose parameters it shows.
            parameters = _ANYTHING
        overloads = [self._overload(name, parameters, *call) for name, call in calls.items()]
        label = re.sub(r"\W", "_", label)
        if faults and not overloads:
            parameters, overloads = _ANYTHING, [Overload.of(_ANYTHING, (), {}, Body(faults, [], False))]
        is_usable = declared is not None and overloads and _is_all_specs(declared, overloads[0])
        return LoadedFunction(label, parameters, overloads, declared if is_usable else None, False)

    def _overload(self, name: str, parameters: inspect.Signature, args: Any, kwargs: Any, result: Any) -> Overload:
        """TensorFlow takes keywords in sorted order, and a loaded function passes them in that of its parameters."""
        ranks = {each: rank for rank, each in enumerate(parameters.parameters)}
        by_parameter = dict(sorted(kwargs.items(), key=lambda item: ranks.get(item[0], len(ranks))))
        specs, order = outlines.specs_of((args, by_parameter)), None
        if list(by_parameter) != list(kwargs):
            places = itertools.count()
            order = [next(places) for _ in outlines.specs_of(args)]
            by_key = {key: [next(places) for _ in outlines.specs_of(each)] for key, each in by_parameter.items()}
            order += [place for key in kwargs for place in by_key[key]]
        body = Body([self._trace(name, result, self.setups, order)], _unnamed(specs), False)
        return Overload.of(parameters, args, by_parameter, body)


def _unnamed(specs: Sequence[TensorSpec]) -> list[TensorSpec]:
    return [TensorSpec(each.shape, each.dtype) for each in specs]


def _is_all_specs(declared: Any, overload: Overload) -> bool:
    """Whether an `input_signature` has only the specs that `tf.function` takes."""
    leaves: list[Any] = []
    outlines.mapped(leaves.append, declared)
    return len(declared) <= len(overload.call.args) and all(hasattr(each, "_component_specs") for each in leaves)
