"""`tf.compat.v1.metrics`. Each gives its value, and a tensor that adds a batch and then gives the new value."""
