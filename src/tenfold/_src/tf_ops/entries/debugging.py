"""Assertions, printing and the clock."""

from __future__ import annotations

from collections.abc import Sequence

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.debug.printing import Print
from tenfold._src.tf_ops.table import entry, same_as

same_as(Timestamp=tf.timestamp)

_LOGS = ("log(info)", "log(warning)", "log(error)")


@entry("Assert")
def _assert(condition: Tensor, data: Sequence[Tensor], *, summarize: int) -> None:
    if condition.dims and condition.dims != (1,):
        raise errors.invalid(f"The condition of Assert must be a scalar, but has shape {condition.shape}.")
    tf.Assert(condition, data, summarize)


@entry("CheckNumerics", "CheckNumericsV2")
def _check_numerics(tensor: Tensor, *, message: str) -> Tensor:
    return tf.debugging.check_numerics(tensor, message)


@entry("PrintV2")
def _print(text: Tensor, *, output_stream: str, end: str) -> None:
    stream = "stderr" if output_stream in _LOGS else output_stream
    if stream not in ("stdout", "stderr") and not stream.startswith("file://"):
        raise errors.invalid(f"`output_stream` must be 'stdout', 'stderr' or 'file://PATH', but is {stream!r}.")
    apply_many(Print, text, parts=(0, end), summarize=3, quoted=False, stream=stream)


@entry("Print")
def _print_and_pass(tensor: Tensor, data: Sequence[Tensor], *, message: str, first_n: int, summarize: int) -> Tensor:
    """A limit above 0 on the number of times is not kept."""
    if first_n:
        tf.print(message, *data, sep="", summarize=summarize)
    return tf.identity(tensor)
