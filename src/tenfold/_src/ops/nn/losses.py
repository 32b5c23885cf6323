"""Losses that are computed element by element, and the scaling of a loss to a training step."""

from __future__ import annotations

import math
from typing import Any

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.overloads import elementwise
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.array.stacking import concat, size_along
from tenfold._src.ops.debug import debugging
from tenfold._src.ops.math import casting, logic
from tenfold._src.ops.math.arithmetic import log
from tenfold._src.ops.math.elementary import exp, log1p, square
from tenfold._src.ops.math.guarded import divide_no_nan
from tenfold._src.ops.math.logic import select
from tenfold._src.ops.math.reduction import reduce_sum
from tenfold._src.ops.nn.softmax import require_both


def _labels_and_logits(labels: Any, logits: Any) -> tuple[Tensor, Tensor]:
    require_both(labels, logits)
    logits = convert_to_tensor(logits)
    labels = convert_to_tensor(labels, dtype_hint=logits.dtype)
    if not shapes.compatible(labels.dims, logits.dims):
        raise ValueError(f"Labels and logits must have the same shape, but have {labels.shape} and {logits.shape}.")
    return labels, logits


def _softplus_parts(x: Tensor) -> tuple[Tensor, Tensor]:
    """`max(x, 0)` and `log(1 + exp(-abs(x)))`, whose sum is `softplus(x)`.

    Both take the same side at 0, so that the sum has the right gradients there. With `relu` and `abs` it would not.
    """
    positive = x >= 0
    return logic.select(positive, x, 0), log1p(exp(logic.select(positive, -x, x)))


@elementwise("labels", "logits")
def sigmoid_cross_entropy_with_logits(labels: Any = None, logits: Any = None, name: str | None = None) -> Tensor:
    """The cross-entropy between the probabilities `labels` and `sigmoid(logits)`, element by element."""
    labels, logits = _labels_and_logits(labels, logits)
    linear, curved = _softplus_parts(logits)
    return linear - logits * labels + curved


def weighted_cross_entropy_with_logits(labels: Any, logits: Any, pos_weight: Any, name: str | None = None) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, in which the term for the positive class counts `pos_weight` times."""
    labels, logits = _labels_and_logits(labels, logits)
    linear, curved = _softplus_parts(-logits)
    return (1 - labels) * logits + (1 + (pos_weight - 1) * labels) * (linear + curved)


def log_poisson_loss(targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None) -> Tensor:
    """The negative log-likelihood of counts under Poisson rates of `exp(log_input)`.

    The term `log(targets!)` is left out unless `compute_full_loss` asks for Stirling's approximation of it.
    """
    targets, log_rates = _labels_and_logits(targets, log_input)
    loss = exp(log_rates) - log_rates * targets
    if not compute_full_loss:
        return loss
    trivial = (targets >= 0) & (targets <= 1)
    counts = logic.select(trivial, 1, targets)
    return loss + logic.select(trivial, 0, counts * log(counts) - counts + 0.5 * log(2 * math.pi * counts))


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """Half the sum of the squares of all elements."""
    x = convert_to_tensor(t)
    if not x.dtype.is_floating:
        raise errors.also_as(errors.invalid(f"`l2_loss` needs floats, but got {x.dtype.name}."), TypeError)
    return reduce_sum(square(x)) * 0.5


def _replica_count() -> int:
    """The number of replicas whose gradients are summed in a training step."""
    return 1 if context.place is None else context.place.strategy.num_replicas_in_sync


def _weighted(losses: Tensor, sample_weight: Any) -> Tensor:
    dtype = dtypes.float64 if losses.dtype is dtypes.float64 else dtypes.float32
    weights = casting.cast(convert_to_tensor(sample_weight, dtype_hint=dtype), dtype)
    extra_axes = weights.ndim - losses.ndim if weights.ndim and losses.ndim else 0
    if None in (weights.ndim, losses.ndim):
        own, wanted = shaping.rank(weights), shaping.rank(losses)
        rank = select((own > 0) & (wanted > 0) & (abs(own - wanted) < 2), wanted, own)
        weights = shaping.reshape(weights, concat([shaping.shape(weights), [1]], 0)[:rank])
    elif extra_axes == 1:
        weights = shaping.reshape(weights, shaping.shape(weights)[:-1])
    elif extra_axes == -1:
        weights = weights[..., None]
    return casting.cast(casting.cast(losses, dtype) * weights, losses.dtype)


def _batch_size(value: Any) -> Tensor:
    size = convert_to_tensor(value)
    if not size.dtype.is_integer:
        raise TypeError(f"`global_batch_size` must be an integer, but has dtype {size.dtype.name}.")
    if size.ndim:
        raise ValueError(f"`global_batch_size` must be a scalar, but has shape {size.shape}.")
    known = get_static_value(size)
    if known is None or known < 0:
        debugging.assert_non_negative(size, message="`global_batch_size` cannot be negative.")
    return size


def compute_average_loss(per_example_loss: Any, sample_weight: Any = None, global_batch_size: Any = None) -> Tensor:
    """The weighted sum of the losses, divided by the number of examples on all replicas. An empty batch gives 0."""
    losses = convert_to_tensor(per_example_loss)
    if sample_weight is not None:
        losses = _weighted(losses, sample_weight)
    if global_batch_size is None:
        if losses.ndim == 0:
            raise ValueError("`per_example_loss` is a scalar. Pass a loss for each example, or `global_batch_size`.")
        count = size_along(losses, 0) * _replica_count()
    else:
        count = _batch_size(global_batch_size)
    total = reduce_sum(losses)
    total = casting.cast(total, dtypes.float64) if total.dtype.is_integer else total
    return divide_no_nan(total, casting.cast(count, total.dtype))


def scale_regularization_loss(regularization_loss: Any) -> Tensor:
    """The sum of the losses, divided among the replicas so that it counts once in a training step."""
    return reduce_sum(regularization_loss) / _replica_count()
