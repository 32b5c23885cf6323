import numpy as np
from op_table.sample import floats, ints, normal
from tf_ops.call import Call

X, TIED = normal(2, 5), floats([[1, 3, 3, 0], [2, 2, 2, 5]])
EDGES = floats([[0, 1, 1, 4], [2, 2, 3, 9]])

CALLS = [
    Call("TopKV2", TIED, ints(3), index_type="int64"),
    Call("TopKV2", X, 6).where(raises=True),
    Call("ApproxTopK", X, k=2),
    Call("NthElement", TIED, 2),
    Call("NthElement", X, ints(1), reverse=True),
    Call("NthElement", ints([4, 1, 3]), 0),
    Call("NthElement", X, 5).where(raises=True),
    Call("NthElement", X, -1, reverse=True).where(raises=True),
    Call("InTopK", TIED, ints([2, 0]), k=1),
    Call("InTopKV2", TIED, ints([0, 7], "int64"), 3),
    Call("LowerBound", EDGES, TIED),
    Call("UpperBound", EDGES, TIED, out_type="int64"),
    Call("Bucketize", floats([[-1, 0, 0.5], [1, 7, np.nan]]), boundaries=[0, 1, 1, 2.5]),
    Call("Bucketize", ints([0, 2, 3, 2**24 + 3], "int64"), boundaries=[0, 2.5, 2**24 + 4]),
    Call("Bucketize", floats([0.1, 0.2], "float64"), boundaries=[0.1]),
    Call("Bucketize", X, boundaries=[]),
    Call("Bucketize", X, boundaries=[1, 0]).where(raises=True),
    Call("InvertPermutation", ints([2, 0, 1])),
]
