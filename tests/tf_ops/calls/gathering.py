import numpy as np
from op_table.sample import floats, ints, normal
from tf_ops.call import Call

X, PLACES, ASTRAY = normal(3, 4), ints([[2], [0], [2]]), ints([[0, 1], [3, 0], [-1, 2]], "int64")
ROWS = ints([[1, 0, 1], [1, 0, 1], [2, 0, 2]])
SCATTERS = ["TensorScatterAdd", "TensorScatterSub", "TensorScatterMin", "TensorScatterMax", "TensorScatterUpdate"]

CALLS = [
    Call("Gather", X, ints([[2, 0]])),
    Call("GatherV2", X, ints([3, 0], "int16"), ints(-1)),
    Call("GatherV2", normal(3, 2, 4), PLACES, 2, batch_dims=1),
    Call("GatherV2", X, PLACES, 1, batch_dims=-1),
    Call("GatherV2", X, PLACES, 0, batch_dims=1).where(raises=True),
    Call("GatherV2", X, ints([-1]), 0).where(raises=True),
    Call("GatherNd", X, PLACES),
    Call("GatherNd", X, ASTRAY, bad_indices_policy="IGNORE"),
    Call("GatherNd", X, ASTRAY).where(raises=True),
    Call("ScatterNd", PLACES, X, ints([4, 4])),
    Call("ScatterNd", ASTRAY, normal(3), ints([3, 4], "int64"), bad_indices_policy="IGNORE"),
    Call("ScatterNdNonAliasingAdd", X, PLACES, normal(3, 4, seed=1)),
    *[Call(op, X, PLACES, normal(3, 4, seed=1)) for op in SCATTERS],
    Call("TensorScatterAdd", X, ASTRAY, normal(3), bad_indices_policy="IGNORE").where(gradient=False),
    Call("TensorScatterUpdate", X, ASTRAY, normal(3)).where(raises=True),
    *[Call(op, X, ints([4, -1]), normal(2, 4)) for op in ("InplaceAdd", "InplaceSub", "InplaceUpdate")],
    Call("Where", floats([[0, 1], [2, 0]])),
    Call("UnravelIndex", ints([5, 7]), ints([3, 3])),
    Call("DynamicPartition", X, ints([2, 0, 2]), num_partitions=3),
    Call("DynamicStitch", [ints([2, 0]), ints(1)], [normal(2, 3), normal(3)]),
    Call("ParallelDynamicStitch", [ints([1]), ints([0])], [normal(1), normal(1, seed=1)]),
    Call("Unique", np.array([b"b", b"a", b"b"], object), out_idx="int64"),
    Call("UniqueWithCounts", ints([4, 1, 4])),
    Call("UniqueV2", ROWS, [0]),
    Call("UniqueV2", ints([4, 1, 4]), ints([])),
    Call("UniqueWithCountsV2", ROWS, ints([-1], "int64"), out_idx="int64"),
    Call("ListDiff", ints([1, 2, 3, 2, 5]), ints([3, 9, 1, 3]), out_idx="int64"),
]
