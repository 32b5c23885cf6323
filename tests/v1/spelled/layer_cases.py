"""Recurrent networks and layers, whose cells and layers come from `tf_keras`."""

import numpy as np
from v1.spelled.op_cases import wave
from v1.spelled.training_cases import in_a_session

CASES = {}


def trained(build):
    """The network's variables, its results, and its loss over two steps, from known weights."""

    def case(tf, session):
        x, lengths = tf.placeholder(tf.float32, [None, 3, 2]), tf.placeholder(tf.int32, [None])
        results = build(tf, x, lengths)
        loss = tf.add_n([tf.reduce_sum(tf.square(each - 1)) for each in tf.nest.flatten(results)])
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            train = tf.train.GradientDescentOptimizer(0.01).minimize(loss + tf.losses.get_regularization_loss())
        session.run(tf.global_variables_initializer())
        for each in tf.trainable_variables():
            each.load(wave(*each.shape.as_list()) / 2, session)
        feeds = {x: wave(2, 3, 2), lengths: [3, 1]}
        first, losses = session.run(results, feeds), [session.run([train, loss], feeds)[1] for _ in range(2)]
        shapes = [str(each.shape.as_list()) for each in tf.nest.flatten(results)]
        sums = [np.sum(each) for each in session.run(tf.global_variables())]
        return [each.name for each in tf.global_variables()], shapes, first, losses, sums

    CASES[f"keras 2: {build.__name__}"] = in_a_session(case)


@trained
def stacked_cells(tf, x, lengths):
    cells = tf.nn.rnn_cell
    cell = cells.MultiRNNCell([cells.BasicLSTMCell(2), cells.DropoutWrapper(cells.GRUCell(2), output_keep_prob=1.0)])
    return tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32)


@trained
def both_directions(tf, x, lengths):
    cells = tf.nn.rnn_cell.LSTMCell(2, use_peepholes=True, num_proj=1), tf.nn.rnn_cell.BasicRNNCell(2)
    return tf.nn.bidirectional_dynamic_rnn(*cells, tf.transpose(x, [1, 0, 2]), lengths, dtype=x.dtype, time_major=True)


@trained
def unrolled(tf, x, lengths):
    steps, cell = tf.unstack(x, axis=1), tf.nn.rnn_cell.GRUCell
    forward = tf.nn.static_rnn(cell(1), steps, dtype=tf.float32, scope="one")
    return forward, tf.nn.static_bidirectional_rnn(cell(1), cell(2), steps, dtype=tf.float32, sequence_length=lengths)


@trained
def fed_with_its_own_outputs(tf, x, lengths):
    cell = tf.nn.rnn_cell.GRUCell(2)

    def loop_fn(time, output, state, total):
        if output is None:
            return time >= lengths, x[:, 0], x[:, 1], None, 0.0
        return time >= lengths, 2 * output, state, output, total + tf.reduce_sum(output)

    outputs, state, total = tf.nn.raw_rnn(cell, loop_fn)
    return outputs.stack(), state, total


@trained
def a_cell_of_keras(tf, x, lengths):
    cell = tf.keras.layers.SimpleRNNCell(2)
    cell.build([None, 2])
    return tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)


@trained
def layers(tf, x, lengths):
    with tf.variable_scope("net"):
        y = tf.layers.conv2d(x[..., None], 2, 2, padding="same", kernel_regularizer=tf.nn.l2_loss)
        y = tf.layers.batch_normalization(y, training=tf.placeholder_with_default(True, []))
        y = tf.layers.flatten(tf.layers.max_pooling2d(y, 2, 1))
        y = tf.layers.dense(tf.layers.dropout(y, 0.5), 4, tf.nn.tanh, name="shared")
        return tf.layers.dense(y, 4, name="shared", reuse=True)


def ops_keep_their_names(tf, session):
    """Also in a process that loaded Keras 2 before it built a graph."""
    x = tf.placeholder(tf.float32)
    return tf.identity(x, "named").name, tf.assert_positive(x) is not None


CASES["keras 2: ops_keep_their_names"] = in_a_session(ops_keep_their_names)
