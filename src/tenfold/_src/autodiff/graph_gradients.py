"""`tf.gradients` and `tf.hessians`: in a trace the graph itself is the tape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.autodiff.backward import Totals, backpropagate
from tenfold._src.autodiff.jacobians import jacobian
from tenfold._src.autodiff.recording import Recording
from tenfold._src.autodiff.sources import UnconnectedGradients, as_source
from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.op import Record
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import current_graph
from tenfold._src.ops.array.creation import ones_like, zeros_like
from tenfold._src.ops.array.identity import Identity


class AggregationMethod:
    """Hints on how to add up the terms of a gradient. All of them give the same sums."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


class _Stopping(Totals):
    """Keeps the gradients of some tensors aside, so that they go no further back."""

    def __init__(self, stops: Sequence[Tensor]) -> None:
        super().__init__()
        self.stops, self.aside = set(map(id, stops)), Totals()

    def add(self, tensor: Tensor, gradient: Any) -> None:
        (self.aside.add if id(tensor) in self.stops else super().add)(tensor, gradient)


class _TraceSoFar(Recording):
    """The nodes of the graph being traced, and of those around it."""

    def __init__(self, caller: str, stops: Sequence[Tensor] = ()) -> None:
        super().__init__(watch_variables=False)
        self._stops = stops
        graph = current_graph()
        if graph is None:
            raise RuntimeError(f"`tf.{caller}` works only inside a `tf.function`. Elsewhere, use a `tf.GradientTape`.")
        while graph is not None:
            captures = [Record(Identity, [each.origin], [each], {}) for each in graph.parameters[len(graph.inputs) :]]
            self.records[:0] = [*captures, *graph.nodes]  # type: ignore[list-item]
            graph = graph.parent

    def gradients(self, seeds: Sequence[tuple[Tensor, Any]], sources: Sequence[Tensor]) -> list[Any]:
        totals = _Stopping(self._stops)
        for seed in seeds:
            totals.add(*seed)
        found = backpropagate(self.records, totals, sources)
        return [totals.aside.get(x) if x in totals.aside else each for x, each in zip(sources, found, strict=True)]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Any]:
    """In a staged function, a list of the gradient of the sum of `ys` with respect to each of `xs`.

    `grad_ys` weights the elements of `ys`, and nothing flows back past the tensors in `stop_gradients`.
    """
    unconnected = UnconnectedGradients(unconnected_gradients)
    targets, sources = [convert_to_tensor(y) for y in _listed(ys)], [as_source(x) for x in _listed(xs)]
    weights = [None] * len(targets) if grad_ys is None else _listed(grad_ys)
    if len(weights) != len(targets):
        raise ValueError(f"There are {len(targets)} `ys`, but {len(weights)} `grad_ys`.")
    trace = _TraceSoFar("gradients", [] if stop_gradients is None else list(map(as_source, _listed(stop_gradients))))
    seeds = [
        (y, ones_like(y) if weight is None else convert_like(weight, y.dtype))
        for y, weight in zip(targets, weights, strict=True)
        if y.dtype.is_differentiable
    ]
    found = trace.gradients(seeds, sources)
    if unconnected is UnconnectedGradients.ZERO:
        return [zeros_like(x) if each is None else each for each, x in zip(found, sources, strict=True)]
    return found


def hessians(
    ys: Any, xs: Any, gate_gradients: bool = False, aggregation_method: Any = None, name: str = "hessians"
) -> list[Tensor]:
    """In a staged function, a list of the second derivatives of the sum of `ys` by each of `xs`, shaped `x + x`."""
    slopes = [convert_to_tensor(each) for each in gradients(ys, xs, unconnected_gradients="zero")]
    trace = _TraceSoFar("hessians")
    return [jacobian(slope, trace, [as_source(x)], True)[0] for slope, x in zip(slopes, _listed(xs), strict=True)]
