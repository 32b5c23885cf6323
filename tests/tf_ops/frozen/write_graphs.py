"""Run by TensorFlow, this writes `graphs.npz`: small graphs in both kinds of control flow, and what a session gave.

Each has the inputs `x` and `n`, the output `y` and, where TensorFlow can find it, the gradient `dx` of `sum(sin(y))`.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
FEEDS = [(np.linspace(-1, 2, 3 * rows, dtype="float32").reshape(rows, 3), n) for rows, n in [(4, 3), (2, 0), (4, 1)]]
W = np.linspace(-0.5, 0.6, 9, dtype="float32").reshape(3, 3)


def nested_cond(x, n):
    def inner():
        return tf.cond(n > 2, lambda: tf.exp(x) * x, lambda: tf.tanh(x))

    first, second = tf.cond(n > 0, lambda: (inner(), x * 2), lambda: (x * x, -x))
    return first + tf.cond(n > 0, lambda: tf.reshape(tf.reshape(second, [-1]), tf.shape(x)), lambda: first * second)


def one_predicate_twice(x, n):
    flag = n > 0
    y = tf.cond(flag, lambda: tf.cond(flag, lambda: x * x, lambda: x + 1), lambda: x * 3)
    return tf.cond(flag, lambda: tf.reduce_sum(y * y, 1), lambda: tf.reduce_max(y, 1))


def cases(x, n):
    first = tf.switch_case(n, [lambda: x * x, lambda: tf.sin(x)], default=lambda: -x)
    return tf.case([(n > 2, lambda: first * x), (n > 0, lambda: first + 1)], default=lambda: first)


def counted(x, n):
    return tf.while_loop(lambda i, h: i < n, lambda i, h: [i + 1, tf.tanh(h @ W) + x], [0, x], maximum_iterations=9)[1]


def until_small(x, n):
    return tf.while_loop(lambda i, h: tf.reduce_sum(h * h) > 0.5, lambda i, h: (i + 1, tf.sin(h) * 0.7), [0, x])[1]


def nested_loops(x, n):
    def outer(i, h):
        return i + 1, tf.while_loop(lambda j, g: j <= i, lambda j, g: (j + 1, tf.sin(g) * x), [0, h])[1]

    return tf.while_loop(lambda i, h: i < n, outer, [0, x])[1]


def cond_in_loop(x, n):
    def body(i, h):
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: tf.sin(h * h) * x, lambda: tf.exp(-h))

    return tf.while_loop(lambda i, h: i < n, body, [0, x])[1]


def loop_in_cond(x, n):
    return tf.cond(n > 1, lambda: counted(x, n), lambda: x * x)


def growing_state(x, n):
    def body(i, h):
        return i + 1, tf.concat([h, tf.sin(h[-2:]) * h[:2]], 0)

    return tf.while_loop(lambda i, h: i < n, body, [0, x], [tf.TensorShape([]), tf.TensorShape([None, 3])])[1]


def map_rows(x, n):
    return tf.map_fn(lambda row: row * tf.reduce_sum(row), x)


def scan_rows(x, n):
    return tf.scan(lambda total, row: tf.tanh(total * row) + row, x, reverse=True)


def recurrent(x, n):
    """The loop of `dynamic_rnn`, with sequence lengths."""
    steps = tf.transpose(x[:, :, None] * W[0], [1, 0, 2])
    inputs, lengths = tf.TensorArray(tf.float32, 3).unstack(steps), tf.range(tf.shape(x)[0]) + n

    def body(t, outputs, h):
        new = tf.where((t < lengths)[:, None], tf.tanh(inputs.read(t) + h @ W), h)
        return [t + 1, outputs.write(t, new), new]

    start = [0, tf.TensorArray(tf.float32, 3, element_shape=[None, 3]), tf.zeros_like(x)]
    return tf.while_loop(lambda t, *_: t < 3, body, start, maximum_iterations=3)[1].stack()


def array_that_grows(x, n):
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False).write(0, x)
    return tf.while_loop(lambda i, a: i < n, lambda i, a: (i + 1, a.write(i + 1, a.read(i) * x)), [0, array])[1].stack()


def uneven_array(x, n):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False, clear_after_read=False).split(x, [1, tf.shape(x)[0] - 1])
    return tf.concat([array.read(1) * array.read(0), array.concat()], 0)


def reordered_array(x, n):
    array = tf.TensorArray(tf.float32, tf.shape(x)[0]).scatter(tf.range(tf.shape(x)[0])[::-1], x * x)
    return array.gather([1, 0]) * tf.cast(array.size(), tf.float32)


def straight_through(x, n):
    with v1.get_default_graph().gradient_override_map({"Floor": "Identity"}):
        return tf.floor(x) * x


def function_with_gradient(x, n):
    from tensorflow.python.framework.function import Defun

    doubled = Defun(tf.float32, tf.float32, func_name="Doubled")(lambda x, upstream: upstream * 2 + x)
    squared = Defun(tf.float32, func_name="Squared", grad_func=doubled)(lambda x: x * x)
    return squared(x) + Defun(tf.float32, func_name="Wave")(lambda x: tf.sin(x) * x)(x)


BOTH = [
    nested_cond, one_predicate_twice, cases, counted, until_small, nested_loops, cond_in_loop, loop_in_cond,
    growing_state, map_rows, scan_rows, recurrent, array_that_grows, uneven_array, reordered_array,
]  # fmt: skip


def record(name, function):
    with tf.Graph().as_default() as graph:
        x, n = v1.placeholder(tf.float32, [None, 3], "x"), v1.placeholder(tf.int32, [], "n")
        y = tf.identity(function(x, n), "y")
        dx = tf.identity(tf.convert_to_tensor(tf.gradients(tf.sin(y), x)[0]), "dx")
    with v1.Session(graph=graph) as session:
        found = [session.run([y, dx], {x: values, n: count}) for values, count in FEEDS]
    results = {
        f"{name}/{key}{i}": each for i, pair in enumerate(found) for key, each in zip(("y", "dx"), pair, strict=True)
    }
    return {f"{name}/graph": np.frombuffer(graph.as_graph_def().SerializeToString(), "uint8"), **results}


def training():
    """Reference variables, with an optimiser, a moving average in a branch, and a saver."""
    with tf.Graph().as_default() as graph:
        x, n = v1.placeholder(tf.float32, [None, 3], "x"), v1.placeholder(tf.int32, [], "n")
        w, table = (v1.Variable(W, name=name, use_resource=False) for name in ("w", "table"))
        mean, steps = (v1.Variable(value, trainable=False, use_resource=False) for value in (np.float32(0), 0))
        y = tf.identity(counted(x @ w, n) * tf.gather(table, n % 3), "y")
        update = tf.cond(n > 0, lambda: tf.identity(v1.assign_add(mean, tf.reduce_mean(x))), lambda: tf.identity(mean))
        train = tf.group(update, v1.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(y * y), steps), name="train")
        state = [
            tf.identity(each, f"{name}_now")
            for name, each in {"w": w, "table": table, "mean": mean, "steps": steps}.items()
        ]
        tf.identity(v1.is_variable_initialized(w), "has_value")
        counter = v1.Variable(1.0, trainable=False, use_resource=False)
        with tf.control_dependencies([v1.assign_add(counter, 1.0)]):
            doubled = counter * 2

        def count(i, total):
            with tf.control_dependencies([v1.assign_add(counter, tf.sign(total))]):
                return i + 1, total + counter

        seen = tf.identity(tf.while_loop(lambda i, _: i < 3, count, (0, doubled), parallel_iterations=1)[1], "seen")
        v1.train.Saver(sharded=True)
        initializer = v1.global_variables_initializer()
    with v1.Session(graph=graph) as session:
        session.run(initializer)
        for values, count in FEEDS:
            session.run(train, {x: values, n: count})
        results = {f"training/{each.op.name}": session.run(each) for each in [*state, seen]}
    return {"training/graph": np.frombuffer(graph.as_graph_def().SerializeToString(), "uint8"), **results}


def main(path):
    found = {f"{key}{i}": each for i, feed in enumerate(FEEDS) for key, each in zip("xn", feed, strict=True)}
    v1.disable_eager_execution()
    for version, choose in ((2, v1.enable_control_flow_v2), (1, v1.disable_control_flow_v2)):
        choose()
        for function in BOTH:
            found |= record(f"{function.__name__}_{version}", function)
    for function in (straight_through, function_with_gradient):
        found |= record(function.__name__, function)
    np.savez_compressed(path, **found, **training())


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("graphs.npz"))
