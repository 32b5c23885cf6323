"""An op that raises a given exception at run time, in compiled code too."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.rules import Array, Namespace, no_results


class Overrun(Exception):
    """Compiled code has met a limit that the runtime gave it: a cap on a loop's iterations, or an assumed size."""


class DeadEnd(BaseException):
    """The graph fails here for certain, so what follows is not traced. The user's handlers must let it pass."""


class Check(Op):
    """An op that has no results, and fails unless its first input is true throughout."""

    dtypes = dtypes.BOOL
    multiple_results = any_rank = checks = judges_each_value = True
    dtype = shape = staticmethod(no_results)

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: object) -> bool:
        return operands[0].value is None or not operands[0].value.all()


class Require(Check, name="Require"):
    kernel_checks_shapes = raises_own_errors = True

    @staticmethod
    def kernel(xp: Namespace, ok: Array, *details: Array, message: str, error: Any) -> Sequence[Array]:
        require(ok, message, *details, error=error)
        return ()


def fail_unless(ok: object, error: Callable[..., Exception], message: str = "", *details: Tensor) -> None:
    """Raise `error(None, None, message.format(*details))` when the graph runs, unless all of `ok` is true."""
    apply_many(Require, convert_to_tensor(ok), *details, message=message, error=error)


def no_gradient(name: str) -> Any:
    """The `gradient` of an op for which TensorFlow has none. In a graph it raises only if the run gets to it."""
    message = f"`{name}` has no gradient.\n\nPut `tf.stop_gradient` around its result."

    def refuse(input: Tensor) -> Tensor:
        fail_unless(False, lambda *ignored: LookupError(message))
        return input  # It has the gradient's dtype and shape, and is never used.

    return staticmethod(lambda upstream, result, *inputs, **attrs: [functools.partial(refuse, x) for x in inputs])
