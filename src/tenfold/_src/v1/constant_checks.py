"""An assertion on constants fails while a `tf.Graph` is built, as in TensorFlow, even if no run would include it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.interception import intercept
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir.graph import Const, current_named_graph
from tenfold._src.ops.debug import debugging
from tenfold._src.ops.math.casting import cast


def _constant(tensor: Any) -> Tensor | None:
    """The eager value of a constant, also behind `tf.identity` and `tf.cast`."""
    if isinstance(tensor, EagerTensor):
        return tensor
    if tensor.node is None:
        return None
    kind = tensor.operation.type if tensor.operation is not None else "Const"
    if tensor.node.op is Const and kind in ("Const", "Cast", "Identity"):
        return convert_to_tensor(tensor.node.attrs["value"])
    if kind in ("Cast", "Identity") and (source := _constant(tensor.node.inputs[0])) is not None:
        return cast(source, tensor.dtype)
    return None


def _compare(original: Callable[..., None], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    op, condition, operands, message, summarize = args
    # A branch or a loop's body may never run.
    if context.graph is current_named_graph() and isinstance(message, str | None):
        with graph_scope(None):
            constants = {label: _constant(tensor) for label, tensor in operands.items()}
            if all(each is not None for each in constants.values()):
                original(op, condition, constants, message, summarize)
    original(*args)


def check_constants_at_once() -> None:
    intercept(debugging.compare, _compare, only_in_graphs=True)
