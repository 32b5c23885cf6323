"""Looking up rows of an embedding table."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.conversion import convert_index
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import gather
from tenfold._src.ops.array.shards import gather_rows
from tenfold._src.ops.math import clipping


@overloadable
def embedding_lookup(params: Any, ids: Any, max_norm: Any = None, name: str | None = None) -> Tensor:
    """The rows `ids` of the table `params`, each scaled down to a length of `max_norm` if it is longer.

    A list of tensors is one table in shards, each of which continues where the one before ends.
    """
    shards = params if isinstance(params, list) else [params]
    if params is None or not shards:
        raise ValueError(f"`params` must be a table, or a list of its shards, but got {params!r}.")
    ids = convert_index(ids, "`ids`")
    rows = gather.gather(shards[0], ids) if len(shards) == 1 else gather_rows(shards, ids)
    if max_norm is None:
        return rows
    if rows.ndim is None:
        raise ValueError("`max_norm` needs the ranks of `params` and `ids` while tracing. Use `tf.ensure_shape`.")
    return clipping.clip_by_norm(rows, max_norm, axes=list(range(ids.ndim, rows.ndim)))
