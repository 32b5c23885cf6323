"""Checks in compiled code. They cannot raise there, so the first that fails sets a flag, which the call returns."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from tenfold._src.core import checks, errors
from tenfold._src.core.backend import HostArray
from tenfold._src.core.op import Op
from tenfold._src.core.source import SourceLine
from tenfold._src.ir.graph import Node
from tenfold._src.ops.control.failing import Overrun


class ErrorFlag(NamedTuple):
    # 0, or the number of the check that failed, counting from 1.
    code: jax.Array
    # The values that its message shows, in float64.
    details: jax.Array

    @property
    def is_clear(self) -> jax.Array:
        return self.code == 0


@dataclasses.dataclass
class Check:
    """How to raise the error of a check that failed in compiled code."""

    failure: checks.Failure
    detail_dtypes: Sequence[DTypeLike]
    source: SourceLine | None
    is_overrun: bool
    # Whether the error may be raised after the call has returned. See `backends.async_dispatch`.
    can_wait: bool

    def error(self, details: HostArray) -> Exception:
        error = self.failure(*(value.astype(dtype) for value, dtype in zip(details, self.detail_dtypes, strict=False)))
        errors.locate(error, self.source)
        return error


class NeedsMoreDetails(Exception):
    """A check reports more numbers than the flag has room for. Lowering starts again with `args[0]` of them."""


class Checks:
    """The checks that have been lowered so far, and the flag as it stands after them. With none, there is no flag."""

    def __init__(self, details: int) -> None:
        self._details = details
        self.found: list[Check] = []
        self.flag: ErrorFlag | None = None
        self._stored: ErrorFlag | None = None

    def ensure_flag(self) -> ErrorFlag:
        self.flag = self.flag or ErrorFlag(jnp.zeros((), np.int32), jnp.zeros(self._details, np.float64))
        return self.flag

    def store_flag(self) -> None:
        """Without a barrier, XLA copies the work of every check so far into each loop that reads the flag."""
        if self.flag is not None and self.flag is not self._stored:
            self.flag = self._stored = self.flag._replace(code=jax.lax.optimization_barrier(self.flag.code))

    def add(
        self, node: Node, op: type[Op], ok: ArrayLike, failure: checks.Failure, details: Sequence[ArrayLike]
    ) -> None:
        if len(details) > self._details:
            raise NeedsMoreDetails(len(details))
        ok, arrays = jnp.asarray(ok), [jnp.asarray(detail) for detail in details]
        if ok.size == 0:
            return
        is_overrun = node.attrs.get("error") is Overrun
        self.found.append(Check(failure, [x.dtype for x in arrays], node.source, is_overrun, op.checks_can_wait))
        # One plain reduction tells both whether an element fails and which is the first.
        places = jnp.arange(ok.size, dtype=np.int32 if ok.size < 2**31 else np.int64)
        first = jnp.where(ok.reshape(-1), ok.size, places).min() if ok.size > 1 else None
        place, has_failed = (0, ~ok.all()) if first is None else (jnp.minimum(first, ok.size - 1), first < ok.size)
        values = [x if x.ndim == 0 else jnp.broadcast_to(x, ok.shape).reshape(-1)[place] for x in arrays]
        padding = [0.0] * (self._details - len(values))
        numbers = jnp.array([*(x.astype(np.float64) for x in values), *padding], np.float64)
        before = self.ensure_flag()
        is_first = before.is_clear & has_failed
        code = jnp.where(is_first, np.int32(len(self.found)), before.code)
        self.flag = ErrorFlag(code, jnp.where(is_first, numbers, before.details))

    def has_overrun(self) -> jax.Array:
        """Whether the flag was set by a loop that reached its cap."""
        numbers = [number for number, check in enumerate(self.found, 1) if check.is_overrun]
        return (self.ensure_flag().code == np.array(numbers, np.int32)).any()
