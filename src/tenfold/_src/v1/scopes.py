"""TensorFlow 1's forms of the scopes for names and devices."""

from __future__ import annotations

import contextlib
from typing import Any

from tenfold._src.state import scopes
from tenfold._src.v1.default import default_graph


class name_scope(scopes.name_scope):
    """A scope that prefixes the names of ops and variables with `name`, or else with `default_name`."""

    def __init__(self, name: str | None, default_name: str | None = None, values: Any = None) -> None:
        if name is None and default_name is None and values is not None:
            raise ValueError("At least one of `name` and `default_name` must be given.")
        super().__init__((default_name if name is None else name) or "")


def device(device_name_or_function: Any) -> contextlib.AbstractContextManager[Any]:
    """As `tf.device`. A function, which would spread the ops over servers, leaves them where they are."""
    return default_graph().device(device_name_or_function)


def colocate_with(op: Any, ignore_existing: bool = False) -> contextlib.AbstractContextManager[None]:
    """A hint that has no effect: a program's ops run where their variables are."""
    return contextlib.nullcontext()


def container(container_name: str) -> contextlib.AbstractContextManager[str]:
    """A scope with no effect. Containers group the state on a server, and sessions have none."""
    return contextlib.nullcontext(container_name)
