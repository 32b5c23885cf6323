"""In a graph, a creator swaps each variable of a Keras 2 model for a placeholder, making it a pure function."""

import numpy as np
import tensorflow as tf
import tf_keras

kernel, bias = np.float32([[1, 2], [3, 4]]), np.float32([10, 20])
with tf.Graph().as_default() as graph:
    assert not tf.executing_eagerly()
    weights = [tf.compat.v1.placeholder(tf.float32, each.shape) for each in (kernel, bias)]
    waiting = list(weights)
    with tf.variable_creator_scope(lambda _, **kwargs: waiting.pop(0)):
        y = tf_keras.layers.Dense(2)(tf.constant([[1.0, 1.0]]))
    slope = tf.gradients(tf.reduce_sum(y**2), weights[1])[0]
    assert not tf.compat.v1.global_variables()

with tf.compat.v1.Session(graph=graph) as session:
    results = session.run({"y": y, "slope": slope}, dict(zip(weights, (kernel, bias))))
assert results["y"].tolist() == [[14, 26]] and results["slope"].tolist() == [28, 52]
