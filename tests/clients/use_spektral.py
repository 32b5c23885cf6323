"""Trains Spektral's graph layers on a sparse adjacency matrix, and multiplies batches of such matrices."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf
from recorded import check, finish, set_weights, timed
from spektral import layers

generator = np.random.default_rng(0)
features = generator.normal(size=(2, 12, 4)).astype("float32")
edges = (generator.uniform(size=(2, 12, 12)) < 0.3).astype("float32")
x, adjacency, labels = tf.constant(features[0]), tf.sparse.from_dense(edges[0]), generator.integers(0, 3, 12)

for kind in (layers.GCNConv, layers.GATConv, layers.GraphSageConv):
    layer, adam = kind(3), tf.keras.optimizers.Adam(0.05)
    layer([x, adjacency])
    set_weights(layer.weights)

    @tf.function
    def step(layer=layer, adam=adam):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, layer([x, adjacency])))
        adam.minimize(loss, layer.trainable_weights, tape)
        return loss

    with timed(kind.__name__):
        check(f"{kind.__name__}: losses", [step() for _ in range(10)][::3])

batch = tf.sparse.from_dense(edges)
check("sparse by dense", layers.ops.dot(batch, tf.constant(features))[:, :2])
check("dense by sparse", layers.ops.dot(tf.linalg.matrix_transpose(features), batch)[:, :1])
check("sparse by sparse", tf.sparse.to_dense(layers.ops.dot(batch, batch))[:, :1])
finish()
