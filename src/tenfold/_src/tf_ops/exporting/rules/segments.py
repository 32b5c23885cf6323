"""Reductions over segments, and the checks that go with counting."""

from __future__ import annotations

import math
from collections.abc import Callable

import tenfold as tf
from tenfold._src.core.errors import InvalidArgumentError
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as

written_as(SegmentSum="UnsortedSegmentSum", SegmentProduct="UnsortedSegmentProd")


def _extremum(name: str, identity: float) -> Callable[..., Tensor]:
    def reduce(data: Tensor, ids: Tensor, count: Tensor) -> Tensor:
        found = getattr(raw, name)(data, ids, count)
        if data.dtype.is_integer:
            return found
        # TensorFlow starts from the last finite number, where tenfold starts from infinity.
        infinities = raw.UnsortedSegmentSum(tf.where(tf.equal(data, identity), data, math.nan), ids, count)
        return tf.where(tf.math.is_nan(infinities), found, infinities + identity)

    return reduce


rule("SegmentMax")(_extremum("UnsortedSegmentMax", -math.inf))
rule("SegmentMin")(_extremum("UnsortedSegmentMin", math.inf))


@rule("SegmentSpread")
def spread(totals: Tensor, ids: Tensor) -> Tensor:
    sizes = tf.shape(totals, ids.dtype)
    zeros = tf.zeros(tf.concat([tf.ones([1], ids.dtype), sizes[1:]], 0), totals.dtype)
    return tf.gather(tf.concat([totals, zeros], 0), tf.where(ids < 0, sizes[0], tf.minimum(ids, sizes[0])))


@rule("SegmentCount")
def count(ids: Tensor) -> Tensor:
    fail_unless(ids >= 0, InvalidArgumentError, "Sorted segment ids cannot be negative, but one is {}.", ids)
    earlier, later = ids[:-1], ids[1:]
    fail_unless(
        earlier <= later, InvalidArgumentError, "Segment ids must not decrease, but {} follows {}.", later, earlier
    )
    return tf.maximum(tf.reduce_max(ids), -1) + 1


@rule("Provided")
def provided(x: Tensor, ok: Tensor, detail: Tensor, *, message: str) -> Tensor:
    fail_unless(ok, InvalidArgumentError, message, detail)
    return raw.Identity(x)
