"""The product of two sparse matrices, which Keras asks for in three steps. The middle form is a `SparseTensor` too."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.ops.math.matmul import exact_matmul


def sparse_tensor_to_csr_sparse_matrix(indices: Any, values: Any, dense_shape: Any) -> tf.SparseTensor:
    return tf.SparseTensor(indices, values, dense_shape)


def sparse_matrix_sparse_mat_mul(a: tf.SparseTensor, b: tf.SparseTensor, type: Any) -> tf.SparseTensor:
    """It has an entry wherever two entries meet, even if they sum to zero. The work is done on dense matrices."""
    product = exact_matmul(tf.sparse.to_dense(a), tf.sparse.to_dense(b))
    left, right = [tf.sparse.to_dense(each.with_values(tf.ones_like(each.values, tf.float32))) for each in (a, b)]
    places = tf.where(tf.matmul(left, right) > 0)
    return tf.SparseTensor(places, tf.gather_nd(product, places), tf.shape(product, tf.int64))


def csr_sparse_matrix_to_sparse_tensor(sparse_matrix: tf.SparseTensor, type: Any) -> tf.SparseTensor:
    return sparse_matrix
