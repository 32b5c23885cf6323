"""Ragged tensors in variants. They stay tensors until a dataset takes them, so `map_fn` over them has gradients."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.variants import ToVariant
from tenfold._src.ops.ragged.padding import PadRows
from tenfold._src.ops.ragged.partition import greatest
from tenfold._src.tf_ops.flow.columns import Column
from tenfold._src.tf_ops.flow.lists import Kind, List
from tenfold._src.tf_ops.flow.variants import Variant, form_of


@dataclasses.dataclass(frozen=True, eq=False)
class Ragged(Variant):
    """One variant or, `by_row`, a vector of them. The components are the flat values and the nested row splits."""

    components: tuple[Tensor, ...]
    by_row: bool = False

    @property
    def static(self) -> bool:
        return self.by_row

    def parts(self, static: bool) -> Mapping[Any, Any]:
        return dict(enumerate(self.components))

    @classmethod
    def of(cls, static: bool, parts: Mapping[Any, Any]) -> Self:
        return cls(tuple(parts.values()), static)

    def __add__(self, other: Any) -> Ragged:
        return Ragged((self.components[0] + other.components[0], *self.components[1:]), self.by_row)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return apply(ToVariant, *self.components, is_sparse=False, by_row=self.by_row)

    def rows(self) -> List:
        values, bounds, *inner = self.components
        columns = {}
        for level, splits in enumerate(inner, 1):
            lengths, starts = bounds[1:] - bounds[:-1] + 1, bounds[:-1, None]
            places = tf.minimum(starts + tf.range(greatest(lengths)), bounds[1:, None])
            columns[(level,)] = Column.of_padded(tf.gather(splits, places) - tf.gather(splits, starts), lengths)
            bounds = tf.gather(splits, bounds)
        lengths = bounds[1:] - bounds[:-1]
        padded = apply(PadRows, values, tf.zeros([], values.dtype), bounds, greatest(lengths))
        item = form_of(Ragged((values, *inner)))
        return List(
            Kind(item, ()), tf.size(lengths, dtypes.int32), {(0,): Column.of_padded(padded, lengths), **columns}
        )
