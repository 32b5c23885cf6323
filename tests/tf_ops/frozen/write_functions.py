"""Run by TensorFlow, this writes `functions.npz`: the files of a saved model, and what its functions gave.

Each function takes a matrix. For each there is also one that gives the gradient of `sum(sin(result))`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

X = np.linspace(-1, 2, 12, dtype="float32").reshape(4, 3)
WEIGHT = tf.Variable([0.5, -1.0, 2.0])
raw = tf.raw_ops


def scaled_gradient(x, scale):
    @tf.custom_gradient
    def function(x):
        squared = x * x
        return squared, lambda upstream: upstream * squared * scale

    return function(x)


def gradient_with_captures(x):
    return scaled_gradient(tf.tanh(x), tf.reduce_sum(x))


def gradient_in_loop(x):
    scale = tf.reduce_mean(x)
    for _ in tf.range(2):
        x = scaled_gradient(tf.tanh(x), scale)
    return x


def gradient_with_variable(x):
    @tf.custom_gradient
    def function(x, count):
        def gradient(upstream, _, variables):
            return (upstream * WEIGHT * 3, None), [tf.reduce_sum(upstream, 0) * 7]

        return (x * WEIGHT, count + 1), gradient

    y, count = function(x, tf.shape(x)[0])
    return y * tf.cast(count, tf.float32)


def gradient_in_slices(x):
    @tf.custom_gradient
    def function(x):
        return x[:2], lambda upstream: tf.IndexedSlices(upstream * 2, tf.constant([3, 0]), tf.shape(x))

    return function(x)


def ragged_rows(x):
    rows = tf.RaggedTensor.from_row_lengths(tf.reshape(x, [-1]), [2, 0, tf.size(x) - 2])
    spec = tf.RaggedTensorSpec([None], ragged_rank=0)
    return tf.map_fn(lambda row: row[1:] * tf.reduce_sum(row), rows, fn_output_signature=spec).to_tensor()


def nested_ragged_rows(x):
    inner = tf.RaggedTensor.from_row_lengths(tf.reshape(x, [-1]), [2, 0, 4, tf.size(x) - 6])
    return tf.map_fn(
        lambda rows: rows * tf.reduce_sum(rows), tf.RaggedTensor.from_row_lengths(inner, [1, 3])
    ).flat_values


def text_rows(x):
    words = tf.map_fn(lambda row: tf.strings.reduce_join(tf.as_string(row, 1)), x, fn_output_signature=tf.string)
    return x * tf.cast(tf.strings.length(words), tf.float32)[:, None]


def pushed_and_popped(x):
    items = raw.EmptyTensorList(element_shape=[-1], max_num_elements=-1, element_dtype=tf.float32)
    for row in (x[0], x[1, :2], x[2] * x[3]):
        items = raw.TensorListPushBack(input_handle=items, tensor=row)
    items, last = raw.TensorListPopBack(input_handle=items, element_shape=[-1], element_dtype=tf.float32)
    items, middle = raw.TensorListPopBack(input_handle=items, element_shape=[-1], element_dtype=tf.float32)
    items = raw.TensorListResize(input_handle=tf.stop_gradient(items), size=2)
    rest = raw.TensorListStack(input_handle=items, element_shape=[3], element_dtype=tf.float32)
    return tf.concat([last, middle, tf.reshape(rest, [-1])], 0)


def unwritten_slots(x):
    array = tf.TensorArray(tf.float32, 3, clear_after_read=False)
    array = array.write(2, x * x) if x[0, 0] < 0 else array.write(0, x)
    return array.stack() + array.read(1)


def optional_value(x):
    maybe = tf.experimental.Optional.empty(tf.TensorSpec([None, 3]))
    if x[0, 0] < 0:
        maybe = tf.experimental.Optional.from_value(tf.stop_gradient(x) + 1)
    return x * maybe.get_value() if maybe.has_value() else x


def over_a_dataset(x):
    total = tf.zeros(3)
    for row in iter(tf.data.Dataset.from_tensor_slices(tf.stop_gradient(x))):
        total += row * x[0]
    return total


def compiled_flow(x):
    return x * _compiled_gradient(tf.stop_gradient(tf.ensure_shape(x, X.shape)) / 3)


@tf.function(jit_compile=True)
def _compiled_gradient(x):
    def body(i, h):
        return i + 1, tf.cond(i > 0, lambda: tf.sin(h) * h, lambda: tf.exp(h))

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.while_loop(lambda i, h: i < 3, body, (0, x), maximum_iterations=3)[1]
    return tape.gradient(y, x)


def second_order(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        h = x
        for _ in tf.range(2):
            h = tf.sin(h) * x
    return tape.gradient(h, x)


def vectorised_loop(x):
    return tf.vectorized_map(lambda row: tf.scan(lambda total, each: tf.sin(total) * each, row), x)


FUNCTIONS = [
    gradient_with_captures, gradient_in_loop, gradient_with_variable, gradient_in_slices, ragged_rows,
    nested_ragged_rows, text_rows, pushed_and_popped, unwritten_slots, optional_value, over_a_dataset, compiled_flow,
    second_order, vectorised_loop,
]  # fmt: skip


def gradients_of(function):
    def gradients(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.sin(function(x))
        return list(map(tf.convert_to_tensor, tape.gradient(loss, [x, WEIGHT], unconnected_gradients="zero")))

    return gradients


def main(path):
    model, found, specs = tf.Module(), {"x": X}, [tf.TensorSpec([None, 3])]
    model.weight = WEIGHT
    for function in FUNCTIONS:
        name, staged = function.__name__, tf.function(function, input_signature=specs)
        setattr(model, name, staged)
        setattr(model, f"{name}_gradients", both := tf.function(gradients_of(function), input_signature=specs))
        found |= {f"{name}/y": staged(X), **dict(zip((f"{name}/dx", f"{name}/dw"), both(X), strict=True))}
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(model, folder, signatures={})
        files = [each for each in Path(folder).rglob("*") if each.is_file()]
        found |= {f"files/{each.relative_to(folder)}": np.frombuffer(each.read_bytes(), "uint8") for each in files}
    np.savez_compressed(path, **found)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("functions.npz"))
