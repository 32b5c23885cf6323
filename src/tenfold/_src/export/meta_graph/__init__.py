"""The part of a saved model that TensorFlow reads: its objects, functions and signatures, in TensorFlow's own ops."""
