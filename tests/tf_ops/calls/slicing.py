import numpy as np
from op_table.sample import floats, ints, normal
from tf_ops.call import Call, Variable

X = normal(3, 4, 2)
# The bounds and masks of a subscript, and the shape of what it selects from X.
SUBSCRIPTS = [
    (([1], [3], [1]), {}, (2, 4, 2)),
    ((ints([0, 3]), ints([9, 0]), ints([2, -2])), {}, (2, 2, 2)),
    (([1, 1], [1, 1], [-1, 1]), {"begin_mask": 1, "end_mask": 3}, (3, 3, 2)),
    ((ints([-1, 1], "int64"), ints([0, 3], "int64"), ints([1, 1], "int64")), {"shrink_axis_mask": 1}, (2, 2)),
    (([0, 0, 1], [0, 0, 2], [1, 1, 1]), {"ellipsis_mask": 1, "new_axis_mask": 2, "shrink_axis_mask": 4}, (3, 4, 1)),
    (([0, 2], [0, 3], [1, 1]), {"new_axis_mask": 1, "shrink_axis_mask": 3, "begin_mask": 1}, (1, 4, 2)),
    (([2], [1], [1]), {}, (0, 4, 2)),
]


def as_list(bound):
    return np.asarray(bound).tolist()


def shape_for(bounds):
    return ints(X.shape, np.asarray(bounds[0]).dtype) if isinstance(bounds[0], np.ndarray) else list(X.shape)


CALLS = [
    Call("Slice", X, ints([1, 0, 1]), ints([-1, 2, 1])),
    Call("Slice", X, [1, 0, 0], [3, 1, 1]).where(raises=True),
    *[Call("StridedSlice", X, *bounds, **masks) for bounds, masks, _ in SUBSCRIPTS],
    Call("StridedSlice", X, ints([3]), [4], [1], shrink_axis_mask=1).where(raises=True),
    Call("StridedSlice", X, [0], [1], [0]).where(raises=True),
    Call("StridedSlice", X, [0, 0], [1, 1], [1, 1], ellipsis_mask=3).where(raises=True),
    *[Call("StridedSliceGrad", shape_for(at), *at, normal(*part), **masks) for at, masks, part in SUBSCRIPTS],
    *[Call("TensorStridedSliceUpdate", X, *at, normal(*part), **masks) for at, masks, part in SUBSCRIPTS[:5]],
    Call("TensorStridedSliceUpdate", X, [1], [3], [1], floats([5, 6])),
    *[
        Call("ResourceStridedSliceAssign", Variable(X), *map(as_list, at), normal(*part), **masks)
        for at, masks, part in SUBSCRIPTS[:5]
    ],
    Call("ResourceStridedSliceAssign", Variable(X), [1], [3], [1], 2.0),
]
