"""The distributions and bijectors that the first release's saved functions take and return.

They were that release's own classes. TensorFlow Probability's have the same names and constructors.
"""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from tenfold._src.checkpoint.migration import argument

_BASES = {"distributions": "Distribution", "bijectors": "Bijector"}
_ARGUMENTS = "_self_parameters"


def probability_package() -> Any:
    """TensorFlow Probability, which can be imported only under the alias."""
    importlib.import_module("tenfold").install()
    return importlib.import_module("tensorflow_probability")


@dataclasses.dataclass
class Constructed:
    """A result, by its public name and its constructor's arguments."""

    name: str
    arguments: dict[str, Any]

    def build(self) -> Any:
        namespace, _, name = self.name.partition(".")
        if namespace in _BASES:
            names = getattr(probability_package(), namespace)
            kind = getattr(names, name, None)
            if isinstance(kind, type) and issubclass(kind, getattr(names, _BASES[namespace])):
                return kind(**self.arguments)
        raise ValueError(f"This result is a {self.name!r:.80}, which is not known. Upgrade tenfold.")


def stands_for(outline: Any, value: Any) -> bool:
    """Whether `outline` is an argument that was saved as a record of its attributes, and `value` is of its class."""
    is_same_class = type(value).__name__.lstrip("_") == type(outline).__name__ and hasattr(value, "parameters")
    return is_same_class and _ARGUMENTS in getattr(outline, "_stored_fields", ())


def parts(outline: Any, value: Any, has_tensors: Callable[[Any], Any]) -> Iterator[tuple[str, Any, Any, bool]]:
    """Each field's name, outline and counterpart in `value`, and whether the constructor converted that."""
    for field, item in zip(outline._stored_fields, outline, strict=True):
        if field == _ARGUMENTS:
            given = value.parameters
            yield from ((name, each, given.get(name, each), False) for name, each in item.items() if name != "name")
        elif has_tensors(item):  # The other attributes follow from the arguments.
            yield (name := field.removeprefix("_")), item, argument(value, name), True
