"""Linear algebra."""

from __future__ import annotations

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.table import entry, same_as

same_as(MatrixBandPart=tf.linalg.band_part)


@entry("Einsum")
def einsum(inputs: list[Tensor], *, equation: str) -> Tensor:
    return tf.einsum(equation, *inputs)
