"""The exceptions that a graph can raise, as data. Only Python's own classes and TensorFlow's are ever made."""

from __future__ import annotations

import builtins
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from tenfold._src.core import errors
from tenfold._src.export.native.values import checked

_CLASSES = {
    name: kind
    for module in (builtins, errors)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, Exception) and name == kind.__name__ and not name.startswith("_")
}
del _CLASSES["ExceptionGroup"]
_ANY_MESSAGE = "<the message>"


@dataclasses.dataclass(frozen=True)
class Failure:
    """Makes an exception, when called as the class of an `OpError` is. Without `text`, it has the caller's message."""

    classes: tuple[str, ...]
    text: str | None

    def __call__(self, node_def: Any = None, op: Any = None, message: str = "") -> Exception:
        first, *others = (_CLASSES[name] for name in self.classes)
        text = message if self.text is None else self.text
        if issubclass(first, errors.OpError):
            return functools.reduce(errors.also_as, others, first(None, None, text))  # type: ignore[call-arg]
        error = first.__new__(first)
        error.args = (text,)
        return error


def encode_exception(error: Exception) -> list[Any]:
    """A class of the user's own is known by the nearest of its bases."""
    known = [kind for kind in type(error).__mro__ if _CLASSES.get(kind.__name__) is kind]
    nearest = [kind for kind in known if not any(other is not kind and issubclass(other, kind) for other in known)]
    text = error.message if isinstance(error, errors.OpError) else error.args[0] if len(error.args) == 1 else error
    return [[kind.__name__ for kind in nearest], None if text == _ANY_MESSAGE else str(text)]


def encode_maker(make: Callable[..., Exception]) -> list[Any]:
    return encode_exception(make(None, None, _ANY_MESSAGE))


def decode(data: Any) -> Failure:
    classes, text = data
    failure = Failure(tuple(checked(classes, list)), None if text is None else checked(text, str))
    failure()  # so that a class which is not known is found now
    return failure
