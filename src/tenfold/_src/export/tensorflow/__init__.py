"""Loading the saved models that TensorFlow wrote."""
