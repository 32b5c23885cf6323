"""Private names of TensorFlow that programs copy from each other, and that have no public form."""
