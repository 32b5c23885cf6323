"""TensorFlow 1's `shape[i]`, which is a `Dimension`, and its `==`, which compares identities.

Only programs get them. tenfold's own code goes on seeing plain numbers, and comparing elements.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from tenfold._src.core.interception import intercept
from tenfold._src.core.shapes import Dimension, TensorShape
from tenfold._src.core.source import PACKAGE_FOLDER
from tenfold._src.core.tensor import TensorLike
from tenfold._src.v1.settings import SETTINGS

_ELEMENTWISE = {name: vars(TensorLike)[name] for name in ("__eq__", "__ne__", "__hash__")}
# These pass on the `==` of their callers.
_FORWARDERS = tuple(
    os.path.join(PACKAGE_FOLDER, "_src", *each.split("/"))
    for each in ("ir/symbolic.py", "staging/hooks/operators.py", "v1/variables.py")
)


def disable_v2_tensorshape() -> None:
    """From now on, `shape[i]` is a `Dimension`, whose `value` is the size."""
    SETTINGS.has_dimensions = True
    _wrap_shapes()


def enable_v2_tensorshape() -> None:
    """From now on, `shape[i]` is a number or `None`. This is the default."""
    SETTINGS.has_dimensions = False


@functools.cache
def _wrap_shapes() -> None:
    item = lambda found: found if isinstance(found, TensorShape) else Dimension(found)  # noqa: E731
    intercept(TensorShape.__getitem__, functools.partial(_for_programs, item))
    intercept(TensorShape.__iter__, functools.partial(_for_programs, functools.partial(map, Dimension)))


def _for_programs(convert: Callable[[Any], Any], original: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    found = original(*args, **kwargs)
    if SETTINGS.has_dimensions and not sys._getframe(3).f_code.co_filename.startswith(PACKAGE_FOLDER):
        return convert(found)
    return found


def disable_tensor_equality() -> None:
    """From now on, tensors and variables can be hashed, and `==` asks whether two are one object."""
    _set_operators({"__eq__": _by_identity("__eq__"), "__ne__": _by_identity("__ne__"), "__hash__": object.__hash__})


def enable_tensor_equality() -> None:
    """From now on, `==` compares elements outside a session's graph. This is the default."""
    _set_operators(_ELEMENTWISE)


def _set_operators(methods: dict[str, Any]) -> None:
    for name, method in methods.items():
        setattr(TensorLike, name, method)


def _by_identity(name: str) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        caller: Any = sys._getframe(1)
        while caller.f_code.co_filename in _FORWARDERS:
            caller = caller.f_back
        if caller.f_code.co_filename.startswith(PACKAGE_FOLDER):
            return _ELEMENTWISE[name](self, other)
        return (self is other) == (name == "__eq__")

    return compare
