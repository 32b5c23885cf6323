"""Running the released TensorFlow Probability: the private names that it relies on."""
