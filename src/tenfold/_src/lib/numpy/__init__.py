"""NumPy's API on tensors: `tf.experimental.numpy`."""
