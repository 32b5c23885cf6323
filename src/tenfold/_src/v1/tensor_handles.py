"""Names for the results of runs, by which a later run can take them."""

from __future__ import annotations

import itertools
import weakref
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.default import default_graph

_numbers = itertools.count()
# A value lives until it is deleted, or nothing refers to its handle.
_handles: weakref.WeakValueDictionary[str, TensorHandle] = weakref.WeakValueDictionary()


class TensorHandle:
    """Keeps a value. It can be fed in place of that, and its name `handle` to what `get_session_tensor` gives."""

    def __init__(self, value: Any) -> None:
        self.handle, self._value = f"GetSessionHandle;{next(_numbers)}", value
        _handles[self.handle] = self

    def __str__(self) -> str:
        return self.handle

    def eval(self) -> Any:
        """The value."""
        if self.handle not in _handles:
            raise TypeError("Persistent tensor has been deleted.")
        return self._value

    def delete(self) -> None:
        """Free the value."""
        self._value = None
        _handles.pop(self.handle, None)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.eval(), dtype)


class HandleFetch:
    """A fetch that gives a `TensorHandle` for `value`."""

    def __init__(self, value: Tensor) -> None:
        self.value = value


def get_session_handle(data: Any, name: str | None = None) -> HandleFetch:
    """What to fetch, to get a `TensorHandle` for `data`."""
    if not isinstance(data, Tensor):
        raise TypeError(f"`data` must be a tensor, but got {data!r}.")
    return HandleFetch(data)


def _named(name: bytes) -> TensorHandle:
    if (found := _handles.get(name.decode())) is None:
        raise tf.errors.InvalidArgumentError(None, None, f"The tensor with the handle {name!r} is not in the session.")
    return found


def get_session_tensor(handle: str, dtype: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """A placeholder for the name of a handle, and a tensor with the value of the one that is fed."""
    holder = tf.compat.v1.placeholder(tf.string)
    return holder, tf.numpy_function(lambda fed: _named(fed).eval(), [holder], dtype, name=name)


def delete_session_tensor(handle: str, name: str | None = None) -> tuple[Tensor, Any]:
    """A placeholder for the name of a handle, and an operation that deletes the one that is fed."""
    holder = tf.compat.v1.placeholder(tf.string)

    def delete() -> None:
        tf.numpy_function(lambda fed: _named(fed).delete(), [holder], [])

    return holder, as_operation(default_graph(), delete, name, "DeleteSessionTensor", "DeleteSessionTensor")
