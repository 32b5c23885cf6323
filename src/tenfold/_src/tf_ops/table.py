"""What each of TensorFlow's ops does, in tenfold's ops. It serves `tf.raw_ops` and imported graphs alike."""

from __future__ import annotations

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.signatures import Signature, flattened, is_listed, signature_of

Function = TypeVar("Function", bound=Callable[..., Any])
_ENTRIES: dict[str, Entry] = {}


class Entry:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name, self.function = name, function

    @property
    def signature(self) -> Signature:
        return signature_of(self.name)

    @functools.cached_property
    def attributes(self) -> list[str]:
        """Those that the function takes."""
        parameters = inspect.signature(self.function).parameters.values()
        return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]

    def __call__(self, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> list[Any]:
        """All the op's outputs in one list, from all its inputs in one list and a value for each attribute."""
        signature = self.signature
        grouped = signature.grouped(signature.inputs, inputs, attributes)
        found = self.function(*grouped, **{name: attributes[name] for name in self.attributes if name in attributes})
        count = len(signature.outputs)
        return flattened(signature.outputs, [] if count == 0 else [found] if count == 1 else found)


def entry(*names: str) -> Callable[[Function], Function]:
    """Declare what the ops with these names do.

    The function takes the op's inputs by position, each a tensor or a list of them, and the attributes that it needs
    as keyword-only parameters. One that only some of the ops have needs a default. It returns the op's one output, or
    a sequence of several.
    """

    def register(function: Function) -> Function:
        for name in names:
            if name in _ENTRIES:
                raise ValueError(f"{name} has an entry already.")
            _ENTRIES[name] = Entry(name, function)
        return function

    return register


def same_as(**functions: Callable[..., Any]) -> None:
    """Declare ops that are just these functions of their inputs."""
    for name, function in functions.items():
        entry(name)(function)


def import_all(package: str) -> None:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)


@functools.cache
def entries() -> Mapping[str, Entry]:
    import_all(f"{__package__}.entries")
    # Many datasets' ops began under such a name, which older models have and TensorFlow still writes for some.
    older = {f"Experimental{name}": each.function for name, each in _ENTRIES.items()}
    return _ENTRIES | {name: Entry(name, function) for name, function in older.items() if is_listed(name)}


class NotKnown(Exception):
    """An entry needs to know more of an input than the trace does."""


def known(tensor: Tensor) -> Any:
    """The value of an input that tenfold's function takes as a Python value, such as an axis: a scalar or a list."""
    if (value := tensor.operand.value) is None:
        raise NotKnown
    return value.tolist()


def rank(tensor: Tensor) -> int:
    if tensor.dims is None:
        raise NotKnown
    return len(tensor.dims)
