import numpy as np
from op_table.sample import Sample, floats, ints, normal

CUBE = normal(3, 4, 5)
SUBSCRIPTS = {
    "row": 1,
    "last": -1,
    "element": (2, -1, 0),
    "slices": np.s_[1:, :-1, 1:9],
    "strided": np.s_[::2, 1::2, ::3],
    "reversed": np.s_[::-1, 3:0:-2],
    "ellipsis": np.s_[..., 2],
    "new_axes": np.s_[None, 1, ..., None],
    "empty": np.s_[2:1],
}

SAMPLES = [
    *(Sample(name, lambda tf, x, s=s: x[s], [CUBE], CUBE[s]) for name, s in SUBSCRIPTS.items()),
    Sample("tensor_index", lambda tf, x, i: x[i], [CUBE, ints(2)], CUBE[2]),
    Sample("negative_tensor_index", lambda tf, x, i: x[::-2, i, 1:], [CUBE, ints(-3, "int64")], CUBE[::-2, -3, 1:]),
    Sample("two_reads", lambda tf, x, i: x[i] * x[i - 1] + x[0], [CUBE, ints(1)], CUBE[1] * CUBE[0] + CUBE[0]),
    Sample("tensor_bounds", lambda tf, x, i: x[:, i : i + 2], [CUBE, ints(1)], CUBE[:, 1:3], compiles=False),
    Sample("bounds_from_shape", lambda tf, x: x[:, : tf.shape(x)[0]], [CUBE], CUBE[:, :3]),
    Sample("list_means_tuple", lambda tf, x: x[[0, 1]], [CUBE], CUBE[0, 1]),
    Sample("strings", lambda tf, x: x[1], [np.array([b"a", b"b\0"], object)], np.array(b"b\0", object), compiles=False),
    Sample("past_the_end", lambda tf, x: x[5], [floats([1, 2, 3])], raises="InvalidArgumentError"),
    Sample("tensor_past_the_end", lambda tf, x, i: x[i], [floats([1, 2, 3]), ints(3)], raises="InvalidArgumentError"),
    Sample("too_many_indices", lambda tf, x: x[0, 0], [floats([1, 2, 3])], raises="InvalidArgumentError"),
    Sample("vector_index", lambda tf, x, i: x[i], [CUBE, ints([0, 1])], raises="TypeError"),
]
