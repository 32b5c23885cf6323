"""Looking up rows of an embedding table."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from tenfold.core.conversion import convert_index, convert_to_tensor
from tenfold.core.overloads import overloadable
from tenfold.core.tensor import Tensor
from tenfold.ops import arithmetic, casting, clipping, gather, masking, shaping, sorting, stacking
from tenfold.ops.stacking import size_along


def _gather_from_shards(shards: Sequence[Tensor], ids: Tensor) -> Tensor:
    """Each shard is read apart, so that its gradient holds only the rows that it gave."""
    flat = shaping.reshape(ids, [-1])
    sizes = [casting.cast(size_along(shard, 0), ids.dtype) for shard in shards[:-1]]
    starts = list(itertools.accumulate(sizes))
    # An id that is out of range goes to the first or the last shard, which refuses it.
    owners = arithmetic.add_n([casting.cast(flat >= start, ids.dtype) for start in starts])
    rows, places = [], []
    for number, (shard, start) in enumerate(zip(shards, [0, *starts], strict=True)):
        places.append(masking.where(owners == number)[:, 0])
        rows.append(gather.gather(shard, gather.gather(flat, places[-1]) - start))
    order = sorting.argsort(stacking.concat(places, 0))
    return gather.gather(stacking.concat(rows, 0), shaping.reshape(order, shaping.shape(ids)))


@overloadable
def embedding_lookup(params: Any, ids: Any, max_norm: Any = None, name: str | None = None) -> Tensor:
    """The rows `ids` of the table `params`, each scaled down to a length of `max_norm` if it is longer.

    A list of tensors is one table in shards, each of which continues where the one before ends.
    """
    shards = params if isinstance(params, list) else [params]
    if params is None or not shards:
        raise ValueError(f"`params` must be a table, or a list of its shards, but got {params!r}.")
    ids = convert_index(ids, "`ids`")
    if len(shards) == 1:
        rows = gather.gather(shards[0], ids)
    else:
        rows = _gather_from_shards([convert_to_tensor(shard) for shard in shards], ids)
    if max_norm is None:
        return rows
    if rows.ndim is None:
        raise ValueError("`max_norm` needs the ranks of `params` and `ids` while tracing. Use `tf.ensure_shape`.")
    return clipping.clip_by_norm(rows, max_norm, axes=list(range(ids.ndim, rows.ndim)))
