"""The batched sparse products and the generated op that Spektral imports."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._compat.keras.sparse_products import sparse_matrix_sparse_mat_mul


class CSRSparseMatrix:
    """A sparse matrix, or a batch of them. It is kept as a `SparseTensor`."""

    def __init__(self, value: Any) -> None:
        self._matrix = tf.sparse.reorder(value) if isinstance(value, tf.SparseTensor) else tf.sparse.from_dense(value)
        self.shape, self.dtype = self._matrix.shape, self._matrix.dtype

    def to_sparse_tensor(self) -> tf.SparseTensor:
        return self._matrix

    def to_dense(self) -> tf.Tensor:
        return tf.sparse.to_dense(self._matrix)


def _sparse_by_dense(a: tf.SparseTensor, b: tf.Tensor) -> tf.Tensor:
    batch, row, column = a.indices[:, :-2], a.indices[:, -2:-1], a.indices[:, -1:]
    tf.debugging.assert_equal(
        tf.concat([a.dense_shape[:-2], a.dense_shape[-1:]], 0),
        tf.shape(b, tf.int64)[:-1],
        "The matrices of a product must agree in their batch and inner sizes.",
    )
    terms = a.values[:, None] * tf.gather_nd(b, tf.concat([batch, column], 1))
    product = tf.scatter_nd(
        tf.concat([batch, row], 1), terms, tf.concat([a.dense_shape[:-1], tf.shape(b, tf.int64)[-1:]], 0)
    )
    return tf.ensure_shape(product, a.shape[:-1].concatenate(b.shape[-1:]))


def matmul(a: Any, b: Any) -> Any:
    """The product of matrices or of batches of them. It is sparse if both are."""
    if isinstance(a, CSRSparseMatrix) and isinstance(b, CSRSparseMatrix):
        return CSRSparseMatrix(sparse_matrix_sparse_mat_mul(a.to_sparse_tensor(), b.to_sparse_tensor(), a.dtype))
    if isinstance(a, CSRSparseMatrix):
        return _sparse_by_dense(a.to_sparse_tensor(), tf.convert_to_tensor(b, a.dtype))
    if isinstance(b, CSRSparseMatrix):
        flipped = tf.sparse.transpose(b.to_sparse_tensor(), [1, 0] if b.shape.rank == 2 else [0, 2, 1])
        return tf.linalg.matrix_transpose(_sparse_by_dense(flipped, tf.linalg.matrix_transpose(a)))
    return tf.matmul(a, b)


def sparse_reorder(input_indices: Any, input_values: Any, input_shape: Any, name: str | None = None) -> Any:
    """The indices and the values of a sparse tensor, in row-major order."""
    ordered = tf.sparse.reorder(tf.SparseTensor(input_indices, input_values, input_shape))
    return ordered.indices, ordered.values


NAMES: dict[str, dict[str, Any]] = {
    "tf.python.ops.gen_sparse_ops": {"sparse_reorder": sparse_reorder},
    "tf.python.ops.linalg.sparse.sparse": {"CSRSparseMatrix": CSRSparseMatrix, "matmul": matmul},
}
