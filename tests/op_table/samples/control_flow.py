import numpy as np
from op_table.sample import Sample, floats, ints, normal

ROWS, VECTOR = normal(4, 3), normal(3)


def halve_until_small(tf, x):
    return tf.while_loop(lambda x, n: tf.reduce_sum(x * x) > 0.1, lambda x, n: (tf.sin(x) * 0.5, n + 1), (x, 0))


def grow(tf, x):
    loop = tf.while_loop(
        lambda v: tf.size(v) < 10, lambda v: (tf.concat([v, v * v], 0),), (x,), (tf.TensorShape([None]),)
    )
    return loop[0]


def running_sums(tf, x, **options):
    def step(i, total, sums):
        return i + 1, total + x[i] ** 2, sums.write(i, total + x[i] ** 2)

    sums = tf.TensorArray(x.dtype, **(options or {"size": tf.shape(x)[0]}))
    return tf.while_loop(lambda i, *_: i < tf.shape(x)[0], step, (0, tf.zeros_like(x[0]), sums))[2].stack()


def uneven(tf, x):
    pieces = tf.TensorArray(x.dtype, 3, infer_shape=False).write(0, x[:1]).write(1, x[1:] * x[1:]).write(2, x)
    return pieces.concat(), pieces.read(1)


def reordered(tf, x):
    slots = tf.TensorArray(x.dtype, 4, clear_after_read=False).scatter([3, 0, 2, 1], x)
    return slots.gather([1, 3]), slots.size(), tf.TensorArray(x.dtype, 4).unstack(x).read(2)


def clipped_identity(tf, x):
    return tf.custom_gradient(lambda y: (y * y, lambda upstream: tf.clip_by_value(upstream * y, -0.1, 0.1)))(x)


def on_host(tf, x):
    return tf.py_function(lambda y: tf.sin(y) * y, [x], x.dtype)


def forward_derivative(tf, x):
    with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as forward:
        y = tf.sin(x) * x
    return forward.jvp(y)


def jacobians(tf, x):
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.sin(x[:, :2]) * x[:, 1:]
    return tape.jacobian(y, x), tape.batch_jacobian(y, x)


def appended(tf, x):
    @tf.function
    def squares(rows):
        found = []
        for row in rows:
            found.append(row * row)
        return tf.stack(found)

    return squares(x)


def uneven_items(tf, x):
    @tf.function
    def side_by_side(rows):
        found = [rows[:, :1]]
        turn = tf.constant(0)
        while turn < 2:
            found.append(tf.concat([found[-1], found[0]], 1) * rows[0, 0])
            turn += tf.size(found[0][0])
        return tf.concat(found, 1)

    return side_by_side(x)


SAMPLES = [
    Sample(
        "uneven_items",
        uneven_items,
        [floats([[2, 5], [3, 7]])],
        [[2, 4, 4, 8, 8, 4], [3, 6, 6, 12, 12, 6]],
        compiles=False,
        has_no_form=True,
        differs="TensorFlow cannot stage this",
    ),
    Sample("appended_in_loop", appended, [ROWS], ROWS**2, differs="TensorFlow cannot stage this"),
    Sample(
        "cond",
        lambda tf, x: tf.cond(x[0] > 0, lambda: x * tf.sin(x), lambda: -x),
        [floats([1, 2])],
        lambda x: x * np.sin(x),
    ),
    Sample(
        "case",
        lambda tf, x: tf.case([(x[0] > 5, lambda: x), (x[0] > 0, lambda: x * x)], lambda: -x),
        [floats([1, 2])],
        [1, 4],
    ),
    Sample(
        "switch_default",
        lambda tf, x, i: tf.switch_case(i, [lambda: x, lambda: -x], lambda: x * x),
        [VECTOR, ints(7)],
        VECTOR**2,
    ),
    Sample("while_until_small", halve_until_small, [VECTOR], compiles=False),
    Sample("while_growing", grow, [floats([0.5, 2, 1])], compiles=False),
    Sample("array_in_counted_loop", running_sums, [ROWS], np.cumsum(ROWS**2, 0)),
    Sample(
        "array_that_grows",
        lambda tf, x: running_sums(tf, x, size=0, dynamic_size=True),
        [ROWS],
        np.cumsum(ROWS**2, 0),
        compiles=False,
    ),
    Sample("array_uneven", uneven, [floats([1, 2, 3])], [[1, 4, 9, 1, 2, 3], [4, 9]], compiles=False),
    Sample("array_reordered", reordered, [ROWS], [ROWS[[3, 0]], 4, ROWS[2]]),
    Sample(
        "array_past_the_end",
        lambda tf, x, i: tf.TensorArray(x.dtype, 2).write(i, x).stack(),
        [VECTOR, ints(2)],
        raises="OutOfRangeError",
    ),
    Sample("scan", lambda tf, x: tf.scan(lambda a, b: a * b, x), [ROWS], np.cumprod(ROWS, 0)),
    Sample(
        "scan_reversed",
        lambda tf, x, s: tf.scan(lambda a, b: a * b, x, s, reverse=True),
        [ROWS, VECTOR],
        np.cumprod(ROWS[::-1], 0)[::-1] * VECTOR,
    ),
    Sample(
        "folds",
        lambda tf, x: (tf.foldl(lambda a, b: a * b, x), tf.foldr(lambda a, b: a - b, x)),
        [ROWS],
        [ROWS.prod(0), ROWS[3] - ROWS[:3].sum(0)],
    ),
    Sample("map_fn", lambda tf, x, w: tf.map_fn(lambda row: row * w, x), [ROWS, VECTOR], ROWS * VECTOR),
    Sample(
        "vectorized_map",
        lambda tf, x, w: tf.vectorized_map(lambda row: tf.sin(row * w), x),
        [ROWS, VECTOR],
        np.sin(ROWS * VECTOR),
    ),
    Sample("custom_gradient", clipped_identity, [VECTOR], VECTOR**2, smooth=False),
    Sample(
        "recompute_grad", lambda tf, x: tf.recompute_grad(lambda y: y * tf.sin(y))(x), [VECTOR], VECTOR * np.sin(VECTOR)
    ),
    Sample("py_function", on_host, [VECTOR], VECTOR * np.sin(VECTOR), compiles=False, saves=False),
    Sample(
        "numpy_function",
        lambda tf, x: tf.numpy_function(np.flip, [x], x.dtype),
        [ints([1, 2])],
        [2, 1],
        compiles=False,
        saves=False,
    ),
    Sample("forward_mode", forward_derivative, [VECTOR], np.sin(VECTOR) + VECTOR * np.cos(VECTOR)),
    Sample("jacobians", jacobians, [normal(2, 3)]),
]
