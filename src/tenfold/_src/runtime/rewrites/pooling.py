"""Max pooling commutes with a bias and a rectifier, so they and their gradients can work on the smaller tensor."""

from __future__ import annotations

from collections.abc import Callable

from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.shaping import SumTo
from tenfold._src.ops.nn.activations import RectifierGradient, Relu
from tenfold._src.ops.nn.normalization import BiasAdd
from tenfold._src.ops.nn.pooling_ops import MaxPool, PoolWinners, Unpool

IsShared = Callable[[SymbolicTensor], bool]


def pool_first(pool: Node, is_shared: IsShared) -> Tensor | None:
    """This is for inference. A gradient reads the large tensor too, to find each window's winner."""
    (x,) = pool.inputs
    if not x.node or x.node.op is not Relu or is_shared(x) or not x.dtype.is_floating:
        return None
    (biased,) = x.node.inputs
    add = biased.node
    if add and add.op is BiasAdd and not is_shared(biased) and _keeps_axis(pool, add.attrs["axis"]):
        return apply(Relu, apply(BiasAdd, apply(MaxPool, add.inputs[0], **pool.attrs), add.inputs[1], **add.attrs))
    return apply(Relu, apply(MaxPool, biased, **pool.attrs))


def rectify_before_unpooling(gradient: Node, is_shared: IsShared) -> Tensor | None:
    """Only a window's winner has a gradient, and it is active if the window's maximum is."""
    spread, x = gradient.inputs
    unpool = _unpooling_of_rectified(spread)
    if not unpool or is_shared(spread) or unpool.inputs[0] is not x or gradient.attrs:
        return None
    _, winners, values = unpool.inputs
    if not winners.node or winners.node.op is not PoolWinners or winners.node.inputs[0] is not x:
        return None
    return apply(Unpool, x, winners, apply(RectifierGradient, values, winners.node.inputs[1]), **unpool.attrs)


def sum_before_unpooling(total: Node, is_shared: IsShared) -> Tensor | None:
    """A bias's gradient: unpooling only moves values within their channel."""
    spread, sizes = total.inputs
    unpool, kept = _unpooling_of_rectified(spread), total.outputs[0].dims
    if not unpool or kept is None or any(size != 1 for size in kept[:-1]) or not _keeps_axis(unpool, -1):
        return None
    return apply(SumTo, unpool.inputs[2], sizes)


def _unpooling_of_rectified(tensor: SymbolicTensor) -> Node | None:
    """After a rectifier, no window's winner is in the padding."""
    node = tensor.node
    pooled = node.inputs[0].node if node and node.op is Unpool else None
    return node if pooled and pooled.op is Relu else None


def _keeps_axis(pool: Node, axis: int) -> bool:
    padding = pool.attrs["padding"]
    is_padded = padding != "SAME" and any(padding[axis])
    return pool.attrs["window"][axis] == pool.attrs["strides"][axis] == 1 and not is_padded
