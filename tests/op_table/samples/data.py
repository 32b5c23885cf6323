from op_table.sample import Sample, ints


def sums_of_batches(tf, x):
    batches = tf.data.Dataset.from_tensor_slices(x).map(lambda row: row + x[0]).batch(2)
    return batches.reduce(0, lambda total, batch: total + tf.reduce_max(batch)), batches.cardinality()


def optionals(tf, x):
    empty = tf.experimental.Optional.empty(tf.TensorSpec([], tf.int32))
    return tf.experimental.Optional.from_value(x).get_value(), empty.has_value()


def past_the_end(tf, x):
    return iter(tf.data.Dataset.from_tensor_slices(x).skip(5)).get_next()


SAMPLES = [
    Sample("pipeline", sums_of_batches, [ints([1, 5, 2])], expected=[9, 2], compiles=False),
    Sample("optional", optionals, [ints([1, 2])], expected=[[1, 2], False], compiles=False),
    Sample("past_the_end", past_the_end, [ints([1, 2])], raises="OutOfRangeError", compiles=False),
]
