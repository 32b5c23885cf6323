"""Strategies, replicas and workers: `tf.distribute`."""
