"""`tf.function`."""

from __future__ import annotations

import abc
import contextlib
import copy
import functools
import types
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from tenfold._introspection import signature_of
from tenfold._src.core import nest
from tenfold._src.core.context import context
from tenfold._src.core.specs import TypeSpec
from tenfold._src.staging import explaining, tracebacks
from tenfold._src.staging.autograph import refuse_optional_features
from tenfold._src.staging.calls_seen import Call
from tenfold._src.staging.compiler_ir import compiler_ir
from tenfold._src.staging.concrete import MAKER, ConcreteFunction, ToSave, TracedWhenUsed
from tenfold._src.staging.conforming import conform, declared_shapes
from tenfold._src.staging.conversion.source import remember_source
from tenfold._src.staging.failure import strict_by_default
from tenfold._src.staging.hooks import calls
from tenfold._src.staging.inner_concrete import concrete_in_graph
from tenfold._src.staging.journal.guards import Path
from tenfold._src.staging.journal.journal import any_journal
from tenfold._src.staging.recording import as_result
from tenfold._src.staging.signature import Arguments, Flattened, Parameters
from tenfold._src.staging.stager import Request, Stager, arrays_as_tensors
from tenfold._src.staging.values.proxies import Proxy
from tenfold._src.state.trackable import SavedFunction

_settings = {"eager": False}
# Attributes that let TensorFlow swap in an equivalent function for some device. See `_General`.
_HINTS = {"api_implements", "api_preferred_device"}


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Have every staged function run as plain Python, or stop that."""
    if context.journal is None:
        _settings["eager"] = bool(run_eagerly)
    else:
        context.journal.store_item(_settings, "eager", bool(run_eagerly))


def functions_run_eagerly() -> bool:
    """Whether `run_functions_eagerly` is in force."""
    return _settings["eager"] if context.journal is None else bool(context.journal.load_item(_settings, "eager"))


class _Staged(SavedFunction):
    """What a staged function and a staged method of one object have in common."""

    _function: Function
    _instance: object
    _stager: Stager

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        function, instance = self._function, self._instance
        try:
            if context.graph is not None:
                return self.__tf_call_in_trace__(*args, **kwargs)
            if _settings["eager"]:
                return function.call_python(instance, args, kwargs)
            return self._stager.call(function, instance, *function.bind(instance, args, kwargs))
        except Exception as error:
            error.__traceback__ = tracebacks.filtered(error.__traceback__)
            raise

    def __tf_call_in_trace__(self, /, *args: object, **kwargs: object) -> Any:
        """Within another trace the function is inlined, so that the two share their guards and side effects."""
        if context.graph is None:
            return self(*args, **kwargs)
        function = self._function
        with any_journal() as journal:
            args, kwargs = arrays_as_tensors(*function.bind(self._instance, args, kwargs))
            self._stager.note_inlined()
            if not journal.is_for_saving and function.input_signature is None:
                self._remember_inlined(args, kwargs)
            if journal.reuse is not None and (result := journal.reuse(self, args, kwargs)) is not NotImplemented:
                return result
            return as_result(function.call_converted(self._instance, args, kwargs), journal)

    def _remember_inlined(self, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        # An inlined call can take arguments, such as proxies, that a saved function cannot. It is then not recorded.
        with contextlib.suppress(TypeError, ValueError):
            flat = Flattened(args, kwargs, self._instance)
            if not any(isinstance(each, Proxy) for each in flat.objects):
                self._stager.remember(Request(self._function, self._instance, args, kwargs, flat), flat.shapes())

    def get_concrete_function(self, /, *args: object, **kwargs: object) -> ConcreteFunction:
        """The trace for these arguments, in which specs may stand for tensors. Nothing is run."""
        function, instance = self._function, self._instance
        if function.input_signature is not None and not args and not kwargs:
            args = function.input_signature
        args, kwargs = function.bind(instance, args, kwargs)
        try:
            request = Request(function, instance, args, kwargs, Flattened(args, kwargs, instance))
            make = MAKER.get()
            if make is ConcreteFunction and context.graph is not None:
                make = concrete_in_graph
            return make(self._stager, request)
        except Exception as error:
            error.__traceback__ = tracebacks.filtered(error.__traceback__)
            raise

    def experimental_get_compiler_ir(self, /, *args: object, **kwargs: object) -> Callable[..., str | bytes]:
        """A function of `stage`, such as "stablehlo" or "optimized_hlo", which gives the program for these arguments.

        Its parameters are the arguments' tensors, and then the values of the variables and tensors that it captures.
        """
        if not self._function.jit_compile:
            raise ValueError("Compiler IR is given only for a function that was staged with `jit_compile=True`.")
        function = self._function
        if function.input_signature is not None and (args or kwargs):
            # The signature may leave open sizes that these arguments give.
            function = Function(lambda *args, **kwargs: self(*args, **kwargs), autograph=False)
            function.name = self._function.name
            return compiler_ir(function.get_concrete_function(*args, **kwargs))
        return compiler_ir(self.get_concrete_function(*args, **kwargs))

    def experimental_get_tracing_count(self) -> int:
        """How many times the Python function has been traced."""
        return self._stager.tracing_count

    def _list_all_concrete_functions(self) -> list[ConcreteFunction]:
        if self._function.input_signature is not None:
            return [self.get_concrete_function()]
        return [self.get_concrete_function(*args, **kwargs) for args, kwargs in self._stager.calls_seen.staged()]

    def _to_save(self) -> ToSave:
        return ToSave(self._function, self._instance, self._calls_to_save(), self._stager.calls_seen.left_out)

    def _calls_to_save(self) -> list[Call]:
        """The arguments of each trace that a saved model holds."""
        function = self._function
        if function.input_signature is None:
            return self._stager.calls_seen.all()
        return [Call(*function.bind(self._instance, function.input_signature, {}))]

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: object) -> dict[str, object]:
        """As in TensorFlow, a function's children in a saved model are its traces."""
        traces = [] if save_type == "checkpoint" else self._list_all_concrete_functions()
        return {f"trace_{position}": trace for position, trace in enumerate(traces)}

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        return "\n\n".join(each.pretty_printed_signature(verbose) for each in self._list_all_concrete_functions())


