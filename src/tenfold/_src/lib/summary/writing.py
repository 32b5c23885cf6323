"""The functions that write summaries. Each gives a Boolean tensor that says whether it did."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.summary.encoding import ENCODINGS
from tenfold._src.lib.summary.messages import VALUES, parsed
from tenfold._src.lib.summary.settings import (
    SummaryOp,
    apply_with_settings,
    in_force,
    is_recording,
    settings,
    should_record_summaries,
    step_number,
)
from tenfold._src.ops.control import branch
from tenfold._src.ops.io.strings import as_strings
from tenfold._src.ops.io.tensor_protos import to_proto
from tenfold._src.ops.math import casting
from tenfold._src.ops.rules import Array, Namespace, always, scalar_shape
from tenfold._src.state.scopes import get_current_name_scope, name_scope

_DEFAULT_BUCKETS = 30
# The audio plugin's own message, saying that clips are WAV files.
_WAV = b"\x10\x0b"


class WriteSummary(SummaryOp, name="WriteSummary"):
    """Its inputs are the tag, the metadata, the arguments of `encoding`, and then the settings."""

    @staticmethod
    def kernel(xp: Namespace, tag: Array, metadata: Array, *rest: Array, encoding: str, given: Sequence[str]) -> Array:
        from tenfold._src.wire import protos

        count = len(rest) - len(given)
        found = in_force(given, rest[count:])
        if not is_recording(found):
            return False
        value = {
            "tag": tag.item(),
            "metadata": parsed(protos.SummaryMetadata, metadata.item()),
            "tensor": to_proto(ENCODINGS[encoding](*rest[:count])),
        }
        found["writer"]._add(step=step_number(found), summary={"value": [value]})
        return True


class WriteRawSummary(SummaryOp, name="WriteRawSummary"):
    @staticmethod
    def kernel(xp: Namespace, summaries: Array, *rest: Array, given: Sequence[str]) -> Array:
        from tenfold._src.wire import protos

        found = in_force(given, rest)
        if not is_recording(found):
            return False
        # Messages that are joined read as one with the values of all.
        found["writer"]._add(step=step_number(found), summary=parsed(protos.Summary, b"".join(summaries.flat)))
        return True


class MakeSummary(Op, name="MakeSummary"):
    """A serialized `Summary`, as TensorFlow 1's op `kind` makes it."""

    host_only = any_rank = True
    dtype = staticmethod(always(dtypes.string))
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, kind: str) -> Array:
        from tenfold._src.wire import protos

        return np.array(protos.Summary(value=VALUES[kind](*arrays)).SerializeToString(), object)


def _write(tag: Any, metadata: Any, encoding: str, arguments: Sequence[Any], step: Any) -> Tensor:
    if context.graph is None and settings.running["writer"] is None:
        return convert_to_tensor(False)
    inputs = [as_strings(tag), as_strings(metadata), *map(convert_to_tensor, arguments)]
    return apply_with_settings(WriteSummary, *inputs, step=step, encoding=encoding)


def write(tag: Any, tensor: Any, step: Any = None, metadata: Any = None, name: str | None = None) -> Tensor:
    """Writes any tensor, for the plugin that `metadata` names. A function for `tensor` is called only if needed."""
    metadata = metadata.SerializeToString() if hasattr(metadata, "SerializeToString") else metadata
    metadata = b"" if metadata is None else metadata
    if not callable(tensor):
        return _write(tag, metadata, "tensor", [tensor], step)
    choices = [lambda: [convert_to_tensor(False)], lambda: [_write(tag, metadata, "tensor", [tensor()], step)]]
    return branch.branch(casting.cast(should_record_summaries(), dtypes.int32), choices)[0]


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> Tensor:
    """Writes serialized `Summary` messages as one event."""
    return apply_with_settings(WriteRawSummary, convert_to_tensor(tensor, dtypes.string), step=step)


@contextlib.contextmanager
def summary_scope(name: str | None, default_name: str = "summary", values: Any = None) -> Iterator[tuple[str, str]]:
    """A name scope for the ops of one summary. It gives the summary's tag, and the scope's name."""
    name = name or default_name
    tag = _tag(name)
    with name_scope(re.sub(r"[^-/\w.]", "", name) or default_name) as scope:
        yield tag, scope


def _tag(name: str) -> str:
    scope = get_current_name_scope()
    return f"{scope}/{name}" if scope else name


@functools.lru_cache(maxsize=256)
def plugin_metadata(plugin: str, description: str | None = None, content: bytes = b"") -> bytes:
    from tenfold._src.wire import protos

    plugin_data = {"plugin_name": plugin, "content": content}
    return protos.SummaryMetadata(plugin_data=plugin_data, summary_description=description).SerializeToString()


def scalar(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Writes one number, as float32. `description` is Markdown."""
    data = convert_to_tensor(data)
    if data.ndim:
        raise ValueError(f"The summary {name!r} takes a scalar, but got the shape {data.shape}.")
    return _write(_tag(name or "scalar_summary"), plugin_metadata("scalars", description), "scalar", [data], step)


def histogram(name: str, data: Any, step: Any = None, buckets: Any = None, description: str | None = None) -> Tensor:
    """Writes how many finite elements of `data` fall in each of `buckets` equal ranges, 30 by default."""
    arguments = [data, _DEFAULT_BUCKETS if buckets is None else buckets]
    metadata = plugin_metadata("histograms", description)
    return _write(_tag(name or "histogram_summary"), metadata, "histogram", arguments, step)


def image(name: str, data: Any, step: Any = None, max_outputs: Any = 3, description: str | None = None) -> Tensor:
    """Writes the first images of a batch `[images, height, width, channels]`. Floats are clipped to [0, 1]."""
    metadata = plugin_metadata("images", description)
    return _write(_tag(name or "image_summary"), metadata, "images", [data, max_outputs], step)


def audio(
    name: str,
    data: Any,
    sample_rate: Any,
    step: Any = None,
    max_outputs: Any = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> Tensor:
    """Writes the first clips of a batch `[clips, frames, channels]`, whose samples lie in [-1, 1]."""
    if encoding not in (None, "wav"):
        raise ValueError(f'The only encoding is "wav", but got {encoding!r}.')
    metadata = plugin_metadata("audio", description, _WAV)
    return _write(_tag(name or "audio_summary"), metadata, "audio", [data, sample_rate, max_outputs], step)


def text(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Writes Markdown. A vector or matrix of strings is shown as a table."""
    data = as_strings(data)
    if data.dtype is not dtypes.string:
        raise TypeError(f"The summary {name!r} takes strings, but got {data.dtype.name}.")
    return _write(_tag(name or "text_summary"), plugin_metadata("text", description), "tensor", [data], step)
