"""Run-time checks that hold in both tiers: NumPy kernels raise at once, and compiled ones set a flag."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tenfold._src.core.errors import InvalidArgumentError, OpError

Failure = Callable[..., Exception]

# While a graph is lowered to XLA, this takes the checks whose outcome is not known yet.
deferred: contextvars.ContextVar[Callable[[Any, Failure, Sequence[Any]], None]] = contextvars.ContextVar("deferred")


def require(
    ok: ArrayLike, message: str | Callable[..., str], *details: ArrayLike, error: type[OpError] = InvalidArgumentError
) -> None:
    """Fail unless every element of `ok` is true. An op whose kernel calls this sets `checks = True`.

    `message` is a `str.format` template, or a function, of the real-valued `details`. Each detail is broadcast
    against `ok` and taken at the first place that fails.
    """

    def failure(*values: object) -> Exception:
        return error(None, None, message(*values) if callable(message) else message.format(*values))  # type: ignore[call-arg]

    defer = deferred.get(None)
    if isinstance(ok, np.ndarray | np.bool_ | bool) and (ok if np.ndim(ok) == 0 else np.all(ok)):
        return
    if defer is not None:
        defer(ok, failure, details)
        return
    place = np.argmin(ok)
    raise failure(*(np.broadcast_to(detail, np.shape(ok)).flat[place] for detail in details))
