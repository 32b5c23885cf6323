import numpy as np
from op_table.sample import Sample, floats, normal

inf, nan = np.inf, np.nan
X, ROWS = normal(2, 3), floats([[3, 4], [0.3, 0.4]])


def by_global_norm(limit):
    return lambda tf, *tensors: tf.clip_by_global_norm(tensors, limit)


SAMPLES = [
    Sample(
        "by_value",
        lambda tf, x, low: tf.clip_by_value(x, low, 0.5),
        [X, floats([-1, 0, -0.2])],
        lambda x, low: x.clip(low, 0.5),
    ),
    Sample("at_the_limits", lambda tf, x: tf.clip_by_value(x, 0, 1), [floats([0, 1, 2])], [0, 1, 1], smooth=False),
    Sample("limits_that_widen", lambda tf, x: tf.clip_by_value(x, [0.0, 1.0], 2), [floats(1)], raises="ValueError"),
    Sample("by_norm", lambda tf, x, limit: tf.clip_by_norm(x, limit, [1]), [ROWS, floats(1)], [[0.6, 0.8], [0.3, 0.4]]),
    Sample(
        "by_infinite_norm", lambda tf, x: [tf.clip_by_norm(x, inf), tf.clip_by_norm(x, tf.constant(inf))], [X], [X, X]
    ),
    Sample("zeros_by_norm", lambda tf, x: tf.clip_by_norm(x, 1), [floats([0, 0])], [0, 0], smooth=False),
    Sample("by_global_norm", by_global_norm(1), [floats([3, 0]), floats(4)], [[0.6, 0], 0.8, 5]),
    Sample("within_global_norm", by_global_norm(inf), [floats([3, 4])], [[3, 4], 5]),
    Sample("infinite_global_norm", by_global_norm(1), [floats([inf, 1])], [[nan, nan], inf], smooth=False),
]
