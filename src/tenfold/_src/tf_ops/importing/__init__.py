"""Running TensorFlow's graphs and functions, by applying the entry of each node."""
