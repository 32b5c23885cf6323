"""Signatures: a model's named entry points, which take tensors by keyword and give a dictionary of them."""

from __future__ import annotations

import itertools
import re
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenfold._src.core import errors, nest
from tenfold._src.core.specs import TensorSpec, TypeSpec
from tenfold._src.export.native import outlines
from tenfold._src.export.native.bodies import Body
from tenfold._src.export.native.functions import LoadedConcrete
from tenfold._src.export.native.outlines import Mismatch
from tenfold._src.export.native.tracing import Source
from tenfold._src.export.native.values import fields_of
from tenfold._src.staging.calls_seen import AnyVariable
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.staging.function import Function
from tenfold._src.state.trackable import SavedFunction

DEFAULT_KEY = "serving_default"


def can_be_signature(value: Any) -> bool:
    """Whether `value` is a function for exactly one kind of arguments."""
    return isinstance(value, ConcreteFunction) or (
        isinstance(value, SavedFunction) and value.input_signature is not None  # type: ignore[attr-defined]
    )


def by_key(signatures: Any) -> dict[str, Any]:
    """The `signatures` argument of `save`, checked."""
    named = dict(signatures) if isinstance(signatures, Mapping) else {DEFAULT_KEY: signatures}
    for key, function in named.items():
        if not isinstance(key, str):
            raise ValueError(f"The key of a signature must be a string, but got {key!r}.")
        if not can_be_signature(function):
            raise ValueError(
                f"The signature {key!r} must be a concrete function, or a `tf.function` with an `input_signature`, "
                f"but is {function!r}.\n\nPass `function.get_concrete_function(tf.TensorSpec(...))`."
            )
    return named


def named_outputs(result: Any) -> dict[Any, Any]:
    if isinstance(result, Mapping):
        return dict(result)
    listed = result if isinstance(result, list | tuple) else [result]
    return fields_of(result) or {f"output_{position}": each for position, each in enumerate(listed)}


def require_flat(key: str, result: Any) -> None:
    """Raise unless `result`, an outline, can be a signature's."""
    for name, output in named_outputs(result).items():
        if not isinstance(name, str) or not isinstance(output, TypeSpec):
            raise ValueError(
                f"The signature {key!r} gives {outlines.shown(output)} as its output {name!r}.\n\n"
                "A signature gives a tensor, a list of tensors, or a dictionary from strings to tensors."
            )


def input_names(source: Source) -> list[str]:
    """A name for each tensor of the arguments: its spec's, or else its parameter's, numbered where that repeats."""
    name_of, call = source.function.parameters(source.instance is not None).name_of, source.call
    names: list[str] = []
    for label, argument in (*((name_of(i), each) for i, each in enumerate(call.args)), *call.kwargs.items()):
        parts: list[Any] = []
        marked = outlines.mapped(lambda leaf, parts=parts: _part(leaf, parts), argument)  # type: ignore[misc]
        # They are numbered in the order of `nest`, which sorts a dictionary's keys.
        ranks = {id(part): rank for rank, part in enumerate(nest.flatten(marked))}
        for part in sorted(parts, key=lambda part: ranks.get(id(part), len(ranks))):
            own = getattr(part.leaf, "name", None)
            stem = (
                own
                if own and not re.match(rf"{re.escape(label)}($|[.[])", own)
                else re.sub(r"\[(\d+)\]", r"_\1", label)
            )
            taken = {*names, *(name for each in parts for name in each.names)}
            part.names = list(itertools.islice(_free_names(stem, taken), len(outlines.specs_of(part.leaf))))
        names += [name for part in parts for name in part.names]
    return names


def _part(leaf: Any, parts: list[Any]) -> Any:
    if isinstance(leaf, AnyVariable):
        raise ValueError("A signature cannot take a variable. Let the function use it directly, or pass its value.")
    parts.append(types.SimpleNamespace(leaf=leaf, names=[]))
    return parts[-1]


def _free_names(stem: str, taken: set[str]) -> Iterator[str]:
    return (name for n in itertools.count() if (name := f"{stem}_{n}" if n else stem) not in taken)


class _BadInput(errors.InvalidArgumentError, TypeError, ValueError):
    """TensorFlow raises the first for a wrong dtype, and the others for other inputs that do not fit."""


class Signature(LoadedConcrete):
    """One entry of a loaded model's `signatures`."""

    def __init__(self, key: str, body: Body, names: Sequence[str], labels: Sequence[str | None] = ()) -> None:
        """`labels` are the names of the inputs' specs, where those differ."""

        def call(**inputs: Any) -> dict[str, Any]:
            return named_outputs(body(*(inputs[name] for name in names)))

        call.__name__ = key
        self._body = body
        self._specs = {
            name: TensorSpec(spec.shape, spec.dtype, label or name)
            for name, label, spec in zip(names, labels or names, body.arguments, strict=True)
        }
        super().__init__(Function(call), (), self._specs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if len(args) == len(self._specs) == 1 and not kwargs:
            kwargs, args = dict(zip(self._specs, args, strict=True)), ()
        if args or kwargs.keys() != self._specs.keys():
            found = f"{len(args)} by position and {sorted(kwargs)}" if args else sorted(kwargs)
            raise TypeError(
                f"The signature {self.name!r} takes the inputs {sorted(self._specs)} by name, but got {found}."
            )
        try:
            inputs = {
                name: outlines.tensors_for(spec, kwargs[name], name, True)[0] for name, spec in self._specs.items()
            }
        except Mismatch as mismatch:
            raise _BadInput(None, None, f"The input {mismatch}.") from None
        return self._request.function.python_function(**inputs)

    def __reduce__(self) -> Any:
        return Signature, (self.name, self._body, list(self._specs))

    def faults(self) -> list[Exception]:
        return self._body.faults()

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        if faults := self.faults():
            return f"{self.name}({', '.join(self._specs)}), which cannot run. {faults[0]}"
        return super().pretty_printed_signature(verbose)

    @property
    def inputs(self) -> list[Any]:
        inputs = super().inputs
        for tensor, spec in zip(inputs, self.structured_input_signature[1].values(), strict=False):
            vars(tensor)["given_name"] = f"{spec.name.removesuffix(':0')}:0"
        return inputs

    @property
    def structured_outputs(self) -> dict[str, Any]:
        """The spec of each output."""
        outputs = named_outputs(self._body.traces[0].result)
        return {name: TensorSpec.from_spec(s, name) if isinstance(s, TensorSpec) else s for name, s in outputs.items()}

    @property
    def outputs(self) -> list[Any]:
        return nest.flatten(self._trace.structured_outputs(), expand_composites=True)


class SignatureMap(Mapping[str, Signature]):
    """A loaded model's signatures by key. To change them, pass `signatures` when saving the model again."""

    def __init__(self, signatures: Mapping[str, Signature]) -> None:
        self._signatures = signatures

    def __getitem__(self, key: str) -> Signature:
        if key not in self._signatures:
            raise KeyError(f"The model has no signature {key!r}. It has {list(self._signatures)}.")
        return self._signatures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._signatures)

    def __len__(self) -> int:
        return len(self._signatures)

    def runnable(self) -> dict[str, Signature]:
        """Those that can be saved again."""
        return {key: each for key, each in self._signatures.items() if not each.faults()}

    def __repr__(self) -> str:
        return f"SignatureMap({self._signatures!r})"
