"""`tf.compat.v1.distributions`: the few probability distributions that TensorFlow 1 had."""
