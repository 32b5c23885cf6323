"""Loaded functions, which choose a saved body by their arguments."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import types
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.export.native import outlines
from tenfold._src.export.native.bodies import Body
from tenfold._src.export.native.outlines import Mismatch
from tenfold._src.staging import tracebacks
from tenfold._src.staging.calls_seen import AnyNumber, AnyVariable, Call
from tenfold._src.staging.concrete import ConcreteFunction, LazyConcrete
from tenfold._src.staging.conforming import ArgumentMismatch
from tenfold._src.staging.function import Function
from tenfold._src.staging.signature import Flattened
from tenfold._src.staging.stager import Request

_NO_EXTRAS: dict[Any, Any] = {inspect.Parameter.VAR_POSITIONAL: (), inspect.Parameter.VAR_KEYWORD: {}}


@dataclasses.dataclass
class Overload:
    call: Call
    # The outline of each argument that the saved call gave, by the name of its parameter.
    outlines: Mapping[str, Any]
    body: Body

    @classmethod
    def of(cls, signature: inspect.Signature, args: Any, kwargs: Any, body: Body) -> Overload:
        return cls(Call(args, kwargs), signature.bind(*args, **kwargs).arguments, body)

    def takes(self, kind: Any) -> bool:
        found: list[bool] = []
        outlines.mapped(lambda leaf: found.append(isinstance(leaf, kind)), self.call[:2])
        return any(found)

    def generality(self) -> tuple[bool, float]:
        sizes = [spec.shape._dims for spec in self.body.arguments]
        return self.takes(AnyNumber), sum(float("inf") if each is None else each.count(None) for each in sizes)


class LoadedFunction(Function):
    """It takes the arguments that the saved function did, and holds all that its graphs use."""

    def __init__(
        self,
        name: str,
        signature: inspect.Signature,
        overloads: Sequence[Overload],
        input_signature: Any,
        jit_compile: bool,
    ) -> None:
        def call(*args: Any, **kwargs: Any) -> Any:
            body, tensors = self._choose(args, kwargs)
            return body(*tensors)

        call.__name__ = call.__qualname__ = name
        call.__signature__ = signature  # type: ignore[attr-defined]
        super().__init__(call, input_signature, jit_compile=jit_compile)
        self._signature, self._saved_overloads = signature, overloads
        self._overloads = sorted(overloads, key=Overload.generality)
        self._defaults = {name: _NO_EXTRAS.get(each.kind, each.default) for name, each in signature.parameters.items()}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Each body is staged by itself, so that one trace serves every shape that it was saved for."""
        if context.graph is not None:
            return self.__tf_call_in_trace__(*args, **kwargs)
        try:
            return self.python_function(*args, **kwargs)
        except Exception as error:
            error.__traceback__ = tracebacks.filtered(error.__traceback__)
            raise

    def _choose(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Body, list[Any]]:
        """The most particular body that fits, preferring one for which no Python value has to be converted."""
        try:
            given = self._defaults | self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"`{self.name}{self._signature}` cannot be called so: {error}.") from None
        for converts in (False, True)[len(self._overloads) == 1 :]:
            fitting, reasons = [], []
            for overload in self._overloads:
                try:
                    tensors = self._tensors(overload, given, converts)
                except Mismatch as mismatch:
                    reasons.append(f"  {self.name}{self._arguments(overload)}: {mismatch}")
                    continue
                if context.graph is None or overload.body.covers(tensors):
                    return overload.body, tensors
                fitting.append((overload.body, tensors))
            if fitting:
                return fitting[0]
        problem = "\n".join(["has no trace for these arguments. It was saved for:", *reasons])
        raise ArgumentMismatch(
            f"The loaded function `{self.name}` {problem if reasons else 'was saved without having been traced.'}\n\n"
            "Before saving, give it an `input_signature`, or call it with each kind of arguments that it will get."
        )

    def _tensors(self, overload: Overload, given: dict[str, Any], converts: bool) -> list[Any]:
        tensors = []
        for name, value in given.items():
            if name in overload.outlines:
                tensors += outlines.tensors_for(overload.outlines[name], value, name, converts)
            elif value is not self._defaults[name]:
                outlines.tensors_for(self._defaults[name], value, name, converts)
        return tensors

    @staticmethod
    def _arguments(overload: Overload) -> str:
        return f"({', '.join(f'{name}={outlines.shown(each)}' for name, each in overload.outlines.items())})"

    @property
    def function_spec(self) -> Any:
        """`arg_names` has the parameters that can be given by position."""
        return types.SimpleNamespace(arg_names=self.parameters(False).names, input_signature=self.input_signature)

    def listing(self) -> list[str]:
        """A line for each kind of arguments, with what it gives."""
        return [f"{self._arguments(o)} -> {outlines.shown(o.body.traces[0].result)}" for o in self._saved_overloads]

    @property
    def concrete_functions(self) -> list[ConcreteFunction]:
        """One for each saved trace that takes only tensors and fixed values."""
        plain = [each for each in self._saved_overloads if not each.takes(AnyNumber | AnyVariable)]
        return [LoadedConcrete(self, each.call.args, each.call.kwargs) for each in plain]

    def _list_all_concrete_functions(self) -> list[ConcreteFunction]:
        return self.concrete_functions

    def _calls_to_save(self) -> list[Call]:
        return [overload.call for overload in self._saved_overloads if not overload.body.faults()]

    def faults(self) -> list[Exception]:
        """Why some of its traces cannot run."""
        return [fault for overload in self._saved_overloads for fault in overload.body.faults()]

    def __reduce__(self) -> Any:
        return LoadedFunction, (
            self.name,
            self._signature,
            self._saved_overloads,
            self.input_signature,
            self.jit_compile,
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return LoadedFunction(*copy.deepcopy(self.__reduce__()[1], memo))


class LoadedConcrete(LazyConcrete):
    """Most of a model's functions are never called."""

    def __init__(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        args, kwargs = function.bind(None, args, kwargs)
        request = Request(function, None, args, kwargs, Flattened(args, kwargs))
        self._stager, self._request = function._stager, request.with_specs(request.flat.shapes())

    def faults(self) -> list[Exception]:
        function = self._request.function
        return function.faults() if isinstance(function, LoadedFunction) and not function._calls_to_save() else []

    def __reduce__(self) -> Any:
        return LoadedConcrete, (self._request.function, self._request.args, self._request.kwargs)
