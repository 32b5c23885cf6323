"""Pipelines that are built and read inside a function. Each sample gives the elements, flattened and end to end."""

import functools

from op_table.sample import ints, on_host

X = ints([3, 1, 4, 1, 5])


def joined(tf, dataset):
    def longer(so_far, element):
        parts = tf.nest.flatten(element, expand_composites=True)
        return tf.concat([so_far, *[tf.reshape(tf.cast(part, tf.int32), [-1]) for part in parts]], 0)

    return dataset.reduce(tf.zeros([0], tf.int32), longer)


def pipeline(name, build, expected):
    def function(tf, x):
        return joined(tf, build(tf, tf.data.Dataset.from_tensor_slices(x), x))

    return on_host(name, function, [X], expected)


def in_a_loop(tf, x):
    total = tf.constant(0)
    for number, pair in tf.data.Dataset.from_tensor_slices(x).batch(2, drop_remainder=True).enumerate():
        total += tf.cast(number + 1, tf.int32) * pair[0]
    return total


def by_hand(tf, x):
    iterator = iter(tf.data.Dataset.from_tensor_slices(x).take(2))
    first, second, third = next(iterator), iterator.get_next_as_optional(), iterator.get_next_as_optional()
    return first, second.get_value(), third.has_value()


def started_in_two_steps(tf, x):
    kind = {"output_types": [tf.int32], "output_shapes": [[]]}
    iterator = tf.raw_ops.AnonymousIteratorV3(**kind)
    dataset = tf.data.experimental.to_variant(tf.data.Dataset.from_tensor_slices(x))
    tf.raw_ops.MakeIterator(dataset=dataset, iterator=iterator)
    return [tf.raw_ops.IteratorGetNext(iterator=iterator, **kind)[0] for _ in range(2)]


def ragged_rows_reversed(tf, x):
    splits = tf.constant([0, 2, 5], tf.int64)
    rows = tf.raw_ops.RaggedTensorToVariant(rt_nested_splits=[splits], rt_dense_values=x, batched_input=True)
    return tf.raw_ops.RaggedTensorFromVariant(
        encoded_ragged=tf.gather(rows, [1, 0]), input_ragged_rank=0, output_ragged_rank=1, Tvalues=tf.int32
    )


def counting_to(tf, stop):
    return tf.data.Dataset.range(tf.cast(stop, tf.int64))


def by_parity(tf, data, x):
    return data.group_by_window(lambda item: tf.cast(item % 2, tf.int64), lambda key, window: window.batch(9), 2)


def chosen(tf, data, x):
    choices = tf.data.Dataset.range(2).repeat(2)
    return tf.data.Dataset.choose_from_datasets([data, data.skip(2)], choices)


SAMPLES = [
    pipeline("ordered", lambda tf, data, x: data.repeat(2).skip(1).shard(2, 1).take(3).prefetch(2).cache(), [4, 5, 1]),
    pipeline(
        "filtered", lambda tf, data, x: data.filter(lambda item: item != x[1]).take_while(lambda i: i < 5), [3, 4]
    ),
    pipeline("unique", lambda tf, data, x: data.concatenate(data).unique(), [3, 1, 4, 5]),
    pipeline("zipped", lambda tf, data, x: tf.data.Dataset.zip(counting_to(tf, 2), {"a": data}), [0, 3, 1, 1]),
    pipeline("in_parallel", lambda tf, data, x: data.map(lambda item: item * x[0], 2).batch(2).unbatch(), X * 3),
    pipeline("flattened", lambda tf, data, x: data.take(2).flat_map(functools.partial(counting_to, tf)), [0, 1, 2, 0]),
    pipeline(
        "interleaved",
        lambda tf, data, x: data.take(3).interleave(functools.partial(counting_to, tf), 2, 2, 2),
        [0, 1, 0, 2, 0, 1, 2, 3],
    ),
    pipeline(
        "padded", lambda tf, data, x: data.take(2).map(tf.range).padded_batch(2, padding_values=9), [0, 1, 2, 0, 9, 9]
    ),
    pipeline("windows", lambda tf, data, x: data.window(3, 2).flat_map(lambda w: w.batch(3)), [3, 1, 4, 4, 1, 5, 5]),
    pipeline("scanned", lambda tf, data, x: data.scan(x[0], lambda total, i: (total + i, total)), [3, 6, 7, 11, 12]),
    pipeline("grouped", by_parity, [3, 1, 1, 5, 4]),
    pipeline("chosen", chosen, [3, 4, 1, 1]),
    pipeline("without_errors", lambda tf, data, x: data.map(lambda i: tf.gather(x, i)).ignore_errors(), [1, 1, 5, 1]),
    pipeline("shuffled", lambda tf, data, x: data.shuffle(5, seed=1).batch(5).map(tf.sort), [1, 1, 3, 4, 5]),
    on_host("in_a_loop", lambda tf, x: tf.function(functools.partial(in_a_loop, tf))(x), [X], 11),
    on_host("by_hand", by_hand, [X], [3, 1, False]),
    on_host("single_element", lambda tf, x: tf.data.Dataset.from_tensors(x).get_single_element(), [X], X),
    on_host("started_in_two_steps", started_in_two_steps, [X], [3, 1]),
    on_host("ragged_variants", ragged_rows_reversed, [X], [[0, 3, 5], [4, 1, 5, 3, 1]]),
]
