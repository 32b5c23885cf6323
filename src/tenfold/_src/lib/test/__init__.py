"""Aids for tests: `tf.test`."""