class Function(_Staged, abc.ABC):
    """A Python function that runs as a graph. See `function`."""

    __qualname__: str
    _instance = None
    # For how many objects it has been traced as a method.
    instances_traced = 0

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Sequence[object] | None = None,
        autograph: bool = True,
        jit_compile: bool | None = None,
        reduce_retracing: bool = False,
        strict: bool | None = None,
    ) -> None:
        if not callable(python_function):
            raise TypeError(f"`tf.function` needs a function, but got {python_function!r}.")
        self._stage(python_function)
        self.input_signature: Any = _checked_signature(input_signature)
        self.declared_shapes = None if self.input_signature is None else declared_shapes(self.input_signature)
        self.jit_compile, self.reduce_retracing = bool(jit_compile), reduce_retracing
        self._autograph, self._strict = autograph, strict
        self._stager = Stager()
        self._by_instance: dict[int, tuple[object, Stager]] = {}
        explaining.keep(self)

    def _stage(self, python_function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        remember_source(python_function)
        self.name = getattr(python_function, "__name__", type(python_function).__name__)
        self._parameters = {bound: Parameters(python_function, bound) for bound in (False, True)}

    def _decorate(self, decorator: Callable[[Callable[..., Any]], Callable[..., Any]]) -> None:
        """Wrap the Python function before its first trace. Sonnet calls this."""
        if any(stager.tracing_count for stager in self.stagers()):
            raise ValueError("A staged function cannot be decorated once it has been traced.")
        self._stage(functools.wraps(self.python_function)(decorator(self.python_function)))

    @property
    def _function(self) -> Function:
        return self

    def parameters(self, bound: bool) -> Parameters:
        return self._parameters[bound]

    def is_strict(self) -> bool:
        return strict_by_default() if self._strict is None else self._strict

    def stagers(self) -> list[Stager]:
        return [self._stager, *(stager for _, stager in list(self._by_instance.values()))]

    def bind(self, instance: object, args: tuple[object, ...], kwargs: dict[str, object]) -> Arguments:
        parameters = self._parameters[instance is not None]
        args, kwargs = parameters.bind(args, kwargs)
        if self.input_signature is None:
            return args, kwargs
        count = len(self.input_signature)
        if len(args) < count:
            args, kwargs = parameters.by_position(args, kwargs, count)
        given = [conform(spec, args[i], parameters.name_of(i)) for i, spec in enumerate(self.input_signature)]
        return (*given, *args[count:]), kwargs

    def call_python(self, instance: object, args: Sequence[object], kwargs: dict[str, object]) -> object:
        return (
            self.python_function(*args, **kwargs)
            if instance is None
            else self.python_function(instance, *args, **kwargs)
        )

    def call_converted(self, instance: object, args: Sequence[object], kwargs: dict[str, object]) -> object:
        target: Any = self.python_function
        args = args if instance is None else (instance, *args)
        if isinstance(target, types.MethodType):
            target, args = target.__func__, (target.__self__, *args)
            reader = context.journal.reader
            if reader and reader.known_path(args[0]) is None and not context.journal.created_since(args[0], 0):
                reader.name(args[0], Path(reader.guards.constant(args[0]), "self"))
        if calls.is_convertible(target):
            return calls.converted(target, self._autograph)(*args, **kwargs)
        return calls.invoke(target, *args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        key, table = id(instance), self._by_instance
        if key not in table:
            try:
                held: object = weakref.ref(instance, lambda _: table.pop(key, None))
            except TypeError:
                held = instance
            table.setdefault(key, (held, Stager()))
            explaining.keep(instance)
        return Method(self, instance, table[key][1])

    def __getattr__(self, name: str) -> Any:
        """The public attributes of what is staged, such as a module's variables, are this function's too."""
        if name == "__signature__" and "_parameters" in vars(self):
            return signature_of(self.python_function)
        attributes = getattr(vars(self).get("python_function"), "__dict__", {})
        if name.startswith("_") or name not in attributes:
            raise AttributeError(f"A staged function has no attribute {name!r}.", name=name, obj=self)
        return attributes[name]

    def __reduce__(self) -> str | tuple[object, ...]:
        """By name, as a plain function is pickled and copied."""
        return self.__qualname__

    def __deepcopy__(self, memo: dict[int, object]) -> Function:
        """One that stages a bound method belongs to the object, so the object's copy gets its own."""
        if not isinstance(self.python_function, types.MethodType):
            return self
        options = self.input_signature, self._autograph, self.jit_compile, self.reduce_retracing, self._strict
        return Function(copy.deepcopy(self.python_function, memo), *options)

    def __repr__(self) -> str:
        return f"<tf.function {getattr(self, '__qualname__', self.name)}>"


@Function.register  # Programs test for staged functions with `isinstance(f, type(a_staged_function))`.
class Method(_Staged):
    """A staged method, bound to an object. Each object has traces of its own."""

    def __init__(self, function: Function, instance: object, stager: Stager) -> None:
        self._function, self._instance, self._stager = function, instance, stager

    @property
    def python_function(self) -> Callable[..., object]:
        return types.MethodType(self._function.python_function, self._instance)

    __wrapped__ = python_function

    @property
    def __self__(self) -> object:
        return self._instance

    @property
    def __func__(self) -> Function:
        return self._function

    def __getattr__(self, name: str) -> Any:
        if name == "_function":
            raise AttributeError(name)
        return signature_of(self.python_function) if name == "__signature__" else getattr(self._function, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Method) and self._stager is other._stager

    def __hash__(self) -> int:
        return id(self._stager)

    def __reduce__(self) -> str | tuple[object, ...]:
        return getattr, (self._instance, self._function.name)

    def __repr__(self) -> str:
        return f"<bound {self._function!r} of {self._instance!r}>"


class _General(Function):
    """An interface's function for no device in particular. The CPU's, if there is one, is called in its place.

    That is so on every device, so that a seed gives the same samples on each.
    """

    for_cpu: ClassVar[weakref.WeakValueDictionary[object, Function]] = weakref.WeakValueDictionary()

    def __init__(self, python_function: Callable[..., Any], hints: Mapping[str, object], **options: Any) -> None:
        super().__init__(python_function, **options)
        self._interface = hints["api_implements"]

    def call_python(self, *call: Any) -> object:
        return Function.call_python(self.for_cpu.get(self._interface, self), *call)

    def call_converted(self, *call: Any) -> object:
        return Function.call_converted(self.for_cpu.get(self._interface, self), *call)


class _Alternative(Function):
    """An interface's function for one device. Libraries only register it, so it need not be traced."""

    def __init__(self, python_function: Callable[..., Any], hints: Mapping[str, object], **options: Any) -> None:
        super().__init__(python_function, **options)
        if hints["api_preferred_device"] == "CPU":
            _General.for_cpu[hints["api_implements"]] = self

    def get_concrete_function(self, /, *args: object, **kwargs: object) -> Any:
        make = functools.partial(super().get_concrete_function, *args, **kwargs)
        return make() if context.graph is None else TracedWhenUsed(make)


def _checked_signature(input_signature: object) -> tuple[object, ...] | None:
    if input_signature is None:
        return None
    if not isinstance(input_signature, list | tuple) or not all(
        isinstance(x, TypeSpec) for x in nest.flatten(input_signature)
    ):
        raise TypeError(
            f"`input_signature` must be a list of `TensorSpec`s, or of nests of them, but got {input_signature!r}."
        )
    return tuple(input_signature)


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[object] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: object = None,
    experimental_autograph_options: object = None,
    experimental_attributes: Mapping[str, object] | None = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: bool | None = None,
    *,
    strict: bool | None = None,
) -> Any:
    """Stage `func`: trace it into a graph once for each kind of arguments, and run that in its place.

    It gives what `func` gives eagerly, and is compiled once the work earns that, or at once with `jit_compile`.
    `input_signature` fixes the arguments' dtypes and shapes, and `reduce_retracing` lets one trace serve shapes
    that differ. A function that cannot be staged runs eagerly, with a warning or, if `strict`, raises `StagingError`.
    """
    if experimental_implements or experimental_follow_type_hints:
        raise NotImplementedError("`experimental_implements` and `experimental_follow_type_hints` are not supported.")
    attributes = set(experimental_attributes or ())
    # The others that come with an interface's name only describe that interface.
    if (unknown := attributes - _HINTS) and "api_implements" not in attributes:
        raise NotImplementedError(f"`experimental_attributes` may hold only {sorted(_HINTS)}, not {sorted(unknown)}.")
    refuse_optional_features(experimental_autograph_options)
    options: dict[str, Any] = {
        "input_signature": _checked_signature(input_signature),
        "autograph": autograph,
        "jit_compile": experimental_compile if jit_compile is None else jit_compile,
        "reduce_retracing": bool(reduce_retracing or experimental_relax_shapes),
        "strict": strict,
    }
    kind: Any = Function
    if "api_implements" in attributes:
        kind, options["hints"] = _Alternative if attributes >= _HINTS else _General, experimental_attributes
    return functools.partial(kind, **options) if func is None else kind(func, **options)
