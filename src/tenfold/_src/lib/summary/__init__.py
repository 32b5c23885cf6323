"""Logs for TensorBoard: `tf.summary`."""
