"""Settings and devices: `tf.config`."""
