import numpy as np
from op_table.sample import Sample, floats, ints

START = floats([[1, 2], [3, 4], [5, 6]])
ROWS = floats([[2, 8], [4, 1], [0.5, 3]])
AT = ints([2, 0, 2])


def after(change):
    """The value of a variable that was made outside the graph, set to the first input, and then changed."""

    def function(tf, start, *others):
        with tf.init_scope():
            variable = tf.Variable(tf.zeros(START.shape, start.dtype))
        variable.assign(start)
        change(tf, variable, *others)
        return variable.read_value()

    return function


def written(name, change, others, expected=None, start=START, **options):
    # No gradient passes through an assignment, though the result does depend on the inputs.
    return Sample(name, after(change), [start, *others], expected, smooth=False, **options)


def scatter(method):
    return lambda tf, v, values, indices: getattr(v, method)(tf.IndexedSlices(values, indices))


def scatter_nd(method):
    return lambda tf, v, values, indices: getattr(v, method)(indices, values)


def gradient_of_reads(tf, x):
    with tf.init_scope():
        variable = tf.Variable(tf.zeros([3, 2], x.dtype))
    variable.assign(x)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(variable * variable) + tf.reduce_sum(variable.sparse_read([1]))
    variable.assign(x * 0)
    return tape.gradient(total, variable), variable.gather_nd([[0, 1]])


def local_variable(tf, x):
    return tf.Variable(x * 2).assign_add(x).read_value()


def has_value(tf, x):
    return tf.raw_ops.VarIsInitializedOp(resource=tf.Variable(x).handle)


IAE = "InvalidArgumentError"
SAMPLES = [
    written("assign", lambda tf, v, x: v.assign(x), [ROWS], ROWS),
    written("assign_add", lambda tf, v, x: v.assign_add(x), [ROWS], START + ROWS),
    written("assign_sub", lambda tf, v, x: v.assign_sub(x).assign_sub(x), [ROWS], START - 2 * ROWS),
    written("assign_row", lambda tf, v, x, i: v[i].assign(x), [floats([7, 8]), ints(-2)], [[1, 2], [7, 8], [5, 6]]),
    written("assign_broadcast", lambda tf, v, x: v[::2, 1].assign(x), [floats(9)], [[1, 9], [3, 4], [5, 9]]),
    written("scatter_add", scatter("scatter_add"), [ROWS, AT], [[5, 3], [3, 4], [7.5, 17]]),
    written("scatter_sub", scatter("scatter_sub"), [ROWS, AT], [[-3, 1], [3, 4], [2.5, -5]]),
    written("scatter_mul", scatter("scatter_mul"), [ROWS, AT], [[4, 2], [3, 4], [5, 144]]),
    written("scatter_div", scatter("scatter_div"), [ROWS, AT], [[0.25, 2], [3, 4], [5, 0.25]]),
    written("scatter_min", scatter("scatter_min"), [ROWS, AT], [[1, 1], [3, 4], [0.5, 3]]),
    written("scatter_max", scatter("scatter_max"), [ROWS, AT], [[4, 2], [3, 4], [5, 8]]),
    written("scatter_scalar", scatter("scatter_update"), [floats(9), AT], [[9, 9], [3, 4], [9, 9]]),
    written(
        "scatter_div_truncates",
        scatter("scatter_div"),
        [ints([[2, 2], [2, 2]]), ints([2, 2])],
        [[1, 2], [3, 4], [1, -1]],
        start=ints([[1, 2], [3, 4], [7, -7]]),
    ),
    written(
        "scatter_nd_add",
        scatter_nd("scatter_nd_add"),
        [floats([1, 2]), ints([[1, 0], [1, 0]])],
        [[1, 2], [6, 4], [5, 6]],
        any_size=False,
    ),
    written(
        "batch_scatter_update",
        scatter("batch_scatter_update"),
        [floats([[7], [8], [9]]), ints([[1], [0], [1]])],
        [[1, 7], [8, 4], [5, 9]],
    ),
    written("scatter_nd_max", lambda tf, v, x: v.scatter_nd_max([[2, 0]], x), [floats([9])], [[1, 2], [3, 4], [9, 6]]),
    written("step_does_not_broadcast", lambda tf, v, x: v.assign_add(x), [floats([1, 1])], raises=IAE),
    written("assign_other_shape", lambda tf, v, x: v.assign(x), [floats([1, 1])], raises="ValueError"),
    written("assign_other_dtype", lambda tf, v, x: v.assign(x), [np.int32(START)], raises="ValueError"),
    written("scatter_out_of_range", scatter("scatter_add"), [ROWS, ints([0, -1, 1])], raises=IAE),
    Sample("reads", gradient_of_reads, [START], [[[2, 4], [7, 9], [10, 12]], [0]], smooth=False),
    Sample("has_value", has_value, [START], True, smooth=False, compiles=False),
    Sample("local", local_variable, [START], START * 3, smooth=False, compiles=False),
]
