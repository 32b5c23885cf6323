"""Layers that keep a new distribution on each call are not traced on each call, and learn."""

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
import tf_keras

tfd = tfp.distributions


class Noisy(tf_keras.layers.Layer):
    def build(self, shape):
        self.scale = self.add_weight("scale", [], initializer=tf.constant_initializer(0.01))

    def call(self, x):
        self.posterior = tfd.Normal(x, self.scale)
        self.others = [tfd.Laplace(x, self.scale)]
        self.kept = self.posterior.variables
        return self.posterior.sample()


tf_keras.utils.set_random_seed(0)
x = np.random.default_rng(0).normal(size=(64, 4, 1)).astype("float32")
y = x.sum(1)
layers = [
    tfp.layers.Convolution1DFlipout(2, 2, padding="same"),
    tf_keras.layers.Flatten(),
    tfp.layers.DenseFlipout(1),
    noisy := Noisy(),
]
model = tf_keras.Sequential([tf_keras.Input([4, 1]), *layers])
optimizer = tf_keras.optimizers.Adam(0.05)


@tf.function
def step():
    with tf.GradientTape() as tape:
        predicted = model(x)
        loss = tf.reduce_mean(tf.square(predicted - y))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights, strict=True))
    return loss, predicted


for _ in range(80):
    loss, predicted = step()
assert loss < 0.3 and len(model.trainable_weights) == 7
assert step.experimental_get_tracing_count() <= 3
np.testing.assert_allclose(noisy.posterior.mean(), predicted, atol=0.5)
