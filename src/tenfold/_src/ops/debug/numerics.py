"""`tf.debugging.enable_check_numerics`. The check listens as a tape does, so it costs nothing while it is off."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.context import context
from tenfold._src.core.op import Op
from tenfold._src.core.source import user_line
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Const, Graph
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.math.elementary import is_finite


def _message(op: type[Op], position: int, output: Tensor) -> str:
    """With a place for the first such value."""
    described = f"of dtype {output.dtype.name} and shape {output.shape}"
    return f'Detected Infinity or NaN in output {position} of the op "{op.name}", {described}: it holds {{}}.'


def _computes(op: type[Op]) -> bool:
    """An op that only holds or moves values is let be, since a mask or a bound may well be infinite."""
    return not (op.rearranges or op.forwards_inputs or op.links_results or op is Const)


class NumericsCheck:
    """Told of each eager op. A staged call runs `with_checks` of its graph instead."""

    def tracks(self, tensor: Tensor) -> bool:
        return False

    def record(self, op: type[Op], inputs: Sequence[Tensor], outputs: list[Tensor], attrs: dict[str, Any]) -> None:
        for position, output in enumerate(outputs if _computes(op) else ()):
            if type(output) is not EagerTensor or output.dtype not in dtypes.FLOATING:
                continue
            if type(array := output.array) is np.ndarray and not (finite := np.isfinite(array)).all():
                error = errors.invalid(_message(op, position, output).format(array[~finite][0]))
                errors.locate(error, user_line())
                raise error


CHECK = NumericsCheck()


def with_checks(graph: Graph) -> Graph:
    """A copy of `graph` that checks each result as it is computed."""
    copy = copy_graph(graph)
    _add_checks(copy)
    return copy


def _add_checks(graph: Graph) -> None:
    nodes, graph.nodes = graph.nodes, []
    for node in nodes:
        graph.nodes.append(node)
        graph.source = node.source
        for inner in node.subgraphs:
            _add_checks(inner)
        for position, output in enumerate(node.outputs if _computes(node.op) and not node.subgraphs else ()):
            if output.dtype in dtypes.FLOATING:
                with graph.active():
                    message = _message(node.op, position, output)
                    fail_unless(is_finite(output), errors.InvalidArgumentError, message, output)
    graph.source = None


def enable_check_numerics(stack_height_limit: int = 30, path_length_limit: int = 50) -> None:
    """In this thread, raise `InvalidArgumentError` from the first op that gives a NaN or an infinity.

    The error names the op and the user's line. It lists no stack, so the two limits on that have nothing to shorten.
    """
    disable_check_numerics()
    context.recorders = (CHECK, *context.recorders)


def disable_check_numerics() -> None:
    """Undo `enable_check_numerics`."""
    if context.graph is not None:
        raise RuntimeError("The check of numerics is switched on and off outside staged functions. Move this call.")
    context.recorders = tuple(each for each in context.recorders if each is not CHECK)
