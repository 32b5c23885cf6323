import numpy as np
from op_table.sample import Sample, integers, normal

IAE = "InvalidArgumentError"
COMPLEX = [normal(2, 3, 2, dtype="complex64"), normal(4, 3, dtype="complex64")]

SAMPLES = [
    Sample("operator", lambda tf, a, b: a @ b, [normal(2, 3), normal(3, 4)], np.matmul),
    Sample("batch_by_matrix", lambda tf, a, b: tf.matmul(a, b), [normal(2, 2, 7), normal(7, 4)], np.matmul),
    Sample("broadcast", lambda tf, a, b: tf.matmul(a, b), [normal(2, 1, 2, 3), normal(3, 3, 2)], np.matmul),
    Sample(
        "transposed",
        lambda tf, a, b: (tf.matmul(a, b, transpose_b=True), tf.matmul(b, b, transpose_a=True)),
        [normal(2, 2, 3), normal(4, 3)],
        lambda a, b: (a @ b.T, b.T @ b),
    ),
    Sample(
        "adjoints",
        lambda tf, a, b: tf.matmul(a, b, adjoint_a=True, adjoint_b=True),
        COMPLEX,
        lambda a, b: a.mT.conj() @ b.T.conj(),
    ),
    Sample("nothing_to_sum", lambda tf, a, b: a @ b, [normal(2, 2, 0), normal(0, 3)], np.zeros((2, 2, 3))),
    Sample("bfloat16", lambda tf, a: a @ a, [normal(3, 3, dtype="bfloat16")], smooth=False),
    Sample(
        "wider_output",
        lambda tf, a: tf.matmul(a, a, output_type=tf.int32),
        [integers(50, 100, 2, 2, dtype="int8")],
        lambda a: a.astype("int32") @ a,
    ),
    Sample("vectors", lambda tf, a: a @ a, [normal(3)], raises="ValueError"),
    Sample("inner_sizes_differ", lambda tf, a: a @ a, [normal(2, 3)], raises=IAE),
    Sample("batches_differ", lambda tf, a, b: a @ b, [normal(2, 2, 2), normal(3, 2, 2)], raises=IAE),
    Sample("dtypes_differ", lambda tf, a, b: tf.matmul(a, b), [normal(2, 2), integers(0, 3, 2, 2)], raises=IAE),
    Sample(
        "matvec",
        lambda tf, a, b: tf.linalg.matvec(a, b, transpose_a=True),
        [normal(3, 2), normal(4, 3)],
        lambda a, b: b @ a,
    ),
    Sample("matvec_of_vectors", lambda tf, a: tf.linalg.matvec(a, a), [normal(3)], raises="ValueError"),
    Sample("cross", lambda tf, a, b: tf.linalg.cross(a, b), [normal(2, 3), normal(2, 3, seed=1)], np.cross),
    Sample("cross_in_a_plane", lambda tf, a: tf.linalg.cross(a, a), [normal(2)], raises="FailedPreconditionError"),
]
