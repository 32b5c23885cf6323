"""Checks, printing, the clock and summaries. A failed check is always an `InvalidArgumentError` in TensorFlow."""

from __future__ import annotations

import itertools
import string
from collections.abc import Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ops.control.slots import ROW_CHECKS
from tenfold._src.ops.debug.debugging import CULPRIT, PLACE
from tenfold._src.tf_ops.exporting.sizes import is_not_negative
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule, written_as

written_as(Timestamp="Timestamp", CheckNumerics="CheckNumerics")


def _first_failure(ok: Tensor) -> Tensor:
    """A matrix with the place of the first element that is false, or with no row."""
    return raw.Where(raw.LogicalNot(ok))[:1]


def _culprit(ok: Tensor, detail: Tensor) -> Tensor:
    if ok.dims == () or detail.dims == ():
        return detail
    spread = raw.Reshape(raw.BroadcastTo(detail, raw.Shape(ok)), [-1])
    return raw.GatherNd(spread, _first_failure(raw.Reshape(ok, [-1])))


def _holds(ok: Tensor) -> bool:
    return ok.operand.value is not None and bool(ok.operand.value.all())


def _assert(ok: Tensor, data: Sequence[Any], summarize: int = 3) -> None:
    shown = [each.strip() if isinstance(each, str) else each for each in data]
    shown = [each for each in shown if not isinstance(each, str) or each]
    raw.Assert(ok if ok.dims == () else tf.reduce_all(ok), shown or ["A check failed."], summarize=summarize)


@rule("Require")
def _require(ok: Tensor, *details: Tensor, message: str, error: Any) -> None:
    # The op that reads or writes a row checks the upper bound itself.
    if _holds(ok) or (message in ROW_CHECKS and is_not_negative(details[0])):
        return
    # An exception that the program raised has a text of its own.
    failure = error(None, None, message)
    text = getattr(failure, "message", None) or str(failure)
    if text != message:
        return _assert(ok, [f"{type(failure).__name__}: {text}"])
    data: list[Any] = []
    positions = itertools.count()
    for text, field, _, _ in string.Formatter().parse(message):
        data.append(text)
        if field is not None:
            data.append(_culprit(ok, details[int(field) if field else next(positions)]))
    _assert(ok, data)


@rule("Assert")
def _assert_showing(*inputs: Tensor, parts: Sequence[Any], summarize: int, of_shapes: bool) -> None:
    ok = inputs[0]

    def shown(view: str, position: int) -> Tensor:
        if view == PLACE:
            return _first_failure(ok)
        return _culprit(ok, inputs[position]) if view == CULPRIT else inputs[position]

    if not _holds(ok):
        data = [part if isinstance(part, str) else shown(*part) for part in parts]
        _assert(ok, [each for each in data if not isinstance(each, str) or each != "assertion failed:"], summarize)


@rule("Print")
def _print(*inputs: Tensor, parts: Sequence[str | int], summarize: int, quoted: bool, stream: str) -> None:
    def shown(tensor: Tensor) -> Any:
        if not tensor.dtype.is_numpy_compatible:
            return f"<{tensor.dtype.name}>"
        if not quoted and tensor.dims == ():
            return tensor
        return raw.StringFormat([tensor], template="%s", placeholder="%s", summarize=summarize)

    pieces = [part if isinstance(part, str) else shown(inputs[part]) for part in parts if part != ""]
    raw.PrintV2(raw.StringJoin(pieces or [""]), output_stream=stream, end="")


@rule("ShouldRecord", "WriteSummary", "WriteRawSummary")
def _without_a_writer(*inputs: Tensor, given: Sequence[str], **attrs: Any) -> Tensor:
    """A graph that TensorFlow has loaded sees no default writer, and so records nothing."""
    if "writer" in given:
        raise NoForm("with a summary writer")
    return tf.constant(False)


@rule("MakeSummary")
def _make_summary(*inputs: Tensor, kind: str) -> Tensor:
    if kind == "ImageSummary":
        red = EagerTensor(np.array([255, 0, 0, 255], np.uint8), tf.uint8)
        return raw.ImageSummary(*inputs[:-1], max_images=int(tf.get_static_value(inputs[-1])), bad_color=red)
    if kind == "AudioSummaryV2":
        return raw.AudioSummaryV2(*inputs[:-1], max_outputs=int(tf.get_static_value(inputs[-1])))
    return raw.MergeSummary(inputs) if kind == "MergeSummary" else getattr(raw, kind)(*inputs)
