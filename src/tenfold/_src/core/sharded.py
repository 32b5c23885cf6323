"""How ops and tapes recognise a variable that is kept in shards, also inside another library's wrapper."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor


class Sharded:
    """Stands for `variables` joined along the first axis."""

    _should_act_as_resource_variable = True

    @property
    def variables(self) -> Sequence[Any]:
        raise NotImplementedError

    @property
    def shape(self) -> TensorShape:
        raise NotImplementedError

    @property
    def handle(self) -> Sharded:
        """Itself, since no one tensor stands for the shards. A wrapper passes this on as its own handle."""
        return self


def is_variable_like(value: object) -> bool:
    """Whether `value` is a variable, or wraps one as Keras's do. It does not touch `handle`, which may raise."""
    return hasattr(value.__class__, "_should_act_as_resource_variable")


def sharded_behind(value: object) -> Sharded | None:
    """The sharded variable that `value` is or wraps, if any."""
    if isinstance(value, Tensor) or not is_variable_like(value):
        return None
    handle = getattr(value, "handle", None)
    return handle if isinstance(handle, Sharded) else None
