"""The question that PennyLane asks of TensorFlow's tapes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.core.tensor import Tensor


def should_record_backprop(tensors: Iterable[Tensor]) -> bool:
    """Whether an open tape would record an op on these tensors."""
    return any(recorder.tracks(tensor) for tensor in tensors for recorder in context.recorders)


NAMES: dict[str, dict[str, Any]] = {
    "tf.python.eager.record": {"should_record_backprop": should_record_backprop},
    "tf.python.eager.tape": {},
}
