"""Programs of TensorFlow 1, which feed NumPy batches to a session. Each takes a size factor and returns one step."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow.compat.v1 as tf

from common import normal, rng

tf.disable_v2_behavior()


def _dense(x, width):
    rows = int(x.shape[1])
    return tf.matmul(x, tf.Variable(normal(rows, width, scale=rows**-0.5))) + tf.Variable(tf.zeros([width]))


def _training(network, shape, rows, batches):
    x, labels = tf.placeholder(tf.float32, [None, *shape]), tf.placeholder(tf.int64, [None])
    loss = tf.losses.sparse_softmax_cross_entropy(labels, network(x))
    train = tf.train.AdamOptimizer(1e-4).minimize(loss)
    feeds = [{x: normal(rows, *shape), labels: rng.integers(0, 10, rows)} for _ in range(batches)]
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return lambda: np.mean([session.run([train, loss], each)[1] for each in feeds])


def small_steps(size):
    return _training(lambda x: _dense(tf.nn.relu(_dense(x, 64)), 10), [32], int(32 * size), 200)


def perceptron(size):
    def network(x):
        return _dense(tf.nn.relu(_dense(tf.nn.relu(_dense(x, 256)), 256)), 10)

    return _training(network, [784], int(100 * size), 50)


def convolution(size):
    def network(x):
        for before, after in ((1, 16), (16, 32)):
            kernel = tf.Variable(normal(3, 3, before, after, scale=(9 * before) ** -0.5))
            x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), tf.Variable(tf.zeros([after]))))
            x = tf.nn.max_pool(x, 2, 2, "SAME")
        return _dense(tf.nn.relu(_dense(tf.reshape(x, [-1, 7 * 7 * 32]), 64)), 10)

    return _training(network, [28, 28, 1], int(64 * size), 10)


def recurrence(size):
    def network(x):
        cell = tf.nn.rnn_cell.LSTMCell(64, initializer=tf.constant_initializer(normal(28 + 64, 256, scale=0.1)))
        return _dense(tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)[0][:, -1], 10)

    return _training(network, [28, 28], int(32 * size), 20)
