import numpy as np
from op_table.sample import floats, ints, normal
from tf_ops.call import Call


def longs(values):
    return ints(values, "int64")


def words(values):
    return np.array(values, "S").astype(object)


IN_GRAPHS = ["RaggedTensorToVariantGradient"]
A = longs([[0, 0], [0, 2], [2, 1], [2, 3]]), floats([1, -2, 3, 4]), longs([4, 4])
B = longs([[0, 2], [1, 1], [2, 1]]), floats([2, 5, -1]), longs([4, 4])
SHUFFLED = longs([[2, 3], [0, 2], [2, 1], [0, 0]]), *A[1:]
EMPTY = np.zeros((0, 2), "int64"), floats([]), longs([2, 3])
CUBE = longs([[0, 0, 1], [0, 1, 0], [1, 1, 0], [1, 1, 2]]), floats([1, 2, 3, 5]), longs([2, 2, 3])
IDS, OTHER_IDS = (A[0], longs([7, 3, 3, 3]), A[2]), (B[0], longs([3, 1, 4]), B[2])
WORDS = B[0], words(["a", "b", "c"]), B[2]
SPLITS, VALUES = longs([0, 2, 2, 5]), floats([1, 2, 3, 4, 5])
OUTER = longs([0, 1, 3])
CROSSED = [A[0], B[0]], [IDS[1], WORDS[1]], [A[2], B[2]], [words([["x", "y"]] * 4)]
HASHING = {"hashed_output": True, "out_type": "int64", "internal_type": "int64"}
JOINING = {"hashed_output": False, "num_buckets": 0, "hash_key": 0}


def deserialized(tf, packed):
    return tf.raw_ops.DeserializeSparse(serialized_sparse=packed, dtype=tf.float32)


def unpacked(rank, arrange=lambda tf, packed: packed):
    def unpack(tf, packed):
        return tf.raw_ops.RaggedTensorFromVariant(
            encoded_ragged=arrange(tf, packed), input_ragged_rank=-1, output_ragged_rank=rank, Tvalues=tf.float32
        )

    return unpack


def serialized(tf):
    return tf.io.serialize_many_sparse(tf.SparseTensor(*A))


