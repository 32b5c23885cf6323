"""`tf.gradients` and `tf.hessians`: in a trace the graph itself is the tape."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from tenfold._src.autodiff.backward import Cotangents, Gradient, backpropagate
from tenfold._src.autodiff.jacobians import jacobian
from tenfold._src.autodiff.recording import Recording
from tenfold._src.autodiff.sources import UnconnectedGradients, as_source, fill_unconnected
from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Effect, Op, Record
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import current_graph, current_named_graph
from tenfold._src.ops.array.creation import ones_like
from tenfold._src.ops.array.identity import Identity
from tenfold._src.state.scopes import name_scope


class AggregationMethod:
    """Hints on how to add up the terms of a gradient. All of them give the same sums."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


class _StoppingCotangents(Cotangents):
    """Diverts the gradients of `stops` to `stopped`, so that they are not propagated further."""

    def __init__(self, seeds: Sequence[tuple[Tensor, Gradient]], stops: Sequence[Tensor], stopped: Cotangents) -> None:
        self.stops, self.stopped = set(map(id, stops)), stopped
        super().__init__(seeds)

    def add(self, tensor: Tensor, gradient: Gradient | None) -> None:
        (self.stopped.add if id(tensor) in self.stops else super().add)(tensor, gradient)


class _GraphRecording(Recording):
    """The nodes of the graph being traced, and of those around it."""

    # Whether the records include a copy of an imported graph that would draw other random numbers than the original.
    draws_again = False

    def __init__(self, caller: str, stops: Sequence[Tensor] = (), ends: Sequence[Sequence[Tensor]] = ()) -> None:
        """`ends` has the targets and the sources, if those are known already."""
        super().__init__(watch_variables=False)
        self._stops = stops
        graph = current_graph()
        if graph is None:
            raise RuntimeError(f"`tf.{caller}` works only inside a `tf.function`. Elsewhere, use a `tf.GradientTape`.")
        while graph is not None:
            nodes: list[Any] = graph.nodes
            if ends and graph is current_graph() and graph is current_named_graph():
                nodes, self.draws_again = graph.named.differentiable_nodes(*ends)
            captures = [Record(Identity, [each.origin], [each], {}) for each in graph.parameters[len(graph.inputs) :]]
            self.records[:0] = [*captures, *nodes]
            graph = graph.parent

    def gradients(self, seeds: Sequence[tuple[Tensor, Gradient]], sources: Sequence[Tensor]) -> list[Any]:
        stopped = Cotangents()
        found = backpropagate(self.records, _StoppingCotangents(seeds, self._stops, stopped), sources)
        return [stopped.get(x) if x in stopped else each for x, each in zip(sources, found, strict=True)]


class GradientsWhenRun(Op):
    """Gradients that are taken only once an imported graph has become nodes, for a session's program.

    Its inputs are `count` targets, as many weights, a source for each of `results`, and the tensors to stop at.
    """

    name = "GradientsWhenRun"
    any_rank = multiple_results = True
    effect = Effect.READ

    @staticmethod
    def dtype(*operands: Operand, count: int, results: Sequence[Operand]) -> list[DType]:
        return [each.dtype for each in results]

    @staticmethod
    def shape(*operands: Operand, count: int, results: Sequence[Operand]) -> list[Shape]:
        return [each.shape for each in results]

    @staticmethod
    def expand(*inputs: Tensor, count: int, results: Sequence[Operand]) -> list[Tensor]:
        ys, weights, rest = inputs[:count], inputs[count : 2 * count], inputs[2 * count :]
        found = gradients(
            ys, rest[: len(results)], weights, stop_gradients=rest[len(results) :], unconnected_gradients="zero"
        )
        return list(map(convert_to_tensor, found))


def _when_run(
    found: Sequence[Any], seeds: Sequence[Any], sources: Sequence[Tensor], stops: Sequence[Tensor]
) -> list[Any]:
    ys, weights = zip(*seeds, strict=True)
    reached = [x for x, each in zip(sources, found, strict=True) if each is not None]
    results = tuple(Operand(x.dtype.element or x.dtype, x.dims) for x in reached)
    later = iter(apply_many(GradientsWhenRun, *ys, *weights, *reached, *stops, count=len(ys), results=results))
    return [None if each is None else next(later) for each in found]


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _sources(given: object) -> list[Any]:
    graph = current_named_graph()
    return [as_source(x if graph is None else graph.aliases.get(id(x), x)) for x in _listed(given)]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
) -> list[Any]:
    """In a staged function, a list of the gradient of the sum of `ys` with respect to each of `xs`.

    `grad_ys` weights the elements of `ys`, and nothing flows back past the tensors in `stop_gradients`.
    """
    unconnected = UnconnectedGradients(unconnected_gradients)
    targets, sources = [convert_to_tensor(y) for y in _listed(ys)], _sources(xs)
    weights = [None] * len(targets) if grad_ys is None else _listed(grad_ys)
    if len(weights) != len(targets):
        raise ValueError(f"There are {len(targets)} `ys`, but {len(weights)} `grad_ys`.")
    stops = [] if stop_gradients is None else _sources(stop_gradients)
    trace = _GraphRecording("gradients", stops, (targets, [*sources, *stops]))
    seeds = [
        (y, ones_like(y) if weight is None else convert_like(weight, y.dtype))
        for y, weight in zip(targets, weights, strict=True)
        if y.dtype.is_differentiable
    ]
    with name_scope(name) if name and current_named_graph() else contextlib.nullcontext():
        found = trace.gradients(seeds, sources)
        if trace.draws_again and seeds:
            found = _when_run(found, seeds, sources, stops)
        return list(fill_unconnected(found, sources, unconnected))


def hessians(
    ys: Any, xs: Any, gate_gradients: bool = False, aggregation_method: int | None = None, name: str = "hessians"
) -> list[Any]:
    """In a staged function, a list of the second derivatives of the sum of `ys` by each of `xs`, shaped `x + x`."""
    firsts = [convert_to_tensor(each) for each in gradients(ys, xs, unconnected_gradients="zero")]
    trace = _GraphRecording("hessians")
    return [jacobian(first, trace, [x], True)[0] for first, x in zip(firsts, _sources(xs), strict=True)]
