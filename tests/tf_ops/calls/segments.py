import numpy as np
from op_table.sample import floats, ints, normal
from tf_ops.call import Call

X = normal(4, 2)
SORTED, UNSORTED, ROWS = ints([0, 0, 2, 2]), ints([2, -1, 0, 2], "int64"), ints([3, 1, 1, 0])
NO_WEIGHTS = np.zeros(0, np.float32)
VALUES, WEIGHTS = ints([1, 1, 5, 0]), floats([1, 2, 3, 4])
PLACES = ints([[0, 0], [0, 2], [2, 0], [2, 1]], "int64")
SPARSE = [f"SparseSegment{kind}" for kind in ("Sum", "Mean", "SqrtN")]

CALLS = [
    *[Call(f"Segment{kind}", X, SORTED) for kind in ("Sum", "Prod", "Mean", "Max", "Min")],
    Call("SegmentSum", X, ROWS).where(raises=True),
    *[Call(f"UnsortedSegment{kind}", X, UNSORTED, 4) for kind in ("Sum", "Prod", "Max", "Min")],
    Call("UnsortedSegmentSum", X, ROWS, ints(2)).where(raises=True),
    *[Call(op, X, ROWS, SORTED) for op in SPARSE],
    *[Call(f"{op}WithNumSegments", X, ROWS, SORTED, ints(5), sparse_gradient=True) for op in SPARSE],
    *[Call(f"{op}{suffix}", X[:3], ROWS, SORTED, 5) for op in SPARSE for suffix in ("Grad", "GradV2")],
    Call("SparseSegmentSum", X, ROWS + 1, SORTED).where(raises=True),
    Call("Bincount", VALUES, 3, NO_WEIGHTS),
    Call("Bincount", VALUES.reshape(2, 2), ints(7), WEIGHTS.reshape(2, 2)),
    Call("Bincount", -VALUES, 3, NO_WEIGHTS).where(raises=True),
    Call("DenseBincount", VALUES, 3, WEIGHTS),
    Call("DenseBincount", VALUES, 3, NO_WEIGHTS, binary_output=True),
    Call("DenseBincount", VALUES.reshape(2, 2).astype(np.int64), 3, WEIGHTS.reshape(2, 2)),
    Call("RaggedBincount", ints([0, 2, 2, 4], "int64"), VALUES, 3, WEIGHTS),
    Call("RaggedBincount", ints([0, 2, 2, 4], "int64"), VALUES, 3, NO_WEIGHTS, binary_output=True),
    Call("SparseBincount", PLACES, VALUES, ints([3, 3], "int64"), 3, WEIGHTS),
    Call("SparseBincount", ROWS[:, None].astype(np.int64), VALUES, ints([4], "int64"), 6, NO_WEIGHTS),
    Call("HistogramFixedWidth", X, floats([-1, 1]), 3, dtype="int64"),
]
