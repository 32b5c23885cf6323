"""Writing tenfold's graphs in TensorFlow's ops."""
