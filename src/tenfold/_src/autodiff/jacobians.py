"""Jacobians: the backward pass, vectorised over the elements of the target."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tenfold._src.autodiff.call import run_once
from tenfold._src.autodiff.recording import Recording
from tenfold._src.core import errors, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import current_graph
from tenfold._src.ops.array import axes, creation, stacking
from tenfold._src.ops.array.shaping import broadcast_to, reshape, shape
from tenfold._src.ops.control.loop import Iteration, ensure_even, loop
from tenfold._src.ops.math import casting, logic, reduction


def _map_over_basis(
    recording: Recording, target: Tensor, sources: Sequence[Tensor], count: Tensor, seed: Callable[[Tensor], Tensor]
) -> list[Tensor | None]:
    """For each source, `None` or its gradients stacked over the `count` basis vectors, which `seed` reshapes."""
    connected: list[bool] = []

    def iteration(index: Tensor, state: list[Tensor], rows: list[Tensor]) -> Iteration:
        unit = casting.cast(logic.equal(creation.range_(count), index), target.dtype.element or target.dtype)
        found = recording.gradients([(target, seed(unit))], sources)
        connected[:] = [each is not None for each in found]
        return Iteration([], [convert_to_tensor(each) for each in found if each is not None])

    def stacked() -> list[Tensor]:
        return [ensure_even(each) for each in loop(iteration, [], limit=count, parallel=True).stacked]

    if not target.dtype.is_differentiable:
        return [None] * len(sources)
    if current_graph() is not None:
        results = iter(stacked())
    else:
        try:
            results = iter(run_once(stacked))
        except (errors.OperatorNotAllowedInGraphError, NotImplementedError, AttributeError):
            # A custom gradient needs real values, so the rows are computed one at a time.
            results = iter(stacked())
    return [next(results) if flag else None for flag in connected]


def jacobian(
    target: Tensor, recording: Recording, sources: Sequence[Tensor], zero_if_unconnected: bool
) -> list[Tensor | None]:
    sizes = shape(target)
    found = _map_over_basis(recording, target, sources, reduction.reduce_prod(sizes), lambda unit: reshape(unit, sizes))
    results = []
    for rows, source in zip(found, sources, strict=True):
        whole = stacking.concat([sizes, shape(source)], 0)
        unconnected = creation.zeros(whole, source.dtype.element or source.dtype) if zero_if_unconnected else None
        results.append(unconnected if rows is None else reshape(rows, whole))
    return results


def batch_jacobian(target: Tensor, recording: Recording, source: Tensor) -> Tensor:
    ranks_fit = all(each.ndim is None or each.ndim >= 2 for each in (target, source))
    if not ranks_fit or not shapes.compatible(target.dims and target.dims[:1], source.dims and source.dims[:1]):
        raise ValueError(
            "`batch_jacobian` needs a target and a source of rank 2 or more with the same first dimension, but got "
            f"shapes {target.shape} and {source.shape}."
        )
    sizes = shape(target)
    count = reduction.reduce_prod(sizes[1:])
    (rows,) = _map_over_basis(recording, target, [source], count, lambda u: broadcast_to(reshape(u, sizes[1:]), sizes))
    whole = stacking.concat([sizes, shape(source)[1:]], 0)
    if rows is None:
        return creation.zeros(whole, source.dtype.element or source.dtype)
    flat = reshape(rows, [count, sizes[0], reduction.reduce_prod(shape(source)[1:])])
    return reshape(axes.transpose(flat, [1, 0, 2]), whole)