CALLS = [
    Call("SparseToDense", A[0], A[2], A[1], floats(9)),
    Call("SparseToDense", ints([1, 3]), ints([5]), floats(2), floats(0)),
    Call("SparseToDense", ints(1), ints([3]), "a", "b"),
    Call("SparseToDense", SHUFFLED[0], A[2], A[1], 0.0, validate_indices=False),
    Call("SparseToDense", SHUFFLED[0], A[2], A[1], 0.0).where(raises=True),
    Call("SparseToDense", A[0], longs([2, 2]), A[1], 0.0, validate_indices=False).where(raises=True),
    Call("SparseReshape", A[0], A[2], longs([2, -1, 2])),
    Call("SparseReshape", EMPTY[0], EMPTY[2], [-1]),
    Call("SparseReshape", A[0], A[2], longs([3, 5])).where(raises=True),
    Call("SparseReorder", *SHUFFLED),
    Call("SparseReorder", A[0], B[1], A[2]).where(raises=True),
    Call("SparseConcat", *map(list, zip(A, B, strict=True)), concat_dim=-1),
    Call("SparseSlice", *A, longs([0, 1]), longs([3, 9])),
    Call("SparseSliceGrad", floats([5, 6]), A[0], longs([0, 1]), longs([[0, 1], [2, 0]])),
    Call("SparseSplit", 1, *A, num_split=3),
    Call("SparseFillEmptyRows", *A, floats(7)),
    Call("SparseFillEmptyRows", *SHUFFLED, floats(7)),
    Call("SparseFillEmptyRows", *EMPTY, floats(7)),
    Call("SparseFillEmptyRows", *WORDS, "none"),
    Call("SparseFillEmptyRows", A[0], A[1], longs([2, 4]), 0.0).where(raises=True),
    Call("SparseFillEmptyRowsGrad", longs([3, 0]), VALUES),
    Call("SparseAdd", *A, *B, 0.0),
    Call("SparseAdd", *A, *B, floats(1.5)),
    Call("SparseAddGrad", floats([1, 2, 3]), A[0], B[0], longs([[0, 0], [1, 1], [2, 1]])),
    Call("SparseTensorDenseAdd", ints(A[0]), A[1], ints(A[2]), normal(4, 4)),
    Call("SparseSparseMaximum", *A, *B),
    Call("SparseSparseMinimum", *A, *B),
    Call("SparseDenseCwiseAdd", *A, normal(4, 1)),
    Call("SparseDenseCwiseMul", *A, normal(4)),
    Call("SparseDenseCwiseDiv", *A, floats([[1, 2, 3, 4]])),
    Call("SparseDenseCwiseDiv", *IDS, longs([-2, 2, 3, 4])),
    *[
        Call(f"SparseReduce{kind}", *CUBE, axes, keep_dims=keep)
        for kind in ("Sum", "Max", "SumSparse", "MaxSparse")
        for axes, keep in (([-1], False), ([0, 2], True))
    ],
    Call("SparseReduceSum", *CUBE, ints([0, 1, 2])),
    Call("SparseReduceSum", *CUBE, ints([])),
    Call("SparseSoftmax", *CUBE),
    Call("SparseSoftmax", *SHUFFLED).where(gradient=False),
    Call("SparseTensorDenseMatMul", *A, normal(4, 2)),
    Call("SparseTensorDenseMatMul", ints(A[0]), *A[1:], normal(3, 4), adjoint_a=True, adjoint_b=True),
    Call("EditDistance", *IDS, *OTHER_IDS),
    Call("EditDistance", *IDS, *OTHER_IDS, normalize=False),
    Call("DenseToDenseSetOperation", ints([[3, 1, 3], [2, 2, 4]]), ints([[0], [4]]), set_operation="b-a"),
    Call("DenseToSparseSetOperation", words([["a", "z"]] * 4), *WORDS, set_operation="a-b"),
    Call("SparseToSparseSetOperation", *IDS, *OTHER_IDS, set_operation="union"),
    Call("SparseToSparseSetOperation", *IDS, *OTHER_IDS, set_operation="intersection"),
    Call("SetSize", *IDS),
    Call("DenseCountSparseOutput", ints([[1, 1, 4], [0, 9, 1]]), longs([]), binary_output=False, maxlength=5),
    Call("DenseCountSparseOutput", ints([1, 1, 4]), floats([1, 2, 3]), binary_output=False, minlength=7),
    Call("SparseCountSparseOutput", *IDS, A[1], binary_output=False),
    Call("RaggedCountSparseOutput", SPLITS, ints([1, 1, 0, 2, 0]), floats([]), binary_output=True),
    Call("SparseCross", *([each] for each in WORDS), CROSSED[3], out_type="string", internal_type="string", **JOINING),
    Call("SparseCross", *CROSSED, num_buckets=0, hash_key=0, **HASHING),
    Call("SparseCross", [], [], [], [longs([[1], [-2]]), words([["a"], ["b"]])], num_buckets=9, hash_key=-5, **HASHING),
    Call("SparseCrossV2", *CROSSED, "+"),
    *[
        Call(
            "RaggedCross",
            [words(["p", "q", "r"])],
            [ints([0, 2, 2, 3, 3])],
            *([each] for each in IDS),
            [longs([[1], [2], [3], [4]])],
            input_order="DRS",
            out_row_splits_type="int32",
            **options,
        )
        for options in (
            {"out_values_type": "string", **JOINING},
            {"out_values_type": "int64", "hashed_output": True, "num_buckets": 1000, "hash_key": 3},
        )
    ],
    Call("SerializeSparse", *A).where(then=deserialized, gradient=False),
    Call("SerializeSparse", *A, out_type="variant").where(then=deserialized, gradient=False),
    Call("SerializeManySparse", *A).where(then=deserialized, gradient=False),
    Call("SerializeManySparse", *CUBE, out_type="variant").where(then=deserialized, gradient=False),
    Call("DeserializeManySparse", serialized, dtype="float32"),
    Call("DeserializeSparse", lambda tf: tf.reshape(serialized(tf), [2, 2, 3]), dtype="float32"),
    Call("RaggedTensorToTensor", -1, VALUES, 0.0, [SPLITS], row_partition_types=["ROW_SPLITS"]),
    Call("RaggedTensorToTensor", [4, -1], VALUES, floats(9), [SPLITS], row_partition_types=["ROW_SPLITS"]),
    Call(
        "RaggedTensorToTensor",
        longs([-1, 3, 2, -1]),
        normal(5, 2),
        floats([8, 9]),
        [OUTER, SPLITS],
        row_partition_types=["ROW_SPLITS"] * 2,
    ),
    Call(
        "RaggedTensorToTensor",
        -1,
        words(["a", "b", "c"]),
        "",
        [longs(3), longs([0, 0, 1]), longs([0, 0, 1])],
        row_partition_types=["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"],
    ),
    Call("RaggedTensorToSparse", [OUTER, SPLITS], normal(5, 2)),
    Call("RaggedTensorToSparse", [longs([0, 2, 9])], VALUES).where(raises=True),
    Call("RaggedGather", [SPLITS], VALUES, ints([2, 0, 2]), OUTPUT_RAGGED_RANK=1),
    Call("RaggedGather", [OUTER, SPLITS], normal(5, 2), longs([[1, 0], [1, 1]]), OUTPUT_RAGGED_RANK=3),
    Call("RaggedGather", [OUTER, SPLITS], VALUES, ints(1), OUTPUT_RAGGED_RANK=1),
    Call("RaggedGather", [SPLITS], VALUES, ints([3]), OUTPUT_RAGGED_RANK=1).where(raises=True),
    Call("RaggedRange", ints([0, 5, 9]), ints(4), ints([1, 1, -2]), Tsplits="int32"),
    Call("RaggedRange", floats(0), floats(1), floats(0.3)),
    Call("RaggedFillEmptyRows", longs([0, 0, 2, 2, 2]), VALUES, longs(4), floats(7)),
    Call("RaggedFillEmptyRowsGrad", longs([0, 3]), VALUES),
    Call("RaggedTensorToVariant", [OUTER, SPLITS], VALUES, batched_input=True).where(then=unpacked(2), gradient=False),
    Call("RaggedTensorToVariant", [SPLITS], VALUES, batched_input=False).where(then=unpacked(1), gradient=False),
    Call("RaggedTensorToVariant", [SPLITS], normal(5, 2), batched_input=True).where(
        then=unpacked(2, lambda tf, packed: tf.stack([packed, packed])), gradient=False
    ),
    Call(
        "RaggedTensorFromVariant",
        lambda tf: tf.raw_ops.RaggedTensorToVariant(rt_nested_splits=[], rt_dense_values=VALUES, batched_input=False),
        input_ragged_rank=0,
        output_ragged_rank=0,
        Tvalues="int32",
    ).where(raises=True),
]
