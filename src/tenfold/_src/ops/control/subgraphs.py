"""What branches and loops share: dummy values whose shapes are fixed later, and hoisting reads of variables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tenfold._src.core.conversion import convert_index
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import Shape, least
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.array import creation, shaping, stacking
from tenfold._src.ops.array.identity import Identity
from tenfold._src.ops.array.rows import blank
from tenfold._src.ops.resource import variables
from tenfold._src.ops.rules import Array, Gradients, Namespace, no_work


class Resize(Op, name="Resize"):
    """Pads with zeros, or crops, at the end of each axis. An empty tensor can be given any rank."""

    any_rank = kernel_checks_shapes = True
    static_inputs = (1,)
    work = staticmethod(no_work)
    shape = staticmethod(shaping.shape_from_sizes)

    @staticmethod
    def kernel(xp: Namespace, x: Array, sizes: Array) -> Array:
        target = tuple(sizes.tolist())
        if target == x.shape:
            return x
        if xp is not np and x.size and 0 not in target:
            kept = x[tuple(map(slice, target))]
            return xp.pad(kept, [(0, want - have) for have, want in zip(kept.shape, target, strict=True)])
        resized = blank(xp, target, x.dtype)
        if x.size and resized.size:
            common = tuple(slice(min(pair)) for pair in zip(x.shape, target, strict=True))
            resized[common] = x[common]
        return resized

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, sizes: Tensor) -> Gradients:
        return (lambda: resize(upstream, shaping.shape(x)),)


def resize(x: Tensor, sizes: object) -> Tensor:
    return apply(Resize, x, convert_index(sizes))


def is_empty(x: Tensor) -> bool:
    return x.dims is not None and 0 in x.dims


def blank_like(model: Tensor) -> Tensor:
    """A dummy value: zeros in place of one that will not be used. Sizes that are not known yet are 0."""
    return creation.zeros(least(model.dims, (0,)), model.dtype)


def pad_if_empty(x: Tensor, target: Shape) -> Tensor:
    """If `x` has no elements, zeros with the known sizes of `target`.

    The shape of a dummy value, or of a `TensorArray` that has not been written yet, is known only once the code that
    fills it has been traced or specialised. Padding it then keeps the shape of a loop's carry fixed. Such tensors are
    marked `stretchy`, and a branch or loop lists their positions in its attribute of that name.
    """
    if target is None or not is_empty(x):
        return x
    if x.ndim == len(target):
        target = tuple(own if size == 0 else size for own, size in zip(x.dims, target, strict=True))
    own_axes = len(target) if x.ndim == len(target) else min(1, x.ndim - 1)
    sizes = [
        size if size is not None else stacking.size_along(x, axis) if axis < own_axes else 0
        for axis, size in enumerate(target)
    ]
    return x if [None if isinstance(size, Tensor) else size for size in sizes] == list(x.dims) else resize(x, sizes)


def hoist_reads(graphs: Sequence[Graph]) -> None:
    """Move reads of variables that `graphs` never write before them, so no gradient saves a copy per iteration."""
    nodes = [node for graph in graphs for node in graph.nodes]
    if any(node.effect is Effect.ANY for node in nodes):
        return
    written = {variables.storage_of(handle) for node in nodes for handle in node.written_handles()}
    hoisted: dict[int, Tensor] = {}
    for graph in graphs:
        for node in graph.nodes:
            handle = node.inputs[0].origin if node.op is variables.ReadVariable else None
            if handle is None:
                continue
            storage = variables.storage_of(handle)
            # A handle that is chosen at run time could be that of any variable.
            if written and (storage is None or None in written or storage in written):
                continue
            # A session's variable has no value here. A branch may be guarding the read, but a loop does not.
            if storage and storage.value is None and (storage.initialise is not None or len(graphs) > 1):
                continue
            if id(handle) not in hoisted:
                hoisted[id(handle)] = variables.read(handle)
            node.op, node.inputs = Identity, [graph.local(hoisted[id(handle)])]
