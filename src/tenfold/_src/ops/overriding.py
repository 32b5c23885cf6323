"""Letting a back end replace the portable compiled form of an op, or of a part that several kernels share."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ParamSpec, TypeAlias, TypeVar

from tenfold._src.core.op import Op

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
# What is called in place of an op's XLA kernel, or of an `overridable` function.
Overrides: TypeAlias = Mapping[type[Op] | Callable[..., Any], Callable[..., Any]]

_in_force: contextvars.ContextVar[Overrides] = contextvars.ContextVar("overrides", default={})  # noqa: B039


@contextlib.contextmanager
def using(overrides: Overrides) -> Iterator[None]:
    token = _in_force.set(overrides)
    try:
        yield
    finally:
        _in_force.reset(token)


def overridable(portable: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Marks a function of JAX arrays. An override can reach the portable form through `inspect.unwrap`."""

    @functools.wraps(portable)
    def chosen(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        return _in_force.get().get(chosen, portable)(*arguments, **options)

    return chosen


def jax_kernel(op: type[Op]) -> Callable[..., Any]:
    """The kernel of `op` that takes JAX arrays, for the back end that is lowering."""
    import jax.numpy as jnp

    return _in_force.get().get(op) or op.xla_kernel or functools.partial(op.kernel, jnp)
